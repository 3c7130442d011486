/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The table through which mca_osc_fabric.so reaches the code for windows. That code is in the BTL's
 * library, because a process has one transport, which that library holds.
 */
#ifndef MCA_OSC_FABRIC_ENTRY_H
#define MCA_OSC_FABRIC_ENTRY_H

#include "mca/abi/osc.h"

enum {
    MCA_OSC_FABRIC_ENTRY_VERSION = 1
};

struct mca_osc_fabric_entry {
    uint32_t version;
    /* Called before the modex is exchanged. If it fails, no other function here is called. */
    int (*open)(void);
    void (*close)(void);
    abi_query_window *query;
    abi_select_window *select;
};

extern const struct mca_osc_fabric_entry mca_btl_fabric_windows
    __attribute__((visibility("default")));

#endif
