/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates the state for a rank of a window (a partner) at first use, and writes frames to it. */
#ifndef FAB_PARTNER_H
#define FAB_PARTNER_H

#include "btl_fabric/win/stream.h"

struct fab_partner *fab_partner_create(struct fab_win *win, uint32_t rank);

/*
 * Returns the rank's partner, creating it if need be, or NULL if out of memory. For any rank but
 * our own, `win->rank_infos` must be set.
 */
static inline struct fab_partner *fab_win_partner(struct fab_win *win, uint32_t rank)
{
    struct fab_partner *partner = win->partners[rank];

    return FAB_LIKELY(partner != NULL) ? partner : fab_partner_create(win, rank);
}

/* Writes the notices, replies and steps that may be sent. Returns false if one found no room. */
bool fab_partner_write(struct fab_partner *partner);

/*
 * Calls fab_partner_write for each partner on `wins->writers`, and then fab_neighbour_send, which
 * lets the neighbour see the new frames and wakes it.
 */
void fab_wins_write_to_neighbours(struct fab_wins *wins);

#endif
