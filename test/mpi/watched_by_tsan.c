/* SPDX-License-Identifier: BSD-3-Clause */
/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A program that is built with ThreadSanitizer, over a plugin that is not. It leaves MPI now and
 * then, so that the plugin's threads take over its work. With an argument, it has a race of its
 * own.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROUNDS = 30,
    BURST = 20,
    SIZE = 2000
};

static int contested;

static void *contest(void *unused)
{
    contested++;
    return unused;
}

static void race(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, contest, NULL);
    usleep(10 * 1000);
    contest(NULL);
    pthread_join(thread, NULL);
}

static int exchange_bursts(int rank)
{
    static char message[SIZE];
    int wrong = 0;

    for (int i = 0; i < ROUNDS * BURST; i++) {
        if (i / BURST % 2 == rank) {
            memset(message, i % 100, SIZE);
            MPI_Send(message, SIZE, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(message, SIZE, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            wrong += message[0] != i % 100 || message[SIZE - 1] != i % 100;
        }
        if (i % BURST == BURST - 1) {
            usleep(rank == 0 ? 40 * 1000 : 0);
        }
    }
    return wrong;
}

int main(int argc, char **argv)
{
    int rank = 0;
    int wrong;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    wrong = exchange_bursts(rank);
    if (argc > 1) {
        race();
    }
    MPI_Finalize();
    printf("test: rank %d finished\n", rank);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
