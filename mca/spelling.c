/* SPDX-License-Identifier: BSD-3-Clause */
/* Warns of fabric parameters that are set but do not exist, which Open MPI silently ignores. */
#include "mca/btl_fabric.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "btl_fabric/settings/values.h"

#define ENVIRONMENT_PREFIX "OMPI_MCA_"

enum {
    NAME_SIZE = 96
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The fewest letters to insert, delete or replace in order to turn `typed` into `real`. */
static size_t edit_distance(const char typed[NAME_SIZE], const char *real)
{
    size_t length = strlen(typed);
    size_t row[NAME_SIZE];

    for (size_t i = 0; i <= length; i++) {
        row[i] = i;
    }
    for (; *real != '\0'; real++) {
        size_t diagonal = row[0]++;

        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (tolower((unsigned char) typed[i - 1]) != *real);

            diagonal = row[i];
            row[i] = fab_min(replaced, fab_min(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

static const char *nearest_name(const char *prefix, const char typed[NAME_SIZE])
{
    const char *nearest = prefix;
    size_t least = SIZE_MAX;

    for (int i = 0; i < ompi.mca_base_var_get_count(); i++) {
        const struct abi_variable *variable;
        size_t distance;

        if (ompi.mca_base_var_get(i, &variable) != ABI_SUCCESS
            || !starts_with(variable->name, prefix) || (variable->flags & ABI_INTERNAL)) {
            continue;
        }
        distance = edit_distance(typed, variable->name);
        if (distance < least) {
            least = distance;
            nearest = variable->name;
        }
    }
    return nearest;
}

/* `assignment` has the form NAME=VALUE. */
static void check_assignment(const char *prefix, const char *assignment)
{
    char name[NAME_SIZE];
    const char *start = assignment;
    int index;

    while (!isascii((unsigned char) *start) || isblank((unsigned char) *start)) {
        start++;
    }
    if (!starts_with(start, prefix)) {
        return;
    }
    (void) snprintf(name, sizeof(name), "%.*s", (int) strcspn(assignment, "= \t\r\n"), assignment);
    if (!fab_is_ascii(name)) {
        mca_btl_fabric_warning(name,
                               "%s is not read, as a non-breaking space or another character that "
                               "is not ASCII stands in or beside its name; type it again",
                               nearest_name(prefix, name));
    } else if (ompi.mca_base_var_find_by_name(name, &index) != ABI_SUCCESS) {
        mca_btl_fabric_warning(name, "there is no parameter %s; did you mean %s?", name,
                               nearest_name(prefix, name));
    }
}

static void check_file(const char *prefix, const char *path)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t size = 0;

    if (file == NULL) {
        return;
    }
    while (getline(&line, &size, file) >= 0) {
        check_assignment(prefix, line + strspn(line, " \t"));
    }
    free(line);
    (void) fclose(file);
}

/* Reads the parameter files again, because Open MPI does not expose what it read from them. */
static void check_files(const char *prefix, const char *list_name)
{
    const char *const *list = abi_variable("%s", list_name);
    char *paths = list != NULL && *list != NULL ? strdup(*list) : NULL;
    char *rest = paths;

    for (const char *path; (path = strsep(&rest, ",")) != NULL;) {
        check_file(prefix, path);
    }
    free(paths);
}

void mca_btl_fabric_check_spelling(const char *prefix)
{
    for (char **entry = environ; *entry != NULL; entry++) {
        if (starts_with(*entry, ENVIRONMENT_PREFIX)) {
            check_assignment(prefix, *entry + strlen(ENVIRONMENT_PREFIX));
        }
    }
    check_files(prefix, "mca_base_param_files");
    check_files(prefix, "mca_base_override_param_file");
}
