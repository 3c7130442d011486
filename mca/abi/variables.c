/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds MCA variables by name. */
#include "mca/abi/variables.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "mca/abi/symbols.h"

FAB_PRINTF(2, 0) static const void *find(unsigned *source, const char *format, va_list arguments)
{
    const void *storage = NULL;
    char name[128];
    int index;

    (void) vsnprintf(name, sizeof(name), format, arguments);
    if (ompi.mca_base_var_find_by_name == NULL || ompi.mca_base_var_get_value == NULL
        || ompi.mca_base_var_find_by_name(name, &index) != ABI_SUCCESS
        || ompi.mca_base_var_get_value(index, (void *) &storage, source, NULL) != ABI_SUCCESS) {
        return NULL;
    }
    return storage;
}

const void *abi_variable(const char *format, ...)
{
    const void *storage;
    va_list arguments;

    va_start(arguments, format);
    storage = find(NULL, format, arguments);
    va_end(arguments);
    return storage;
}

const void *abi_variable_if_set(const char *format, ...)
{
    unsigned source = ABI_FROM_DEFAULT;
    const void *storage;
    va_list arguments;

    va_start(arguments, format);
    storage = find(&source, format, arguments);
    va_end(arguments);
    return source != ABI_FROM_DEFAULT ? storage : NULL;
}

bool abi_switch_is_on(const char *name)
{
    const bool *value = abi_variable("%s", name);

    return value != NULL && *value;
}

bool abi_modex_lags(void)
{
    return ABI_MODEX_MAY_LAG && abi_switch_is_on("pmix_base_async_modex");
}

bool abi_lists(const char *framework, const char *component, bool excluded)
{
    const char *const *selection = (const char *const *) abi_variable("%s", framework);
    size_t length;

    if (selection == NULL || *selection == NULL || (**selection == '^') != excluded) {
        return false;
    }
    for (const char *name = *selection + excluded; *name != '\0';
         name += length + (name[length] == ',')) {
        length = strcspn(name, ",");
        if (length == strlen(component) && strncmp(name, component, length) == 0) {
            return true;
        }
    }
    return false;
}

/*
 * Every component of Open MPI carries Open MPI's version. One of these two dl components must be
 * present, because it has loaded the plugin.
 */
int abi_version(const char *part)
{
    const int *number = abi_variable("dl_dlopen_%s_version", part);

    if (number == NULL) {
        number = abi_variable("dl_libltdl_%s_version", part);
    }
    return number != NULL ? *number : -1;
}

void abi_adopt_version(struct abi_component *component)
{
    component->major = abi_version("major");
    component->minor = abi_version("minor");
    component->release = abi_version("release");
}
