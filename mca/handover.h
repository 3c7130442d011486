/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Open MPI passes objects between threads with plain atomics and fences, which ThreadSanitizer
 * does not understand. In its builds these tell it of each handover; in others they cost nothing.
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
