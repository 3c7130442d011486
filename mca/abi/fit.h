/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether the plugin fits the Open MPI that has loaded it, which checks no version but the MCA's.
 */
#ifndef MCA_ABI_FIT_H
#define MCA_ABI_FIT_H

#include <stdbool.h>

#include "btl_fabric/util/basics.h"

/* Comes before any other use of the host. `caller` is an address within its library. */
bool abi_fits(const void *caller);

/* Says why the plugin steps aside, but only to ompi_info and to a job that names fabric. */
void abi_explain_misfit(const char *format, ...) FAB_PRINTF(1, 2);

#endif
