/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Limits the plugin's use of file descriptors, which the program needs too. Optional descriptors,
 * such as those of extra connections, come out of one budget that depends on RLIMIT_NOFILE. No
 * function here needs the lock.
 */
#ifndef FAB_DESCRIPTORS_H
#define FAB_DESCRIPTORS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

struct fab_descriptors {
    atomic_uint optional; /* the number of descriptors taken from the budget */
    /*
     * A descriptor that is never read or written, or -1. If it no longer refers to the file with
     * this `device` and `inode`, the program has closed descriptors that belong to the plugin.
     */
    int sentinel;
    dev_t device;
    ino_t inode;
};

/* Returns 0, or a negative errno. fab_descriptors_close may follow in either case. */
int fab_descriptors_open(struct fab_descriptors *descriptors);
void fab_descriptors_close(struct fab_descriptors *descriptors);

/* Whether the budget has `count` more, and the process as a whole is not short of descriptors. */
bool fab_descriptors_can_spare(const struct fab_descriptors *descriptors, unsigned count);

/* Takes `count` descriptors from the budget, if fab_descriptors_can_spare allows it. */
bool fab_descriptors_take(struct fab_descriptors *descriptors, unsigned count);

/* Whether half of the process's limit is in use. Optional descriptors should then be closed. */
bool fab_descriptors_are_scarce(const struct fab_descriptors *descriptors);

/*
 * Returns false once the program has closed the plugin's descriptors wholesale. The program may
 * have reused their numbers for its own files, so the plugin's threads check this before they use
 * any descriptor.
 */
bool fab_descriptors_are_intact(const struct fab_descriptors *descriptors);

#endif
