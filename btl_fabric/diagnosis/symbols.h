/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Names addresses in this process, as far as the dynamic linker can. The doctor adds the source
 * lines.
 */
#ifndef FAB_SYMBOLS_H
#define FAB_SYMBOLS_H

#include <link.h>

#include "btl_fabric/diagnosis/status.h"

/* A loaded segment of the executable or a library. The pointers last until the file is unloaded. */
struct fab_mapping {
    uintptr_t start;
    size_t length;
    uintptr_t bias;   /* what has been added to the file's own addresses */
    const char *path; /* empty for the executable */
    const ElfW(Phdr) * headers;
    size_t header_count;
};

/* False for an address in no file, such as code that was compiled at run time. */
bool fab_find_mapping(uintptr_t address, struct fab_mapping *mapping);

/*
 * Names the call that returns to `return_address`, and adds its file to `status->objects` if there
 * is room.
 */
struct fab_location fab_name_caller(uintptr_t return_address, struct fab_status *status);

/* `call` is the start of an MPI function. `return_address` may be 0. */
struct fab_call_site fab_name_call_site(uintptr_t call, uintptr_t return_address,
                                        struct fab_status *status);

/*
 * Writes "MPI_Recv" for PMPI_Recv, mpi_recv_, mpi_recv_f08_ and the like, or "MPI" for a symbol
 * that names no MPI function.
 */
void fab_name_mpi_call(const char *symbol, char *name, size_t size);

#endif
