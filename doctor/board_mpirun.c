/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The board under mpirun. A note goes through MPI's name service as a series of pages: the first
 * holds its size, and the others hold its bytes in hexadecimal.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "btl_fabric/util/text.h"
#include "doctor/board.h"
#include "doctor/support.h"

enum {
    PAGE_BYTES = (MPI_MAX_PORT_NAME - 2) / 2
};

#define FIRST_PAUSE FAB_MILLISECOND
#define LONGEST_PAUSE (100 * FAB_MILLISECOND)

static int own_rank;
static MPI_Info lookup_terms;

static void open_board(void)
{
    /*
     * No MPI message is ever sent, so exclude the components that would open a NIC or take the
     * ports that the link tests need.
     */
    setenv("OMPI_MCA_pml", "ob1", 1);
    setenv("OMPI_MCA_btl", "^fabric,ofi,openib,uct,usnic", 1);
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);

    /*
     * The "range" key tells MPI_Lookup_name how widely to search. Without it, Open MPI 5.0.7 uses
     * an arbitrary range, which sometimes covers only the names published on this host.
     */
    MPI_Info_create(&lookup_terms);
    MPI_Info_set(lookup_terms, "range", "session");
}

static void close_board(void)
{
    MPI_Info_free(&lookup_terms);
    MPI_Finalize();
}

/* The name includes the job's namespace, because several jobs can share a name server. */
static struct fab_text name_page(int rank, const char *topic, size_t page)
{
    const char *job = getenv("PMIX_NAMESPACE");
    struct fab_text name;

    fab_text_set(&name, "doctor.%s.%d.%s.%zu", job != NULL ? job : "", rank, topic, page);
    return name;
}

static void post_page(const char *topic, size_t page, const char *text)
{
    struct fab_text name = name_page(own_rank, topic, page);

    if (MPI_Publish_name(name.chars, MPI_INFO_NULL, text) != MPI_SUCCESS) {
        die("the launcher does not serve MPI_Publish_name; start this command with mpirun");
    }
}

static void read_page(int rank, const char *topic, size_t page, char text[MPI_MAX_PORT_NAME])
{
    struct fab_text name = name_page(rank, topic, page);
    fab_time pause = FIRST_PAUSE;

    while (MPI_Lookup_name(name.chars, lookup_terms, text) != MPI_SUCCESS) {
        struct timespec duration = fab_timespec(pause);

        nanosleep(&duration, NULL);
        pause = 2 * pause < LONGEST_PAUSE ? 2 * pause : LONGEST_PAUSE;
    }
}

static void post(const char *topic, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    char text[MPI_MAX_PORT_NAME];

    snprintf(text, sizeof(text), "%zu", size);
    post_page(topic, 0, text);
    for (size_t done = 0; done < size; done += PAGE_BYTES) {
        for (size_t i = 0; i < fab_min(PAGE_BYTES, size - done); i++) {
            snprintf(&text[2 * i], 3, "%02x", bytes[done + i]);
        }
        post_page(topic, 1 + done / PAGE_BYTES, text);
    }
}

static void *read_note(int rank, const char *topic, size_t *size)
{
    char text[MPI_MAX_PORT_NAME] = "";
    uint8_t *bytes;

    read_page(rank, topic, 0, text);
    *size = strtoul(text, NULL, 10);
    bytes = allocated(calloc(*size + 1, 1));
    for (size_t done = 0; done < *size; done += PAGE_BYTES) {
        read_page(rank, topic, 1 + done / PAGE_BYTES, text);
        for (size_t i = 0; i < fab_min(PAGE_BYTES, *size - done); i++) {
            const char digits[] = {text[2 * i], text[2 * i + 1], '\0'};

            bytes[done + i] = (uint8_t) strtoul(digits, NULL, 16);
        }
    }
    return bytes;
}

/* There is nothing to do here, because read_page polls until the note is there. */
static void share(void)
{
}

/* Waits only for the partner, so that a dead link delays only the hosts at its ends. */
static void start_round(int partner)
{
    struct fab_text topic;
    size_t size;

    if (partner != BOARD_NOBODY) {
        fab_text_set(&topic, "ready-%d", partner);
        post(topic.chars, NULL, 0);
        fab_text_set(&topic, "ready-%d", own_rank);
        free(read_note(partner, topic.chars, &size));
    }
}

const struct board mpirun_board = {
    .advice = "check that every host reaches the one where mpirun runs",
    .open = open_board,
    .share = share,
    .start_round = start_round,
    .close = close_board,
    .post = post,
    .read = read_note,
};
