/* SPDX-License-Identifier: BSD-3-Clause */
/* A preloaded library that prints the range of each name lookup. */
#include <mpi.h>
#include <stdio.h>

int MPI_Lookup_name(const char *service_name, MPI_Info info, char *port_name)
{
    char range[MPI_MAX_INFO_VAL + 1] = "unnamed";
    int found = 0;

    if (info != MPI_INFO_NULL) {
        MPI_Info_get(info, "range", MPI_MAX_INFO_VAL, range, &found);
    }
    (void) fprintf(stderr, "lookup in range %s\n", range);
    return PMPI_Lookup_name(service_name, info, port_name);
}
