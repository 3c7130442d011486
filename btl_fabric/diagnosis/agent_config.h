/* SPDX-License-Identifier: BSD-3-Clause */
/* What the agent needs to know of the rank that it serves. */
#ifndef FAB_AGENT_CONFIG_H
#define FAB_AGENT_CONFIG_H

#include "btl_fabric/common/contact.h"
#include "btl_fabric/common/descriptors.h"
#include "btl_fabric/common/process.h"
#include "btl_fabric/diagnosis/sampler.h"
#include "btl_fabric/diagnosis/status.h"

/* Two sums of sequence numbers over the rank's communicators. Only changes in them matter. */
struct fab_sequences {
    uint64_t messages; /* sent or arrived, by any transport */
    uint64_t receives; /* posted, including calls of MPI_Probe */
};

struct fab_agent_config {
    const struct fab_process *process; /* its look_up_contact is required */
    const struct fab_descriptors *descriptors;
    struct fab_sampler *sampler;
    struct fab_listen_options site; /* its `addresses` need last only during fab_agent_open */
    uint64_t network;
    uint32_t job_size;
    const char *program;
    /*
     * Another job spawned this one. Both have the same btl_fabric_report_file, so this job adds its
     * id to the file's name.
     */
    bool spawned;
    bool thread_multiple; /* several threads may be in MPI at once */

    /* The three callbacks below run on the answering thread, and must not block for long. */
    struct fab_traffic_check (*check_traffic)(fab_time step);
    /* Reads MPI's matching queues. Leaves `are_known` at 0 if it cannot. */
    struct fab_sequences (*read_queues)(struct fab_queues *queues);
    /* Adds what the agent does not know. It is called last, and may overwrite any field. */
    void (*describe)(struct fab_status *status);
};

#endif
