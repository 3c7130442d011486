/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Descriptors belong to the program. All that the plugin could do without, such as extra
 * connections, comes out of one budget that follows RLIMIT_NOFILE. None of this needs the lock.
 */
#ifndef FAB_DESCRIPTORS_H
#define FAB_DESCRIPTORS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

struct fab_descriptors {
    atomic_uint optional; /* that have been taken */
    int sentinel;         /* a file that is only there to show whether it is still open; or -1 */
    dev_t device;
    ino_t inode;
};

/* Returns 0, or a negative errno. fab_descriptors_close may follow in either case. */
int fab_descriptors_open(struct fab_descriptors *descriptors);
void fab_descriptors_close(struct fab_descriptors *descriptors);

/* Whether the budget has `count` more, and the process as a whole is not short of descriptors. */
bool fab_descriptors_can_spare(const struct fab_descriptors *descriptors, unsigned count);

/* Takes them if it can spare them. */
bool fab_descriptors_take(struct fab_descriptors *descriptors, unsigned count);

/* Whether half of all that the process may have are open. Optional ones should then be closed. */
bool fab_descriptors_are_scarce(const struct fab_descriptors *descriptors);

/*
 * False once the program has closed our descriptors wholesale. Their numbers may be its own files
 * by now, so our threads test this before they touch any.
 */
bool fab_descriptors_are_intact(const struct fab_descriptors *descriptors);

#endif
