/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Open MPI passes objects between threads with plain atomics and fences, which ThreadSanitizer
 * does not understand. In its builds these tell it of each handover; in others they cost nothing.
 */
#ifndef MCA_BTL_FABRIC_HANDOVER_H
#define MCA_BTL_FABRIC_HANDOVER_H

#include "opal/class/opal_free_list.h"

#ifdef __SANITIZE_THREAD__

#include <sanitizer/tsan_interface.h>

void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

#define HAND_OVER(object) __tsan_release(object)
#define TAKE_OVER(object) __tsan_acquire(object)
#define STOP_WATCHING() AnnotateIgnoreWritesBegin(__FILE__, __LINE__)
#define RESUME_WATCHING() AnnotateIgnoreWritesEnd(__FILE__, __LINE__)

#else

#define HAND_OVER(object) ((void) 0)
#define TAKE_OVER(object) ((void) 0)
#define STOP_WATCHING() ((void) 0)
#define RESUME_WATCHING() ((void) 0)

#endif

static inline void *take_item(opal_free_list_t *list)
{
    opal_free_list_item_t *item;

    STOP_WATCHING();
    item = opal_free_list_get(list);
    RESUME_WATCHING();
    TAKE_OVER(item);
    return item;
}

static inline void return_item(opal_free_list_t *list, opal_free_list_item_t *item)
{
    HAND_OVER(item);
    STOP_WATCHING();
    opal_free_list_return(list, item);
    RESUME_WATCHING();
}

#endif
