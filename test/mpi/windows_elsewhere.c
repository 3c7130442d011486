/* SPDX-License-Identifier: BSD-3-Clause */
/* Windows outside MPI_COMM_WORLD. usage: windows_elsewhere spawn|session */
#include <stdlib.h>
#include <string.h>

#include "test/mpi/support/check.h"
#include "test/mpi/support/rotation.h"

/* Returns the rank, or -1 in the child. */
static int with_child(char **argv)
{
    MPI_Comm parent = MPI_COMM_NULL;
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm both = MPI_COMM_NULL;
    int rank = -1;

    MPI_Init(NULL, NULL);
    MPI_Comm_get_parent(&parent);
    other = parent;
    if (parent == MPI_COMM_NULL) {
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
    }
    MPI_Intercomm_merge(other, rank < 0, &both);
    rotate_in_window(both);
    MPI_Comm_free(&both);
    MPI_Comm_disconnect(&other);
    MPI_Finalize();
    return rank;
}

static int in_session(void)
{
    int rank = -1;
#if OMPI_MAJOR_VERSION >= 5
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "windows", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    rotate_in_window(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
#endif
    return rank;
}

int main(int argc, char **argv)
{
    int rank;

    CHECK(argc == 2, "usage: windows_elsewhere spawn|session");
    rank = strcmp(argv[1], "spawn") == 0 ? with_child(argv) : in_session();
    if (rank >= 0) {
        tell_runner("rank %d finished", rank);
    }
    return EXIT_SUCCESS;
}
