/* SPDX-License-Identifier: BSD-3-Clause */
/* Hides libfabric's own sanitizer reports. One file of a test program includes it. */
#ifndef FAB_LIBFABRIC_SUPPRESSIONS_H
#define FAB_LIBFABRIC_SUPPRESSIONS_H

#include <rdma/fabric.h>

const char *__tsan_default_suppressions(void);
const char *__lsan_default_suppressions(void);

/*
 * ThreadSanitizer sees the copies of libfabric 2's shm, but not the atomics that order them. A
 * "race:" line would also hide our own races, whenever either stack passes through libfabric.
 * libfabric's destructor ends with a tail call to an unlock, which therefore seems to come from the
 * loader.
 */
const char *__tsan_default_suppressions(void)
{
    return FI_MAJOR_VERSION >= 2 ? "called_from_lib:libfabric.so.1\nmutex:ld-linux\n" : "";
}

/* The net provider leaks a little for each endpoint. */
const char *__lsan_default_suppressions(void)
{
    return FI_MAJOR_VERSION < 2 ? "leak:libfabric.so.1\n" : "";
}

#endif
