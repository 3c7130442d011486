/* SPDX-License-Identifier: BSD-3-Clause */
/* The origin's side of a stream. */
#ifndef FAB_ORIGIN_H
#define FAB_ORIGIN_H

#include "btl_fabric/win/stream.h"

/* A step has its own copy of a source this long, as over osc/pt2pt. It borrows a longer one. */
enum {
    FAB_COPIED_SOURCE_MAX = 8 * 1024
};

/* These two queue a step, which leaves when the partner's writer next runs. */
enum fab_win_status fab_partner_access(struct fab_partner *partner,
                                       const struct fab_win_access *access, uint64_t address);
enum fab_win_status fab_partner_signal(struct fab_partner *partner, enum fab_signal signal);

/* Whether the steps up to `step` need the program's buffers no more. */
bool fab_partner_has_released(const struct fab_partner *partner, uint64_t step);

/* Holds back the steps that follow, until the partner has posted. */
void fab_origin_expect_post(struct fab_partner *partner);
void fab_origin_on_post(struct fab_partner *partner);

/* Writes the frames that the partner may be sent. False if one has found no room. */
bool fab_origin_write(struct fab_partner *partner);

enum fab_cause fab_origin_on_reply(struct fab_partner *partner, const struct fab_frame *frame);

/* Fails every step. */
void fab_origin_abandon(struct fab_partner *partner);

/* For an access whose source is not empty, and fits: copies that, and then any value to compare. */
void fab_gather_operands(const struct fab_win_access *access,
                         uint8_t operands[2 * FAB_ELEMENT_MAX]);

#endif
