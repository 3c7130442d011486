/* SPDX-License-Identifier: BSD-3-Clause */
/* The names and meanings of the counters. */
#include "btl_fabric/common/counters.h"

const struct fab_label fab_path_labels[FAB_PATH_COUNT] = {
    [FAB_PATH_SELF] = {"self", "within this process"},
    [FAB_PATH_SHM] = {"shm", "over shared memory"},
    [FAB_PATH_NETWORK] = {"network", "over the network"},
};

const struct fab_label fab_method_labels[FAB_METHOD_COUNT] = {
    [FAB_IMMEDIATE] = {"immediate", "copied and sent at once"},
    [FAB_BATCHED] = {"batched", "sent as part of a burst, or after a wait"},
    [FAB_ZERO_COPY] = {"zero_copy", "packed straight into their packets"},
    [FAB_BY_PUT] = {"put", "written to a peer"},
    [FAB_BY_GET] = {"get", "read from a peer"},
    [FAB_BY_ATOMIC] = {"atomic", "of atomic operations"},
    [FAB_RECEIVED] = {"received", "received"},
};

const struct fab_label fab_event_labels[FAB_EVENT_COUNT] = {
    [FAB_LINKS_OPENED] = {"links_opened", "Links that came up on this rank's call"},
    [FAB_LINKS_ACCEPTED] = {"links_accepted", "Links that came up on a peer's call"},
    [FAB_CONNECTS_CROSSED] = {"connects_crossed", "Times that both ends of a link called at once"},
    [FAB_CALLERS_REFUSED] = {"callers_refused", "Callers that did not present this rank's token"},
    [FAB_LINKS_LOST] = {"links_lost", "Links that broke or fell silent"},
    [FAB_PACKETS_SENT] = {"packets_sent", "Fabric sends that carried data"},
    [FAB_PACKETS_RESENT] = {"packets_resent", "Packets sent again after their link was lost"},
    [FAB_ACKS_SENT] = {"acks_sent", "Acknowledgements that found no data to ride on"},
    [FAB_TIMER_FLUSHES] = {"timer_flushes", "Batches that the timer sent"},
    [FAB_CREDIT_STALLS] = {"credit_stalls", "Times that a peer's send window was full"},
    [FAB_POST_RETRIES] = {"post_retries", "Operations that the provider asked to have repeated"},
    [FAB_RDMA_POSTS] = {"rdma_posts", "Reads and writes handed to the provider"},
    [FAB_DATAGRAMS_SENT] = {"datagrams_sent", "Packets sent as datagrams"},
    [FAB_DATAGRAMS_RESENT] = {"datagrams_resent", "Datagrams sent again on the connection"},
    [FAB_PUSHES] = {"pushes", "Large messages whose data followed their request unasked"},
    [FAB_PUSHES_DROPPED] = {"pushes_dropped", "Pushes from peers whose stream closed first"},
    [FAB_WINDOWS_OPENED] = {"windows_opened", "Windows that osc/fabric has made"},
};
