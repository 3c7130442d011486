/* SPDX-License-Identifier: BSD-3-Clause */
/* Reporting a breach, and what every object of the strict provider needs. */

#ifndef STRICT_SUPPORT_H
#define STRICT_SUPPORT_H

#include <stddef.h>

#define STRICT_EXPORT __attribute__((visibility("default")))
#define STRICT_UNUSED __attribute__((unused))

/* Prints "strict: RULE: detail" and aborts. */
_Noreturn void strict_breach(const char *rule, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* These return zeroed memory, and abort if there is none. */
void *strict_alloc(size_t size);
void *strict_resize(void *memory, size_t size);

/*
 * Completes a libfabric function table at load time: sets its size, and makes each entry that was
 * left out return -FI_ENOSYS, whichever entries this version of libfabric has.
 */
#define STRICT_COMPLETE(table)                                      \
    __attribute__((constructor)) static void complete_##table(void) \
    {                                                               \
        strict_complete_table(&(table), sizeof(table));             \
    }
void strict_complete_table(void *table, size_t size);

#endif
