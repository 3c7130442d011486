/* SPDX-License-Identifier: BSD-3-Clause */
/* Breach reports, allocation, and the entries of function tables that are left out. */

#include "test/rig/strict/support.h"

#include <rdma/fi_errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

void strict_breach(const char *rule, const char *format, ...)
{
    char detail[256];
    va_list arguments;

    va_start(arguments, format);
    (void) vsnprintf(detail, sizeof(detail), format, arguments);
    va_end(arguments);
    (void) dprintf(STDERR_FILENO, "strict: %s: %s\n", rule, detail);
    abort();
}

void *strict_resize(void *memory, size_t size)
{
    void *resized = realloc(memory, size);

    if (!resized) {
        strict_breach("internal", "no memory for %zu bytes", size);
    }
    return resized;
}

void *strict_alloc(size_t size)
{
    return memset(strict_resize(NULL, size), 0, size);
}

/*
 * Stands in for table entries of any signature. That works because they all return int or ssize_t,
 * and the caller cleans up the arguments.
 */
static ssize_t unsupported(void)
{
    return -FI_ENOSYS;
}

void strict_complete_table(void *table, size_t size)
{
    struct {
        size_t size;
        ssize_t (*entries[])(void);
    } *generic = table;

    generic->size = size;
    for (size_t i = 0; i < (size - sizeof(size)) / sizeof(generic->entries[0]); i++) {
        if (!generic->entries[i]) {
            generic->entries[i] = unsupported;
        }
    }
}
