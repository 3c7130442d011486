/* SPDX-License-Identifier: BSD-3-Clause */
/* A link is the way to one peer, from one of our rails to one of its rails. */
#ifndef FAB_LINK_H
#define FAB_LINK_H

#include <rdma/fi_endpoint.h>

#include "btl_fabric/provider/addresses.h"
#include "btl_fabric/rma/depth.h"
#include "btl_fabric/engine/state.h"

enum fab_link_state {
    FAB_LINK_CONNECTING,
    FAB_LINK_ACCEPTING,
    FAB_LINK_UP,
    FAB_LINK_CLOSED
};

/* How fast a link has lately moved reads and writes. */
struct fab_pace {
    size_t in_flight;
    double bytes;
    double time;
    fab_time measured_at;
    fab_time round_trip; /* of the quickest chunk */
};

struct fab_link {
    struct fid_ep *endpoint; /* its own if connected, else its domain's */
    fi_addr_t destination;
    struct fab_domain *domain;
    struct fab_rail *rail;
    struct fab_peer *peer; /* NULL on a link that exists only to refuse a caller */
    struct fab_wire_link local;
    struct fab_wire_link remote;
    uint64_t local_secret; /* that packets to us must carry */
    uint64_t remote_secret;
    enum fab_link_state state;
    int error;   /* once broken, until its peer is serviced */
    int refusal; /* the provider's latest, of a post that is to be tried again */
    unsigned posted;
    uint32_t reads;
    bool heard; /* since the last watch */
    bool spoke;
    bool control_posted;
    bool hello_pending; /* connectionless: the provider has yet to take it */
    uint8_t remote_rail;
    uint8_t remote_domain;
    uint8_t remote_interface;

    struct fab_list posts;
    struct fab_list on_peer;
    struct fab_list on_transport; /* while opening, and once closed */
    fab_time silence; /* for which we have listened in vain; at first, for the handshake */
    fab_time spoke_at;
    struct fab_pace pace;
    struct fab_depth depth;
    struct fab_address *address; /* connectionless */
    struct fab_wire_hello hello; /* our call or our answer */
};

/* NULL for want of memory. */
struct fab_link *fab_link_create(struct fab_rail *rail, struct fab_peer *peer,
                                 enum fab_link_state state);
void fab_link_up(struct fab_link *link);

/* Safe anywhere: it only marks the link. */
void fab_link_break(struct fab_link *link, int error);

/* Stops its traffic. The link lives on until the provider has let go of its posts. */
void fab_link_close(struct fab_link *link);
void fab_links_reap(struct fab_transport *transport);

/* For the end: endpoints close before their domains, and posts are freed after them. */
void fab_links_close_endpoints(struct fab_transport *transport);
void fab_links_free(struct fab_transport *transport);

/* Takes note of a post that the provider refused with `status`, or that failed later. */
void fab_link_post_failed(struct fab_link *link, int status);

/* A transfer has arrived without its trailer, so the peer's provider could not read it all. */
void fab_link_lost_data(struct fab_link *link);

static inline struct fab_link *fab_link_find(const struct fab_transport *transport, uint32_t slot,
                                             uint16_t epoch)
{
    struct fab_link *link = fab_table_find(&transport->links, slot);

    return link != NULL && link->local.epoch == epoch ? link : NULL;
}

static inline bool fab_link_uses_sockets(const struct fab_link *link)
{
    return !link->domain->traits->hardware && !link->domain->traits->shared_memory;
}

static inline bool fab_link_has_room(const struct fab_link *link)
{
    const struct fab_domain *domain = link->domain;

    return link->posted < domain->link_post_limit && domain->posted < domain->post_limit;
}

static inline void fab_link_attach(struct fab_link *link, struct fab_post *post)
{
    post->link = link;
    fab_list_append(&link->posts, &post->on_link);
    link->posted++;
    link->domain->posted++;
}

static inline struct fab_link *fab_link_detach(struct fab_post *post)
{
    struct fab_link *link = post->link;

    post->link = NULL;
    fab_list_remove(&post->on_link);
    link->posted--;
    link->domain->posted--;
    return link;
}

/* Hands a packet to the provider, for a completion. */
int fab_link_send(struct fab_link *link, struct fab_packet *packet);

#endif
