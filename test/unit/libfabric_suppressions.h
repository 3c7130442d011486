/* SPDX-License-Identifier: BSD-3-Clause */
/* Hides libfabric's own sanitizer reports. One file of a test program includes it. */
#ifndef FAB_LIBFABRIC_SUPPRESSIONS_H
#define FAB_LIBFABRIC_SUPPRESSIONS_H

#include <rdma/fabric.h>

const char *__tsan_default_suppressions(void);
const char *__lsan_default_suppressions(void);

/* ThreadSanitizer sees shm's copies, but not the atomics that order them. */
const char *__tsan_default_suppressions(void)
{
    return "race:libfabric.so.1\n";
}

/* The net provider leaks a little for each endpoint. */
const char *__lsan_default_suppressions(void)
{
    return FI_MAJOR_VERSION < 2 ? "leak:libfabric.so.1\n" : "";
}

#endif
