/* SPDX-License-Identifier: BSD-3-Clause */
/* What the tcp providers do with their sockets, and do not tell. */
#ifndef FAB_SOCKETS_H
#define FAB_SOCKETS_H

#include <rdma/fi_endpoint.h>
#include <stdbool.h>

/* Has the provider find the endpoint's connection broken. Takes nothing from `completions`. */
void fab_break_socket(struct fid_ep *endpoint, struct fid_cq *completions);

bool fab_out_of_descriptors(void);

#endif
