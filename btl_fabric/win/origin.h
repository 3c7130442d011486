/* SPDX-License-Identifier: BSD-3-Clause */
/* Within the window layer: the origin's side of a stream. */
#ifndef FAB_ORIGIN_H
#define FAB_ORIGIN_H

#include "btl_fabric/win/stream.h"

/* Writes the frames that the partner may be sent. False if one has found no room. */
bool fab_origin_write(struct fab_partner *partner);

enum fab_cause fab_origin_on_reply(struct fab_partner *partner, const struct fab_frame *frame);

/* Fails every step. */
void fab_origin_abandon(struct fab_partner *partner);

#endif
