/* SPDX-License-Identifier: BSD-3-Clause */
/* A rank as its lookout sees it. The functions are called from any of the lookout's threads. */
#ifndef FAB_SUBJECT_H
#define FAB_SUBJECT_H

#include "btl_fabric/common/descriptors.h"
#include "btl_fabric/common/host.h"
#include "btl_fabric/lookout/contact.h"
#include "btl_fabric/lookout/status.h"

#define FAB_PULSE (500 * FAB_MILLISECOND)

struct fab_subject {
    const struct fab_host *host;
    const struct fab_descriptors *descriptors;
    struct fab_site_of_rank site; /* its addresses need to last only for fab_lookout_open */
    uint64_t network;
    uint32_t job_size;
    const char *program;
    bool spawned; /* by another job, which has the same settings */

    void *context;
    void (*take_pulse)(void *context); /* once in each FAB_PULSE */
    void (*describe)(void *context, struct fab_status *status);
    /* The peers whose silence is nearing the timeout. Returns how many it has listed. */
    size_t (*list_silent)(void *context, struct fab_name *names, size_t most);
    /* Stops a peer's deadlines, or lets them run again. */
    void (*hold)(void *context, struct fab_name name, bool held);
    bool (*look_up)(void *context, struct fab_name name, struct fab_contact *contact);
};

#endif
