/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A post is an operation handed to a provider. Its struct fab_post is the operation's libfabric
 * context, which the completion returns.
 */
#ifndef FAB_POST_H
#define FAB_POST_H

#include <rdma/fabric.h>

#include "btl_fabric/util/list.h"

enum fab_post_kind {
    FAB_POST_RECEIVE,
    FAB_POST_DATA,    /* a send that its owner keeps, in case it has to be repeated */
    FAB_POST_CONTROL, /* a send that is forgotten once it has left */
    FAB_POST_RMA,     /* a read, a write, or the receive of a push */
    FAB_POST_PUSH,
};

struct fab_post {
    struct fi_context2 scratch; /* for the provider's use; libfabric needs it to come first */
    enum fab_post_kind kind;
    /*
     * The link that made the post, while the provider has it; else NULL. Unused by
     * FAB_POST_RECEIVE.
     */
    void *poster;
    struct fab_list on_poster;
};

#endif
