/* SPDX-License-Identifier: BSD-3-Clause */
/* The change that an access makes to a window's memory, whether origin or target applies it. */
#ifndef FAB_CHANGE_H
#define FAB_CHANGE_H

#include "btl_fabric/common/layout.h"
#include "btl_fabric/win/reduce.h"

struct fab_change {
    enum fab_update update;
    fab_reduction *reduce; /* NULL unless `update` is a reduction that the element supports */
    size_t element_size;
    size_t length;
    struct fab_layout memory;
    const uint8_t *data; /* for FAB_COMPARE_SWAP, the value to compare with follows it */
    bool is_floating;
    bool splits_elements; /* an element may span two blocks of `memory` */
};

/* `change->update` must be set already. `element` need not be a valid enum fab_element. */
static inline void fab_change_choose_reduction(struct fab_change *change, unsigned element)
{
    change->reduce = fab_reduction_of(change->update, element);
    if (change->reduce != NULL) {
        change->element_size = fab_element_size(element);
        change->is_floating = fab_element_is_floating(element);
    }
}

void fab_change_apply(const struct fab_change *change);

#endif
