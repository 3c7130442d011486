/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Checks that the plugin fits the Open MPI that has loaded it. Open MPI itself checks only the
 * version of the MCA.
 */
#ifndef MCA_ABI_FIT_H
#define MCA_ABI_FIT_H

#include <stdbool.h>

#include "btl_fabric/util/basics.h"

/* Call this before any other use of Open MPI. `caller` is an address in Open MPI's library. */
bool abi_fits(const void *caller);

/* Prints why the plugin cannot run, but only in ompi_info and in a job that names fabric. */
void abi_explain_misfit(const char *format, ...) FAB_PRINTF(1, 2);

#endif
