/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests memory that the application has named, without touching it from user space. */
#ifndef FAB_MEMORY_H
#define FAB_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Whether a read, or a write, of the range would succeed. It costs a system call for each page. */
bool fab_memory_is_usable(const void *start, size_t length, bool writes);

#endif
