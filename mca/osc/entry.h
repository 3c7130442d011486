/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A process has one transport, which the BTL's library holds. So that library also holds the code
 * of windows, and mca_osc_fabric.so reaches it through this table.
 */
#ifndef MCA_OSC_FABRIC_ENTRY_H
#define MCA_OSC_FABRIC_ENTRY_H

#include "mca/abi/osc.h"

enum {
    MCA_OSC_FABRIC_ENTRY_VERSION = 1
};

struct mca_osc_fabric_entry {
    uint32_t version;
    /* Comes before the modex is exchanged. If it fails, no other is called. */
    int (*open)(void);
    void (*close)(void);
    abi_query_window *query;
    abi_select_window *select;
};

extern const struct mca_osc_fabric_entry mca_btl_fabric_windows
    __attribute__((visibility("default")));

#endif
