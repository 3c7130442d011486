/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A user's first job: messages, a put and an atomic around a ring, with every byte checked.
 * usage: exchange [--window [FILE-TO-WAIT-FOR]]
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    WORDS = 1 << 18
};

static int sent[WORDS];
static int received[WORDS];
static int rank;
static int left;
static int right;

static int word(int sender, int count, int index)
{
    return sender + 7 * count + 31 * index;
}

static void fill(int count)
{
    for (int i = 0; i < count; i++) {
        sent[i] = word(rank, count, i);
        received[i] = -1;
    }
}

static void check(const char *what, int count)
{
    for (int i = 0; i < count; i++) {
        if (received[i] != word(left, count, i)) {
            fprintf(stderr, "rank %d: word %d of %d in %s is wrong\n", rank, i, count, what);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
}

static void pass_messages(void)
{
    for (int count = 1; count <= WORDS; count *= 8) {
        fill(count);
        MPI_Sendrecv(sent, count, MPI_INT, right, 0, received, count, MPI_INT, left, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        check("a message", count);
    }
}

/* The put writes the first word as one less than its final value, and the atomic adds the one. */
static void access_window(void)
{
    const int one = 1;
    MPI_Win window;
    int previous;

    fill(WORDS);
    sent[0] -= one;
    MPI_Win_create(received, sizeof(received), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, window);
    MPI_Put(sent, WORDS, MPI_INT, right, 0, WORDS, MPI_INT, window);
    MPI_Win_flush(right, window);
    MPI_Fetch_and_op(&one, &previous, MPI_INT, right, 0, MPI_SUM, window);
    MPI_Win_unlock(right, window);
    MPI_Win_free(&window);
    check("a window", WORDS);
}

/* Keeps calling MPI until the file exists, like a rank that waits for a slower one. */
static void await_file(const char *path)
{
    int arrived;

    printf("rank %d is waiting as %d\n", rank, (int) getpid());
    fflush(stdout);
    while (access(path, F_OK) != 0) {
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
        usleep(10000);
    }
}

int main(int argc, char **argv)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    int size;

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    pass_messages();
    if (argc > 2) {
        await_file(argv[2]);
        pass_messages();
    }
    if (argc > 1 && strcmp(argv[1], "--window") == 0) {
        access_window();
    }
    MPI_Get_library_version(library, &length);
    printf("rank %d is done, in %s\n", rank, library);
    return MPI_Finalize();
}
