/* SPDX-License-Identifier: BSD-3-Clause */
/* A partner's state, from its first use, and the writing of all that we have for it. */
#ifndef FAB_PARTNER_H
#define FAB_PARTNER_H

#include "btl_fabric/win/stream.h"

struct fab_partner *fab_partner_create(struct fab_win *win, uint32_t rank);

/* NULL for want of memory. For any rank but our own, the window must have its cards. */
static inline struct fab_partner *fab_win_partner(struct fab_win *win, uint32_t rank)
{
    struct fab_partner *partner = win->partners[rank];

    return FAB_LIKELY(partner != NULL) ? partner : fab_partner_create(win, rank);
}

/* Writes the notices, replies and steps that may leave. False if one has found no room. */
bool fab_partner_write(struct fab_partner *partner);

/* Does that for the neighbours that have been woken, and rings their bells. */
void fab_wins_write_to_neighbours(struct fab_wins *wins);

#endif
