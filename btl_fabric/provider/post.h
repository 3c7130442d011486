/* SPDX-License-Identifier: BSD-3-Clause */
/* The context of everything that is handed to a provider. Its completion gives this back. */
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
    struct fi_context2 scratch; /* the provider's, and so first */
    enum fab_post_kind kind;
    void *poster; /* of all but receives; NULL unless the provider has the post */
    struct fab_list on_poster;
};

#endif
