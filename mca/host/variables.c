/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds MCA variables by name. */
#include "mca/host/variables.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "mca/host/symbols.h"

FAB_PRINTF(2, 0) static const void *find(unsigned *source, const char *format, va_list arguments)
{
    const void *storage = NULL;
    char name[128];
    int index;

    (void) vsnprintf(name, sizeof(name), format, arguments);
    if (ompi.mca_base_var_find_by_name == NULL || ompi.mca_base_var_get_value == NULL
        || ompi.mca_base_var_find_by_name(name, &index) != HOST_SUCCESS
        || ompi.mca_base_var_get_value(index, (void *) &storage, source, NULL) != HOST_SUCCESS) {
        return NULL;
    }
    return storage;
}

const void *host_variable(const char *format, ...)
{
    const void *storage;
    va_list arguments;

    va_start(arguments, format);
    storage = find(NULL, format, arguments);
    va_end(arguments);
    return storage;
}

const void *host_variable_if_set(const char *format, ...)
{
    unsigned source = HOST_FROM_DEFAULT;
    const void *storage;
    va_list arguments;

    va_start(arguments, format);
    storage = find(&source, format, arguments);
    va_end(arguments);
    return source != HOST_FROM_DEFAULT ? storage : NULL;
}

bool host_switch_is_on(const char *name)
{
    const bool *value = host_variable("%s", name);

    return value != NULL && *value;
}

bool host_lists(const char *framework, const char *component, bool excluded)
{
    const char *const *selection = (const char *const *) host_variable("%s", framework);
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

/* Each of Open MPI's components has its version, and one of these two has loaded the plugin. */
int host_version(const char *part)
{
    const int *number = host_variable("dl_dlopen_%s_version", part);

    if (number == NULL) {
        number = host_variable("dl_libltdl_%s_version", part);
    }
    return number != NULL ? *number : -1;
}

void host_adopt_version(struct host_component *component)
{
    component->major = host_version("major");
    component->minor = host_version("minor");
    component->release = host_version("release");
}
