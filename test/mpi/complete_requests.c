/* SPDX-License-Identifier: BSD-3-Clause */
/* A preloaded library that starts each generalized request as complete, as Open MPI 4.1.0 does. */
#include <dlfcn.h>
#include <stdio.h>

#include "mca/abi/mpi.h"

__typeof__(*mpi.ompi_grequest_start) ompi_grequest_start;

int ompi_grequest_start(int (*query)(void *, struct abi_status *), int (*release)(void *),
                        int (*cancel)(void *, int), void *state, struct abi_request **request)
{
    __typeof__(mpi.ompi_grequest_start) real = dlsym(RTLD_NEXT, "ompi_grequest_start");
    int status = real(query, release, cancel, state, request);

    (*request)->completion = (void *) 1;
    (void) fputs("test: a request starts out complete\n", stderr);
    return status;
}
