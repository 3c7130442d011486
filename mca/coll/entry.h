/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The table through which mca_coll_fabric.so reaches the code of the collectives. That code is in
 * the BTL's library, which is built for one series of Open MPI.
 */
#ifndef MCA_COLL_FABRIC_ENTRY_H
#define MCA_COLL_FABRIC_ENTRY_H

#include "mca/abi/coll.h"

enum {
    MCA_COLL_FABRIC_ENTRY_VERSION = 1
};

struct mca_coll_fabric_entry {
    uint32_t version;
    /* Must be called before the modex is exchanged. */
    void (*open)(void);
    void (*close)(void);
    abi_query_communicator *query;
};

extern const struct mca_coll_fabric_entry mca_btl_fabric_collectives
    __attribute__((visibility("default")));

#endif
