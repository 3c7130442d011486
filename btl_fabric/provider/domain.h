/* SPDX-License-Identifier: BSD-3-Clause */
/* A libfabric domain with its queues. All links on it share one pool of receive buffers. */
#ifndef FAB_DOMAIN_H
#define FAB_DOMAIN_H

#include <rdma/fi_domain.h>
#include <stdio.h>

#include "btl_fabric/provider/waiter.h"
#include "btl_fabric/provider/catalog.h"
#include "btl_fabric/provider/post.h"
#include "btl_fabric/provider/reaper.h"
#include "btl_fabric/util/random.h"

/* A received packet: one of a domain's buffers, or a copy on the heap. */
struct fab_buffer {
    struct fab_post post;
    struct fab_node node;
    struct fab_domain *domain; /* NULL for a copy */
    struct fab_peer *peer;
    uint8_t *bytes;
    size_t length;
    enum fab_path path;
    bool withholds_ack;
};

struct fab_domain {
    struct fid_cq *completions;
    struct fid_ep *receiver; /* the shared receive queue, or the connectionless endpoint */
    struct fab_transport *transport;
    const struct fab_traits *traits;
    uint8_t index;
    bool connected;
    bool registers_local; /* FI_MR_LOCAL */
    bool virtual_addresses;
    bool can_gather;
    size_t inject_limit;
    size_t packet_limit;
    size_t rdma_limit;
    size_t range_limit; /* of one read */

    unsigned link_count;
    unsigned posted; /* sends, reads and writes */
    unsigned post_limit;
    unsigned link_post_limit;
    unsigned empty_polls; /* since the last completion or send */
    fab_time polled_at;

    struct fab_queue idle_buffers; /* that the provider would not take yet */
    unsigned posted_buffers;
    unsigned buffer_count;
    struct fab_buffer *buffers;
    uint8_t *buffer_memory;
    struct fid_mr *buffer_registration;
    struct fid_mr *pool_registration;
    void *buffer_descriptor;
    void *pool_descriptor;

    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *handle;
    struct fid_eq *events;         /* connected */
    struct fid_av *address_vector; /* connectionless */
    struct fab_list addresses;
    struct fab_waitable completion_waitable; /* these two only if the settings ask for sleep */
    struct fab_waitable event_waitable;
    struct fab_reaper reaper;
    FILE *file_lock; /* marks the file of a shared-memory endpoint as in use */
};

/*
 * Opens the queues, and enters the domain in the transport at `index`, even on failure. A
 * connectionless domain gets its endpoint from its rail; fab_domain_start follows that.
 */
int fab_domain_open(struct fab_transport *transport, uint8_t index, const struct fab_offer *offer,
                    const struct fi_info *info, struct fab_text *error);

/* Registers the pools, and posts up to `buffer_count` receives. */
int fab_domain_start(struct fab_domain *domain, unsigned buffer_count, struct fab_text *error);

/* Lets go of what has long been unused. Call it several times a second. */
void fab_domain_expire(struct fab_domain *domain, fab_time now);

/* Its links and listeners must be closed. */
void fab_domain_close(struct fab_domain *domain);

/* Meets the provider's rules on keys and endpoints. `access` takes FI_ flags. */
int fab_domain_register(struct fab_domain *domain, void *base, size_t length, uint64_t access,
                        struct fid_mr **registration);

/* Hands a buffer back to the provider, or frees a copy. */
void fab_buffer_release(struct fab_buffer *buffer);
void fab_domain_post_idle_buffers(struct fab_domain *domain);

static inline enum fab_path fab_domain_path(const struct fab_domain *domain)
{
    return domain->index == FAB_SHM_DOMAIN ? FAB_PATH_SHM : FAB_PATH_NETWORK;
}

static inline const char *fab_domain_provider(const struct fab_domain *domain)
{
    return domain->info->fabric_attr->prov_name;
}

/* Closes any libfabric object that has been opened. */
#define FAB_CLOSE(object)                                        \
    do {                                                         \
        if ((object) != NULL && fi_close(&(object)->fid) == 0) { \
            (object) = NULL;                                     \
        }                                                        \
    } while (0)

#endif
