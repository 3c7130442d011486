/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How ranks agree to use coll/fabric. Either all ranks of a communicator serve a call or all pass
 * it on, and they cannot ask each other. Each rank therefore decides at start-up whether it is
 * willing to serve calls, and if so publishes an offer in the modex. A communicator is served only
 * if all its ranks have offered the same terms.
 */
#ifndef MCA_COLL_FABRIC_OFFER_H
#define MCA_COLL_FABRIC_OFFER_H

#include "mca/abi/objects.h"

#pragma GCC visibility push(hidden)

struct mca_coll_fabric_terms {
    uint32_t version; /* 0 on a rank that makes no offer */
    int32_t priority;
    uint32_t reorders;       /* coll_fabric_reorder, with "auto" resolved to 0 or 1 */
    uint32_t has_fast_links; /* as in struct fab_coll_call */
};

/* The terms that this rank has offered. */
extern struct mca_coll_fabric_terms mca_coll_fabric_terms;

/* Called when the coll component opens, and when it closes. */
void mca_coll_fabric_prepare_offer(void);
void mca_coll_fabric_withdraw_offer(void);

/*
 * The BTL calls this once its transport is open. Whether the BTL or the coll component starts first
 * depends on the series of Open MPI, and the later of the two makes the offer. Both start before
 * the modex is exchanged.
 */
void mca_coll_fabric_offer(void);

/* Fills in each rank's host id. Returns false unless the whole group has offered our terms. */
bool mca_coll_fabric_find_hosts(const struct abi_group *group, uint64_t *host_ids);

#pragma GCC visibility pop

#endif
