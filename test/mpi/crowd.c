/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Stands in for a job that is too large to run, with real agents over a mock transport.
 * usage: crowd SIZE FIRST COUNT [REPORT-FILE]. It simulates COUNT ranks, until it is killed.
 * The ranks form a grid that swaps halos. After a few seconds, one rank stays outside MPI and the
 * others wait for it.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "btl_fabric/common/descriptors.h"
#include "btl_fabric/provider/identity.h"
#include "btl_fabric/diagnosis/agent.h"

enum {
    RANKS_PER_HOST = 25,
    STRAGGLER = 617,
    LOSSY_HOST = 12,
    BUSY_MILLISECONDS = 4000,
    HALO_RATE = 20000 /* bytes a millisecond */
};

struct rank {
    struct fab_process process;
    char host_name[16];
    struct fab_sampler sampler;
    struct fab_agent *agent;
};

static uint32_t size;
static int contacts;
static fab_time started_at;

static void require(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(EXIT_FAILURE);
    }
}

static struct fab_traffic_check check_traffic(fab_time step)
{
    (void) step;
    return (struct fab_traffic_check){0};
}

static struct fab_sequences read_queues(struct fab_queues *queues)
{
    (void) queues;
    return (struct fab_sequences){0};
}

static void describe(struct fab_status *status)
{
    static const int neighbours[] = {-100, -10, -1, 1, 10, 100};
    uint64_t elapsed = fab_milliseconds(fab_now() - started_at);
    uint64_t busy = fab_min(elapsed, BUSY_MILLISECONDS);

    status->elapsed = elapsed;
    status->away_for = status->waiting_for = 0;
    status->quiet_for = elapsed - busy;
    *(status->rank == STRAGGLER ? &status->away_for : &status->waiting_for) = elapsed - busy;
    status->inside = busy * (10 + status->rank % 7) / 100 + status->waiting_for;
    for (size_t i = 0; i < sizeof(neighbours) / sizeof(neighbours[0]); i++) {
        uint64_t peer = (status->rank + size + (uint64_t) neighbours[i]) % size;
        uint64_t bytes = busy * HALO_RATE / (1 + (uint64_t) abs(neighbours[i]) / 20);

        status->fabric.sent[peer / fab_block_size(size)] += bytes;
        status->fabric.bytes += bytes;
        status->fabric.links[status->fabric.link_count++] = (struct fab_link_status){
            .peer = peer,
            .bytes = bytes,
            .round_trip_us = 20 + peer % 13,
            .timed_bytes = bytes,
            .timed_us = bytes / (peer / RANKS_PER_HOST == LOSSY_HOST ? 100 : 1000),
            .segments = bytes / 9000,
            .retransmitted =
                peer / RANKS_PER_HOST == LOSSY_HOST && status->rank / RANKS_PER_HOST != LOSSY_HOST
                    ? bytes / 9000 / 50
                    : 0};
    }
    status->last_seen =
        (struct fab_call_site){"MPI_Waitall", {.place = "halo.c:88"}, status->inside};
    status->sites[status->site_count++] = status->last_seen;
    status->fabric.messages = status->fabric.packets = status->fabric.bytes / 30000;
    status->message_sizes[fab_size_class(30000)] = status->fabric.messages;
    status->fabric.rails[status->fabric.rail_count++] =
        (struct fab_rail_status){"eth0", status->fabric.bytes};
    snprintf(status->fabric.provider, sizeof(status->fabric.provider), "none");
}

static bool look_up(struct fab_name name, struct fab_contact *contact)
{
    for (int tries = 0; tries < 3000; tries++) {
        if (pread(contacts, contact, sizeof(*contact), (off_t) (name.rank * sizeof(*contact)))
                == sizeof(*contact)
            && contact->version != 0) {
            return true;
        }
        usleep(10000);
    }
    return false;
}

static struct fab_descriptors descriptors;

static void open_rank(struct rank *rank, uint32_t number, const struct fab_listen_options *site)
{
    const struct fab_agent_config config = {.process = &rank->process,
                                            .descriptors = &descriptors,
                                            .site = *site,
                                            .network = fab_network_identity(),
                                            .job_size = size,
                                            .program = "crowd",
                                            .check_traffic = check_traffic,
                                            .describe = describe,
                                            .read_queues = read_queues,
                                            .sampler = &rank->sampler};
    const size_t length = sizeof(struct fab_contact);

    snprintf(rank->host_name, sizeof(rank->host_name), "node%02u", number / RANKS_PER_HOST);
    rank->process = (struct fab_process){
        .name = {1, number}, .host_name = rank->host_name, .look_up_contact = look_up};
    require(descriptors.inode != 0 || fab_descriptors_open(&descriptors) == 0, "crowd: a sentinel");
    require(fab_agent_open(&config, &rank->agent) == 0, "crowd: fab_agent_open");
    require(pwrite(contacts, fab_agent_contact(rank->agent), length, (off_t) (number * length)) > 0,
            "crowd: pwrite");
}

int main(int argc, char **argv)
{
    static struct fab_settings settings;
    static struct rank ranks[FAB_JOB_SIZE_MAX];
    struct fab_subnet own;
    char address[64];
    char process[16] = "";
    uint32_t first;
    uint32_t count;

    /* The test host hN has the address 10.0.0.N. */
    require(argc >= 4 && gethostname(process, sizeof(process) - 1) == 0, "crowd: usage");
    snprintf(address, sizeof(address), "10.0.0.%s", process + 1);
    require(fab_subnet_parse(address, &own), "crowd: not on a test host");
    size = (uint32_t) strtoul(argv[1], NULL, 10);
    first = (uint32_t) strtoul(argv[2], NULL, 10);
    count = (uint32_t) strtoul(argv[3], NULL, 10);
    snprintf(settings.report_file, sizeof(settings.report_file), "%s", argc > 4 ? argv[4] : "");
    contacts = open("/run/crowd-contacts", O_RDWR | O_CREAT, 0600);
    started_at = fab_now();
    for (uint32_t i = 0; i < count; i++) {
        open_rank(&ranks[i], first + i,
                  &(struct fab_listen_options){.settings = &settings,
                                               .addresses = &own.address,
                                               .address_count = 1,
                                               .local_size = count});
    }
    for (uint32_t i = 0; i < count; i++) {
        fab_agent_start(ranks[i].agent, false);
    }
    pause();
    return EXIT_SUCCESS;
}
