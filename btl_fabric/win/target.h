/* SPDX-License-Identifier: BSD-3-Clause */
/* The target's side: applies other ranks' accesses to our memory, and replies to them. */
#ifndef FAB_TARGET_H
#define FAB_TARGET_H

#include "btl_fabric/win/stream.h"

enum fab_cause fab_target_on_access(struct fab_partner *partner, const struct fab_frame *frame);

/* Replies to a signal. */
enum fab_cause fab_target_confirm(struct fab_partner *partner);

/* Writes the replies that have had to wait. Returns false if one found no room. */
bool fab_target_write(struct fab_partner *partner);

void fab_target_drop_replies(struct fab_partner *partner);

#endif
