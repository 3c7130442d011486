/* SPDX-License-Identifier: BSD-3-Clause */
/* A link's life, apart from its handshake. */
#include "btl_fabric/link/link.h"

#include <rdma/fi_cm.h>
#include <stdlib.h>

#include "btl_fabric/peer/peer.h"
#include "btl_fabric/engine/completions.h"
#include "btl_fabric/provider/sockets.h"

struct fab_link *fab_link_create(struct fab_rail *rail, struct fab_peer *peer,
                                 enum fab_link_state state)
{
    struct fab_domain *domain = rail->domain;
    struct fab_transport *transport = domain->transport;
    struct fab_link *link = calloc(1, sizeof(*link));

    if (link == NULL || !fab_table_add(&transport->links, link, &link->local.slot)) {
        free(link);
        return NULL;
    }
    link->domain = domain;
    link->rail = rail;
    link->peer = peer;
    link->state = state;
    fab_list_init(&link->posts);
    fab_list_init(&link->on_peer);
    if (peer != NULL) {
        link->local.epoch = ++peer->epoch;
        fab_list_append(&peer->links, &link->on_peer);
    }
    fab_list_append(&transport->opening_links, &link->on_transport);
    domain->link_count++;
    transport->linked_domains |= 1U << domain->index;
    fab_engage(transport);
    fab_ticker_hurry(&transport->ticker);
    return link;
}

void fab_link_up(struct fab_link *link)
{
    fab_count_event(link->domain->transport,
                    link->state == FAB_LINK_CONNECTING ? FAB_LINKS_OPENED : FAB_LINKS_ACCEPTED);
    fab_list_remove(&link->on_transport);
    link->state = FAB_LINK_UP;
    link->heard = true;
    link->spoke_at = fab_now();
    fab_peer_link_up(link->peer, link);
}

FAB_COLD void fab_link_break(struct fab_link *link, int error)
{
    if (link->state == FAB_LINK_CLOSED || link->error != 0) {
        return;
    }
    link->error = error;
    if (link->peer != NULL) {
        link->peer->has_broken_link = true;
        fab_peer_wake(link->peer);
    } else {
        fab_link_close(link);
    }
}

FAB_COLD void fab_link_post_failed(struct fab_link *link, int status)
{
    if (status == -FI_EAGAIN || status == -FI_ENOMEM) {
        fab_count_event(link->domain->transport, FAB_POST_RETRIES);
        link->refusal = status;
    } else if (link->domain->connected || link->state != FAB_LINK_UP) {
        fab_link_break(link, status);
    } else {
        /* Nothing can stop a connectionless link's stalled writes, so it cannot be replaced. */
        fab_peer_fail(link->peer, FAB_CAUSE_PROVIDER, status);
    }
}

FAB_COLD void fab_link_lost_data(struct fab_link *link)
{
    if (link->domain->connected) {
        fab_link_break(link, -FI_EIO);
    } else {
        fab_peer_fail(link->peer, FAB_CAUSE_REMOTE_ADDRESS, 0);
    }
}

int fab_link_send(struct fab_link *link, struct fab_packet *packet)
{
    ssize_t status = -FI_EAGAIN;

    if (FAB_UNLIKELY(!fab_link_has_room(link))) {
        return (int) status;
    }
    if (packet->parts[1].iov_len == 0) {
        status = fi_send(link->endpoint, packet->bytes, packet->length,
                         link->domain->pool_descriptor, link->destination, &packet->post);
    } else {
        packet->parts[0] = (struct iovec){.iov_base = packet->bytes, .iov_len = packet->length};
        packet->trailer = fab_trailer(packet->sequence);
        packet->parts[2] =
            (struct iovec){.iov_base = &packet->trailer, .iov_len = sizeof(packet->trailer)};
        status = fi_sendv(link->endpoint, packet->parts, NULL, FAB_COUNT(packet->parts),
                          link->destination, &packet->post);
    }
    if (FAB_LIKELY(status == 0)) {
        fab_link_attach(link, &packet->post);
    }
    return (int) status;
}

void fab_link_close(struct fab_link *link)
{
    struct fab_transport *transport = link->domain->transport;

    if (link->domain->connected && link->state == FAB_LINK_UP) {
        if (link->domain->traits->fragile_reads && link->pace.in_flight > 0) {
            fab_break_socket(link->endpoint, link->domain->completions);
        }
        (void) fi_shutdown(link->endpoint, 0);
    }
    link->state = FAB_LINK_CLOSED;
    fab_table_remove(&transport->links, link->local.slot);
    fab_list_remove(&link->on_peer);
    fab_list_remove(&link->on_transport);
    fab_list_append(&transport->closed_links, &link->on_transport);
}

static void reclaim_posts(struct fab_link *link)
{
    while (!fab_list_empty(&link->posts)) {
        fab_post_finish(FAB_CONTAINER(link->posts.next, struct fab_post, on_link), false);
    }
}

static void free_link(struct fab_link *link)
{
    if (link->address != NULL) {
        fab_address_release(link->address);
    }
    if (--link->domain->link_count == 0) {
        link->domain->transport->linked_domains &= ~(1U << link->domain->index);
    }
    fab_list_remove(&link->on_transport);
    free(link);
}

/* Completions name their endpoint's posts, before it closes and after, so they are read first. */
static void close_endpoint(struct fab_link *link)
{
    if (link->endpoint != NULL) {
        fab_drain_completions(link->domain);
        FAB_CLOSE(link->endpoint);
        fab_drain_completions(link->domain);
    }
    reclaim_posts(link);
}

FAB_COLD void fab_links_reap(struct fab_transport *transport)
{
    FAB_LIST_EACH (entry, &transport->closed_links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_transport);

        if (link->domain->connected) {
            close_endpoint(link);
        }
        if (link->posted == 0) {
            free_link(link);
        }
    }
}

void fab_links_close_endpoints(struct fab_transport *transport)
{
    for (uint32_t slot = 0; slot < transport->links.size; slot++) {
        struct fab_link *link = fab_table_find(&transport->links, slot);

        if (link != NULL) {
            fab_link_close(link);
        }
    }
    fab_links_reap(transport);
}

void fab_links_free(struct fab_transport *transport)
{
    FAB_LIST_EACH (entry, &transport->closed_links) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_transport);

        FAB_LIST_EACH (node, &link->posts) {
            struct fab_post *post = FAB_CONTAINER(node, struct fab_post, on_link);

            if (post->kind == FAB_POST_CHUNK) {
                free(post);
            }
        }
        free(link);
    }
    fab_table_destroy(&transport->links);
}
