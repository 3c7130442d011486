/* SPDX-License-Identifier: BSD-3-Clause */
/* Accesses to our memory, and our replies. */
#ifndef FAB_TARGET_H
#define FAB_TARGET_H

#include "btl_fabric/win/stream.h"

enum fab_cause fab_target_on_access(struct fab_partner *partner, const struct fab_frame *frame);

/* Replies to a signal. */
enum fab_cause fab_target_confirm(struct fab_partner *partner);

/* Writes the replies that have had to wait. False if one has found no room. */
bool fab_target_write(struct fab_partner *partner);

void fab_target_drop_replies(struct fab_partner *partner);

#endif
