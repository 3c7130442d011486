/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Two simulated processes that have only the provider and link layers. A test of a higher layer
 * adds that layer, and links nothing above it.
 */
#ifndef SIM_PAIR_H
#define SIM_PAIR_H

#include "btl_fabric/link/link.h"
#include "test/unit/sim/network.h"

struct sim_side {
    struct fab_context context;
    struct fab_providers providers;
    struct fab_links links;
    struct fab_bundle *bundle; /* the test sets it; the newest link that is up is the primary */
    int lost_with;             /* the error of the latest link that broke, and was closed */
};

struct sim_pair {
    struct sim_side sides[2];
    bool rejects; /* the listener refuses each request as FAB_BUSY */
    /*
     * on_packet takes ownership of the packet. on_post takes ownership of the post, and is not
     * called for the link layer's own posts.
     */
    void (*on_packet)(struct fab_link *link, struct fab_buffer *packet);
    void (*on_post)(struct fab_link *link, struct fab_post *post, bool succeeded);
    void (*on_step)(struct sim_side *side); /* may be NULL */
};

extern struct sim_pair pair;

/* Leaves both locks held, until sim_pair_close. For `object_size`, see fab_pool_open. */
void sim_pair_open(uint64_t seed, const struct sim_provider *provider, size_t object_size);

/* Side 0 asks for a link. */
void sim_pair_connect(void);

void sim_pair_run(unsigned steps);

/* Closes the links, and takes their posts back. */
void sim_pair_disconnect(void);

/* Checks that nothing has leaked. */
void sim_pair_close(void);

#endif
