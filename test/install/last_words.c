/* SPDX-License-Identifier: BSD-3-Clause */
/* Once a file appears, rank 0 sends a short message and ends at once. usage: last_words FILE */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum {
    WORDS = 32,
    GREETINGS = 10
};

int main(int argc, char **argv)
{
    int words[WORDS] = {0};
    int right = 0;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < GREETINGS; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    printf("rank %d is waiting\n", rank);
    fflush(stdout);
    if (rank == 0) {
        while (access(argv[1], F_OK) != 0) {
            usleep(10000);
        }
        for (int i = 0; i < WORDS; i++) {
            words[i] = 7 * i + 1;
        }
        MPI_Send(words, WORDS, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(words, WORDS, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < WORDS; i++) {
            right += words[i] == 7 * i + 1;
        }
        printf("%d of %d words are right\n", right, WORDS);
    }
    return MPI_Finalize();
}
