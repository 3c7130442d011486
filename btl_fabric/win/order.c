/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Records which bytes unfinished accesses touch: exactly for transfers, and in a fixed number of
 * entries for steps.
 */
#include "btl_fabric/win/order.h"

#include "btl_fabric/util/assert.h"
#include "btl_fabric/util/basics.h"

static bool conflict(const struct fab_footprint *a, const struct fab_footprint *b)
{
    return (a->writes || b->writes) && a->span.low < b->span.high && b->span.low < a->span.high;
}

/* Whether `a` and `b` can be merged into one footprint that covers nothing more than they do. */
static bool merge_exactly(const struct fab_footprint *a, const struct fab_footprint *b)
{
    return a->writes == b->writes && a->span.low <= b->span.high && b->span.low <= a->span.high;
}

void fab_order_init(struct fab_order *order)
{
    fab_list_init(&order->transfers);
}

void fab_order_add_step(struct fab_order *order, const struct fab_footprint *footprint,
                        uint64_t number, uint64_t confirmed)
{
    struct fab_order_step *last =
        order->step_count > 0 ? &order->steps[order->step_count - 1] : NULL;

    if (last == NULL || last->number <= confirmed) {
        order->steps[0] = (struct fab_order_step){*footprint, number};
        order->step_count = 1;
    } else if (order->step_count < FAB_ORDER_STEPS && !merge_exactly(&last->footprint, footprint)) {
        order->steps[order->step_count++] = (struct fab_order_step){*footprint, number};
    } else {
        last->footprint.span.low = fab_min(last->footprint.span.low, footprint->span.low);
        last->footprint.span.high = fab_max(last->footprint.span.high, footprint->span.high);
        last->footprint.writes |= footprint->writes;
        last->number = number;
    }
}

bool fab_order_conflicts_with_steps(const struct fab_order *order,
                                    const struct fab_footprint *footprint, uint64_t confirmed)
{
    for (unsigned i = order->step_count; i > 0 && order->steps[i - 1].number > confirmed; i--) {
        if (conflict(&order->steps[i - 1].footprint, footprint)) {
            return true;
        }
    }
    return false;
}

void fab_order_forget_steps(struct fab_order *order)
{
    order->step_count = 0;
}

void fab_order_add_transfer(struct fab_order *order, struct fab_order_transfer *transfer)
{
    fab_list_append(&order->transfers, &transfer->on_order);
    order->transfer_count++;
}

void fab_order_remove_transfer(struct fab_order *order, struct fab_order_transfer *transfer)
{
    FAB_ASSERT(order->transfer_count > 0);
    fab_list_remove(&transfer->on_order);
    order->transfer_count--;
}

bool fab_order_conflicts_with_transfers(const struct fab_order *order,
                                        const struct fab_footprint *footprint)
{
    FAB_LIST_EACH (entry, &order->transfers) {
        if (conflict(&FAB_CONTAINER(entry, struct fab_order_transfer, on_order)->footprint,
                     footprint)) {
            return true;
        }
    }
    return false;
}
