/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A process's segment is the one file that holds all the memory it shares with its neighbours. The
 * file has no name, so nothing is left behind. Neighbours open it through /proc.
 */
#ifndef FAB_SEGMENT_H
#define FAB_SEGMENT_H

#include "btl_fabric/wire/win.h"

/* All zeroes means that no segment is open. */
struct fab_segment {
    struct fab_segment_name name;
    uint64_t size;
};

/*
 * `secret` is a random number by which neighbours tell this segment from all others. It must not be
 * 0, which means that there is no segment.
 */
bool fab_segment_open(struct fab_segment *segment, uint64_t secret);
void fab_segment_close(struct fab_segment *segment);

/* Adds zeroed memory at the end, and maps it. NULL if the system refuses. */
void *fab_segment_grow(struct fab_segment *segment, size_t size, uint64_t *offset);

/* Unmaps what fab_segment_grow has returned, and frees its pages. */
void fab_segment_release(void *memory, size_t size);

/* Maps part of another process's segment, or returns NULL. The caller unmaps it with munmap. */
void *fab_segment_map(const struct fab_segment_name *name, uint64_t offset, size_t size);

#endif
