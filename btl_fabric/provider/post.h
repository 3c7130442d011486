/* SPDX-License-Identifier: BSD-3-Clause */
/* The context of everything that is handed to a provider. */
#ifndef FAB_POST_H
#define FAB_POST_H

#include <rdma/fabric.h>

#include "btl_fabric/util/list.h"

enum fab_post_kind {
    FAB_POST_BUFFER, /* a receive */
    FAB_POST_PACKET, /* a send */
    FAB_POST_CHUNK,  /* a read or a write */
};

struct fab_post {
    struct fi_context2 scratch; /* the provider's, and so first */
    enum fab_post_kind kind;
    struct fab_link *link; /* for all but receives, while the provider has it */
    struct fab_list on_link;
};

#endif
