/* SPDX-License-Identifier: BSD-3-Clause */
/* An operation on a window, and how it can end. */
#ifndef FAB_COMMON_WIN_H
#define FAB_COMMON_WIN_H

#include "btl_fabric/common/layout.h"
#include "btl_fabric/common/op.h"

struct fab_peer;

enum fab_win_status {
    FAB_WIN_OK,
    FAB_WIN_OUT_OF_EPOCH,
    FAB_WIN_OUT_OF_RANGE,
    FAB_WIN_BAD_REGION, /* it overlaps one that is attached, or is not attached */
    FAB_WIN_NO_MEMORY,
    FAB_WIN_RANK_LOST,
    FAB_WIN_STATUS_COUNT,
};

enum fab_win_flavor {
    FAB_WIN_GIVEN,
    FAB_WIN_ALLOCATED,
    FAB_WIN_DYNAMIC,
};

/* What a window needs of the host. These run with no lock held. */
struct fab_win_host {
    void (*progress)(void);
    /* Registers the local buffer of a long put or get, where the provider needs that. */
    struct fab_region *(*pin)(void *base, size_t length);
    void (*unpin)(struct fab_region *region);
};

struct fab_win_plan {
    const struct fab_win_host *host;
    uint32_t rank;
    uint32_t ranks;
    struct fab_peer *const *peers; /* by rank */
    enum fab_win_flavor flavor;
    void *base;       /* if the memory is given */
    size_t alignment; /* if it is allocated: a power of two, or 0 for a page */
    size_t size;
    size_t unit;
};

/* The transport copies what it needs of this, and of the layouts' runs. */
struct fab_win_access {
    uint32_t rank;
    enum fab_update update;
    enum fab_element element; /* of a reduction */
    bool fetches;
    bool atomic;    /* an accumulate, which is ordered, and atomic for each grain */
    uint32_t grain; /* the bytes that may not be parted; from 1 to FAB_ELEMENT_MAX */
    size_t length;
    int64_t displacement;
    struct fab_layout target; /* its base is the transport's to fill in */
    struct fab_layout source; /* unless the update is FAB_KEEP */
    struct fab_layout result; /* if it fetches */
    const void *compare;
    /* May be NULL. Its `complete` gets an enum fab_win_status, once the buffers are free. */
    struct fab_op *request;
};

#endif
