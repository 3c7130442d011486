/* SPDX-License-Identifier: BSD-3-Clause */
/* A libfabric domain with its queues. All its endpoints share one pool of receive buffers. */
#ifndef FAB_DOMAIN_H
#define FAB_DOMAIN_H

#include <rdma/fi_domain.h>
#include <stdio.h>

#include "btl_fabric/common/context.h"
#include "btl_fabric/provider/addresses.h"
#include "btl_fabric/provider/catalog.h"
#include "btl_fabric/provider/post.h"
#include "btl_fabric/provider/reaper.h"
#include "btl_fabric/provider/sockets.h"
#include "btl_fabric/provider/waiter.h"

/* A received packet: one of a domain's buffers, or a copy on the heap. */
struct fab_buffer {
    struct fab_post post;
    struct fab_node node;
    struct fab_domain *domain; /* NULL for a copy */
    void *owner;               /* for use by the layer that keeps the packet */
    uint8_t *bytes;
    size_t length;
    enum fab_path path;
    uint32_t generation; /* also for use by the layer that keeps the packet */
};

struct fab_domain {
    struct fid_cq *completions;
    struct fid_ep *receiver;    /* the shared receive queue, or the connectionless endpoint */
    struct fab_domain *streams; /* see fab_domain_open_streams; NULL until then */
    struct fab_context *context;
    const struct fab_traits *traits;
    uint8_t index;
    bool connected;
    bool registers_local; /* FI_MR_LOCAL */
    bool virtual_addresses;
    size_t inject_limit;
    size_t packet_limit;
    size_t rdma_limit;

    /* The posts of the domain's links that the provider has not given back yet. */
    unsigned posted;
    unsigned post_limit;
    unsigned endpoint_post_limit;
    unsigned empty_polls; /* since the last completion or send */
    fab_time polled_at;

    struct fab_queue idle_buffers; /* that the provider has refused; to be posted again */
    unsigned posted_buffers;
    unsigned buffer_count;
    uint64_t receives; /* completed so far */
    /*
     * Counts the polls after which a receive was still posted, so that no packet can have been
     * waiting for a buffer.
     */
    uint64_t polls_with_room;
    struct fab_buffer *buffers;
    uint8_t *buffer_memory;
    struct fid_mr *buffer_registration;
    void *buffer_descriptor;
    /*
     * The registration of the table of trailers (see fab_trailer); NULL if reads need no trailer.
     */
    struct fid_mr *trailers;
    /* Scratch bytes, covered by `buffer_descriptor`, into which unwanted data is read. */
    uint8_t *sink;

    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *handle;
    struct fid_eq *events;          /* connected domains only */
    struct fab_addresses addresses; /* connectionless domains only */
    char file[FAB_ADDRESS_MAX];     /* the path of a shared-memory endpoint's file */
    struct fab_waitable completion_waitable;
    struct fab_waitable event_waitable;
    /* The congestion control that Reno has replaced in the domain's sockets; empty if none. */
    char replaced_congestion[FAB_CONGESTION_NAME_SIZE];
    struct fab_reaper reaper;
    FILE *file_lock; /* marks the file of a shared-memory endpoint as in use */
};

/*
 * Opens a domain and its queues. Sets `*opened` even on failure, unless the domain itself could not
 * be allocated. A connectionless domain gets its endpoint when its rail is opened, which must
 * happen before fab_domain_start.
 */
int fab_domain_open(struct fab_context *context, uint8_t index, const struct fab_offer *offer,
                    const struct fi_info *info, struct fab_domain **opened, struct fab_text *error);

/* Posts up to `buffer_count` receives. */
int fab_domain_start(struct fab_domain *domain, unsigned buffer_count, struct fab_text *error);

/*
 * Opens domain->streams, unless it is open, and returns whether it is. That is a second domain, for
 * the receiving ends of streams: connections whose data waits until a receive is posted for it. It
 * has its own completion queue and no receive buffers, and shares the rest with `domain`.
 *
 * The TCP providers keep one list, for each domain, of the connections that wait for a receive, and
 * a newly posted shared buffer resumes only the first of them. In one domain, a waiting stream
 * would therefore stop every connection that runs out of buffers after it.
 */
bool fab_domain_open_streams(struct fab_domain *domain);

/* The bytes that the domain's receive buffers and `sink` take. */
size_t fab_domain_memory(const struct fab_domain *domain);

/* Zeroed pages, or NULL. */
void *fab_map_memory(size_t size);

/*
 * Sets `error` to say that `size` bytes could not be registered, naming the limit on locked memory.
 * Returns `status`.
 */
int fab_explain_locking(struct fab_text *error, size_t size, int status);

/*
 * Removes the long-unused entries of `addresses`, and resets the incoming connections that have
 * sent no request (see reaper.h). Call it several times a second.
 */
void fab_domain_expire(struct fab_domain *domain, fab_time now);

/* The caller must have closed the endpoints and listeners that it opened on the domain. */
void fab_domain_close(struct fab_domain *domain);

/*
 * Registers memory, with a random key if the provider lets us choose, and binds it to the endpoint
 * if the provider needs that. `access` takes FI_ flags.
 */
int fab_domain_register(struct fab_domain *domain, void *base, size_t length, uint64_t access,
                        struct fid_mr **registration);

/* Returns the buffer of a completed receive. The caller gives it back with fab_buffer_release. */
static inline struct fab_buffer *fab_domain_take_buffer(struct fab_domain *domain,
                                                        struct fab_post *post, size_t length)
{
    struct fab_buffer *buffer = FAB_CONTAINER(post, struct fab_buffer, post);

    FAB_ASSERT(buffer->domain == domain && domain->posted_buffers > 0);
    domain->posted_buffers--;
    domain->receives++;
    buffer->length = length;
    return buffer;
}

/* Hands a buffer back to the provider. */
void fab_buffer_release(struct fab_buffer *buffer);
void fab_domain_post_idle_buffers(struct fab_domain *domain);

static inline enum fab_path fab_domain_path(const struct fab_domain *domain)
{
    return domain->index == FAB_SHM_DOMAIN ? FAB_PATH_SHM : FAB_PATH_NETWORK;
}

/* Whether the kernel moves the domain's data, which makes each poll a system call. */
static inline bool fab_domain_uses_sockets(const struct fab_domain *domain)
{
    return !domain->traits->hardware && !domain->traits->shared_memory;
}

static inline bool fab_domain_has_datagrams(const struct fab_domain *domain)
{
    return domain->info->ep_attr->type == FI_EP_DGRAM;
}

static inline const char *fab_domain_provider(const struct fab_domain *domain)
{
    return domain->info->fabric_attr->prov_name;
}

/* Closes a libfabric object unless it is NULL, and sets it to NULL if the close succeeds. */
#define FAB_CLOSE(object)                                        \
    do {                                                         \
        if ((object) != NULL && fi_close(&(object)->fid) == 0) { \
            (object) = NULL;                                     \
        }                                                        \
    } while (0)

#endif
