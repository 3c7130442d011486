/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps one origin's accesses to one target in program order. Steps, the accesses that travel in
 * frames, are in order among themselves. A copy through mapped memory or a long transfer takes
 * another way, so it could overtake a step, and a later access could overtake a transfer. struct
 * fab_order therefore records which bytes the unfinished steps and transfers touch.
 */
#ifndef FAB_ORDER_H
#define FAB_ORDER_H

#include "btl_fabric/util/list.h"
#include "btl_fabric/common/layout.h"

enum {
    FAB_ORDER_STEPS = 8
};

/* The target's memory that an access may touch, gaps included. */
struct fab_footprint {
    struct fab_span span;
    bool writes;
};

/* Embedded in each long put or get that is under way. */
struct fab_order_transfer {
    struct fab_footprint footprint;
    struct fab_list on_order;
};

struct fab_order {
    struct fab_list transfers;
    unsigned transfer_count;
    unsigned step_count;
    /* Sorted by step number. One entry may stand for several steps. */
    struct fab_order_step {
        struct fab_footprint footprint;
        uint64_t number; /* of the latest step that the entry stands for */
    } steps[FAB_ORDER_STEPS];
};

/* `*order` must be zeroed beforehand. */
void fab_order_init(struct fab_order *order);

/* In the next two functions, the steps up to number `confirmed` are known to be done. */
void fab_order_add_step(struct fab_order *order, const struct fab_footprint *footprint,
                        uint64_t number, uint64_t confirmed);
/* May report a conflict where there is none, but never misses one. */
bool fab_order_conflicts_with_steps(const struct fab_order *order,
                                    const struct fab_footprint *footprint, uint64_t confirmed);

/* For a caller that knows that all steps so far are done, although no reply has confirmed them. */
void fab_order_forget_steps(struct fab_order *order);

void fab_order_add_transfer(struct fab_order *order, struct fab_order_transfer *transfer);
void fab_order_remove_transfer(struct fab_order *order, struct fab_order_transfer *transfer);
bool fab_order_conflicts_with_transfers(const struct fab_order *order,
                                        const struct fab_footprint *footprint);

#endif
