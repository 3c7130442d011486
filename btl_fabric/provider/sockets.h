/* SPDX-License-Identifier: BSD-3-Clause */
/* What the tcp providers do with their sockets, and do not tell. */
#ifndef FAB_SOCKETS_H
#define FAB_SOCKETS_H

#include <dirent.h>
#include <rdma/fi_endpoint.h>
#include <stdbool.h>

/* The list of the process's descriptors; NULL without /proc, or without a descriptor to spare. */
DIR *fab_descriptors_open(void);

/* Returns -1 at the end. */
int fab_descriptors_next(DIR *descriptors);

/* Has the provider find the endpoint's connection broken. Takes nothing from `completions`. */
void fab_break_socket(struct fid_ep *endpoint, struct fid_cq *completions);

/* The number that the provider's next socket will have, or a negative errno. */
int fab_next_descriptor(void);

/*
 * Gives `owner`'s socket, if that is `descriptor`, Reno in place of BBR, which paces each burst by
 * timers. The socket must not be connected yet. Those that a listener accepts take after it.
 */
void fab_avoid_pacing(struct fid *owner, int descriptor);

#endif
