/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * All ranks of a communicator have to serve a call, or all pass it on, and they cannot ask each
 * other. So each rank decides at its start whether it would serve, and if so publishes an offer in
 * the modex. A communicator is served only if all its ranks have made the same offer.
 */
#ifndef MCA_COLL_FABRIC_OFFER_H
#define MCA_COLL_FABRIC_OFFER_H

#include "mca/abi/objects.h"

#pragma GCC visibility push(hidden)

struct mca_coll_fabric_terms {
    uint32_t version; /* 0 on a rank that makes no offer */
    int32_t priority;
    uint32_t reorders; /* coll_fabric_reorder, with "auto" settled */
    uint32_t reserved;
};

/* This rank's. */
extern struct mca_coll_fabric_terms mca_coll_fabric_terms;

/* The coll component has opened, or closes. */
void mca_coll_fabric_prepare_offer(void);
void mca_coll_fabric_withdraw_offer(void);

/*
 * For the BTL, once its transport is open. Which of the two components comes first depends on the
 * series of Open MPI, and the second makes the offer. Both come before the modex is exchanged.
 */
void mca_coll_fabric_offer(void);

/* Fills in each rank's host id. False unless all of the group have made our offer. */
bool mca_coll_fabric_find_hosts(const struct abi_group *group, uint64_t *host_ids);

#pragma GCC visibility pop

#endif
