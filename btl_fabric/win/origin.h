/* SPDX-License-Identifier: BSD-3-Clause */
/* The origin's side of the stream of steps (accesses and signals) to one partner. */
#ifndef FAB_ORIGIN_H
#define FAB_ORIGIN_H

#include "btl_fabric/win/stream.h"

/*
 * A step copies a source of up to this length, as osc/pt2pt does. A longer source is read from the
 * program's buffer as the frames are written.
 */
enum {
    FAB_COPIED_SOURCE_MAX = 8 * 1024
};

/* These two queue a step, which leaves when the partner's writer next runs. */
enum fab_win_status fab_partner_access(struct fab_partner *partner,
                                       const struct fab_win_access *access, uint64_t address);
enum fab_win_status fab_partner_signal(struct fab_partner *partner, enum fab_signal signal);

/* Whether the steps up to number `step` have finished with the program's buffers. */
bool fab_partner_has_released(const struct fab_partner *partner, uint64_t step);

/* Holds back all later steps until the partner has posted. */
void fab_origin_expect_post(struct fab_partner *partner);
void fab_origin_on_post(struct fab_partner *partner);

/* Writes as many queued steps as may be sent. Returns false if a frame found no room. */
bool fab_origin_write(struct fab_partner *partner);

enum fab_cause fab_origin_on_reply(struct fab_partner *partner, const struct fab_frame *frame);

/* Fails every unfinished step with FAB_WIN_RANK_LOST. */
void fab_origin_abandon(struct fab_partner *partner);

/*
 * Copies the access's source into `operands`, followed by any value to compare with. The source
 * must have from 1 to FAB_ELEMENT_MAX bytes.
 */
void fab_gather_operands(const struct fab_win_access *access,
                         uint8_t operands[2 * FAB_ELEMENT_MAX]);

#endif
