/* SPDX-License-Identifier: BSD-3-Clause */
/* A rail is one address at which peers can reach this process, on one of its domains. */
#ifndef FAB_RAIL_H
#define FAB_RAIL_H

#include "btl_fabric/provider/domain.h"
#include "btl_fabric/provider/nics.h"

struct fab_rail {
    struct fab_domain *domain;
    struct fid_pep *listener; /* NULL on a connectionless rail, which uses its domain's endpoint */
    uint64_t bytes;           /* sent, written or read */
    uint8_t index;
    uint8_t address_length;
    uint8_t address[FAB_ADDRESS_MAX];
    struct fab_nic nic; /* the rail owns nic.info */
};

/* The rail has to be closed even on failure. */
int fab_rail_open(struct fab_rail *rail, uint8_t index, struct fab_domain *domain,
                  const struct fab_nic *nic, struct fab_text *error);
void fab_rail_close(struct fab_rail *rail);

/* Gives a connectionless domain its endpoint, at the source address in `info`. */
int fab_open_shared_endpoint(struct fab_domain *domain, struct fi_info *info);

#endif
