/* SPDX-License-Identifier: BSD-3-Clause */
/* Stands in for a header that Open MPI 5 does not install: its locks are plain pthread ones. */

#ifndef FAB_FALLBACK_MUTEX_H
#define FAB_FALLBACK_MUTEX_H

#include <pthread.h>
#include <stdbool.h>

#include "opal/class/opal_object.h"
#include "opal/constants.h"
#include "opal/util/output.h"

typedef pthread_mutex_t opal_thread_internal_mutex_t;
typedef pthread_cond_t opal_thread_internal_cond_t;

#define OPAL_THREAD_INTERNAL_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define OPAL_THREAD_INTERNAL_COND_INITIALIZER PTHREAD_COND_INITIALIZER

/* Only the functions that the installed inline code calls. libopen-pal constructs the mutexes. */
#define opal_thread_internal_mutex_lock(mutex) ((void) pthread_mutex_lock(mutex))
#define opal_thread_internal_mutex_unlock(mutex) ((void) pthread_mutex_unlock(mutex))
#define opal_thread_internal_mutex_trylock(mutex) (pthread_mutex_trylock(mutex) != 0)
#define opal_thread_internal_mutex_init(mutex, recursive) pthread_mutex_init(mutex, NULL)
#define opal_thread_internal_mutex_destroy(mutex) ((void) pthread_mutex_destroy(mutex))
#define opal_thread_internal_cond_init(cond) pthread_cond_init(cond, NULL)
#define opal_thread_internal_cond_signal(cond) ((void) pthread_cond_signal(cond))
#define opal_thread_internal_cond_destroy(cond) ((void) pthread_cond_destroy(cond))

#endif
