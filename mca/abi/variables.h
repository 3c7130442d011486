/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the host's MCA variables. That works in any Open MPI, whichever the plugin was built for.
 */
#ifndef MCA_ABI_VARIABLES_H
#define MCA_ABI_VARIABLES_H

#include <stdbool.h>

#include "btl_fabric/util/basics.h"
#include "mca/abi/base.h"

/* The storage of the variable with the formatted name, or NULL if there is no such variable. */
const void *abi_variable(const char *format, ...) FAB_PRINTF(1, 2);

/* The same, but NULL too while it has its default. */
const void *abi_variable_if_set(const char *format, ...) FAB_PRINTF(1, 2);

/* For a variable of type bool. False if there is no such variable. */
bool abi_switch_is_on(const char *name);

/* Whether a framework's variable lists the component, among those to use or those to exclude. */
bool abi_lists(const char *framework, const char *component, bool excluded);

/* `part` is "major", "minor" or "release". -1 if the host does not say. */
int abi_version(const char *part);

/* For a component that fits any release: gives it the version of the one that has loaded it. */
void abi_adopt_version(struct abi_component *component);

#endif
