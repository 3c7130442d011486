/* SPDX-License-Identifier: BSD-3-Clause */
/* Stands in for a header that Open MPI 5 does not install: thread-specific data. */

#ifndef FAB_FALLBACK_TSD_H
#define FAB_FALLBACK_TSD_H

#include <pthread.h>

typedef pthread_key_t opal_tsd_key_t;

#define opal_tsd_get(key, value) ((void) (*(value) = pthread_getspecific(key)))

#endif
