/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Annotations for ThreadSanitizer, which does not understand the plain atomics and fences with
 * which Open MPI passes objects between threads. HAND_OVER and TAKE_OVER mark the two ends of each
 * such transfer. In other builds they do nothing.
 */
#ifndef MCA_BTL_FABRIC_HANDOVER_H
#define MCA_BTL_FABRIC_HANDOVER_H

#ifdef __SANITIZE_THREAD__

#include <sanitizer/tsan_interface.h>

#define HAND_OVER(object) __tsan_release(object)
#define TAKE_OVER(object) __tsan_acquire(object)

#else

#define HAND_OVER(object) ((void) 0)
#define TAKE_OVER(object) ((void) 0)

#endif

#endif
