/* SPDX-License-Identifier: BSD-3-Clause */
/* Stands in for pinning pages, to tell when registered memory has been replaced. */

#ifndef STRICT_PIN_H
#define STRICT_PIN_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

struct pin {
    LIST_ENTRY(pin) link;
    size_t length;               /* as counted against the limit */
    char *start, *end;           /* whole pages */
    char *lost_start, *lost_end; /* pages that were replaced, and then covered by another pin */
    bool watched;
};

/* Returns 0, or -FI_ENOMEM beyond FABRIC_STRICT_MEMLOCK. */
int pin_acquire(struct pin *pin, const void *memory, size_t length);
void pin_release(struct pin *pin);

/* True only if this part of the pinned memory is surely no longer what was pinned. */
bool pin_is_stale(const struct pin *pin, const void *memory, size_t length);

bool pin_is_mapped(const void *memory, size_t length);

#endif
