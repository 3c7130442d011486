/* SPDX-License-Identifier: BSD-3-Clause */
/* Who may open a link. The rules are the same for both link kinds; only the carrier differs. */
#ifndef FAB_HANDSHAKE_H
#define FAB_HANDSHAKE_H

#include "btl_fabric/link/link.h"

/* Fills in link->hello for a call. */
void fab_write_call(struct fab_link *link);

/*
 * Judges `length` bytes that a caller sent to `rail`, and writes the answer. Returns the new link
 * if that is FAB_ACCEPTED, and NULL otherwise.
 */
struct fab_link *fab_admit(struct fab_rail *rail, const void *bytes, size_t length,
                           struct fab_wire_hello *answer);

/* Brings a calling link up, or breaks it. */
void fab_hear_answer(struct fab_link *link, const void *bytes, size_t length);

#endif
