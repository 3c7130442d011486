/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads MCA variables. This works in any Open MPI, whichever one the plugin was built for. */
#ifndef MCA_ABI_VARIABLES_H
#define MCA_ABI_VARIABLES_H

#include <stdbool.h>

#include "btl_fabric/util/basics.h"
#include "mca/abi/base.h"

/* The storage of the variable with the formatted name, or NULL if there is no such variable. */
const void *abi_variable(const char *format, ...) FAB_PRINTF(1, 2);

/* Like abi_variable, but also returns NULL if the variable has not been set. */
const void *abi_variable_if_set(const char *format, ...) FAB_PRINTF(1, 2);

/* The value of a variable of type bool, or false if there is no such variable. */
bool abi_switch_is_on(const char *name);

/* Whether the other ranks' records may not yet have arrived when the BTLs add their peers. */
bool abi_modex_lags(void);

/*
 * Whether the selection variable of `framework` (such as "btl") lists `component`: among those to
 * exclude if `excluded` is true, and otherwise among those to use.
 */
bool abi_lists(const char *framework, const char *component, bool excluded);

/* Returns the "major", "minor" or "release" part of Open MPI's version, or -1 if unknown. */
int abi_version(const char *part);

/* Gives `component`, which must work with any release, the running Open MPI's version. */
void abi_adopt_version(struct abi_component *component);

#endif
