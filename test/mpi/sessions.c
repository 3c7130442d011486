/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Starts and ends MPI twenty times in one process, with traffic each time. MPI_T would keep the
 * plugin loaded between sessions, so the plugin's report is the proof that it carried the traffic.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/mpi/support/check.h"
#include "test/mpi/support/resources.h"
#include "test/mpi/support/traffic.h"

#if OMPI_MAJOR_VERSION >= 5

enum {
    WARM_ROUNDS = 2,
    ROUNDS = 20
};

/*
 * PMIx 5.0.7's server can take a rank that ends its last session for one that has died, and the
 * fences of later sessions then hang, over any transport. So the connection is kept: Open MPI
 * gives up one reference at the end of each session, and takes one only if there is none.
 */
static void keep_pmix_connection(void)
{
    int (*init)(void *, void *, size_t) = dlsym(RTLD_DEFAULT, "PMIx_Init");

    CHECK(init != NULL && init(NULL, NULL, 0) == 0, "cannot keep the connection to PMIx");
}

static void drop_pmix_connection(void)
{
    int (*finalize)(const void *, size_t) = dlsym(RTLD_DEFAULT, "PMIx_Finalize");

    CHECK(finalize != NULL && finalize(NULL, 0) == 0, "cannot end the connection to PMIx");
}

static int run_session(int round)
{
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    char tag[32];
    int sum = 0;
    int rank = 0;
    int size = 0;

    (void) snprintf(tag, sizeof(tag), "round-%d", round);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    keep_pmix_connection();
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Iallreduce(&round, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sum == round * size, "the sum is %d", sum);
    for (int peer = 0; peer < size; peer++) {
        uint64_t seed = message_seed(rank + peer, 0, round, 0);

        swap(comm, peer, 200 * KIB, seed);
        /*
         * The short message goes last, because its sender does not wait for its arrival before
         * ending the session.
         */
        swap(comm, peer, 100, seed);
    }
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    return rank;
}

int main(void)
{
    long descriptors = 0;
    long heap = 0;
    int rank = 0;

    for (int round = 0; round < ROUNDS; round++) {
        describe_step("session %d", round);
        if (round > 0 && rank == 0) {
            tell_runner("starting session %d", round);
        }
        if (round == WARM_ROUNDS) {
            descriptors = descriptor_count();
            heap = heap_bytes();
        }
        rank = run_session(round);
        CHECK(plugin_thread_count() == 0, "a thread of the plugin outlived the session");
    }
    measure("descriptor_growth", descriptor_count() - descriptors);
    measure("heap_growth_per_round", (heap_bytes() - heap) / (ROUNDS - WARM_ROUNDS));
    drop_pmix_connection();
    tell_runner("rank %d finished", rank);
    return EXIT_SUCCESS;
}

#else

int main(void)
{
    fail(__FILE__, __LINE__, "sessions need Open MPI 5");
}

#endif
