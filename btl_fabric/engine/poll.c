/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The receive path: takes completions and link events up through the layers to the delivery queue.
 */
#include "btl_fabric/engine/poll.h"

#include <stdlib.h>

#include "btl_fabric/engine/frames.h"
#include "btl_fabric/engine/idle.h"

enum {
    COMPLETIONS_PER_READ = 64,
    READS_PER_DRAIN = 256,
    EVENTS_PER_POLL = 64,
};

/* Receives */

static void take_hello(struct fab_transport *transport, const struct fab_link_event *event)
{
    if (event->type == FAB_LINK_REQUESTED) {
        const struct fab_domain *domain = event->rail->domain;
        bool had_streams = domain->streams != NULL;

        FAB_POKE(transport->in_use, true);
        fab_peers_on_request(&transport->peers, event);
        if (domain->streams != NULL && !had_streams) {
            fab_idle_watch(transport, domain->streams);
        }
    } else if (event->type == FAB_LINK_ANSWERED) {
        fab_peers_on_answer(event);
    }
}

/*
 * A packet without a link may be a hello. Any other is dropped: it comes from an unknown sender, or
 * its link has closed.
 */
FAB_COLD static void receive_without_link(struct fab_transport *transport,
                                          struct fab_buffer *packet)
{
    struct fab_link_event event;

    if (fab_link_read_hello(&transport->links, packet, &event)) {
        take_hello(transport, &event);
    }
    fab_buffer_release(packet);
}

static void receive(struct fab_transport *transport, struct fab_buffer *packet)
{
    struct fab_link *link = fab_link_of_packet(&transport->links, packet);
    struct fab_channel *channel;

    if (FAB_UNLIKELY(link == NULL)) {
        receive_without_link(transport, packet);
        return;
    }
    channel = fab_channel_of_link(link);
    for (packet = fab_channel_receive(channel, link, packet); packet != NULL;
         packet = fab_channel_next_packet(channel)) {
        const struct fab_wire_packet *header = (const void *) packet->bytes;

        if ((header->flags & FAB_PACKET_REQUESTS) != 0) {
            fab_serve_frames(fab_peer_of_channel(channel), packet);
        }
        packet = fab_channel_acknowledge(channel, packet);
        if (packet != NULL) {
            fab_queue_push(&transport->delivery.packets, &packet->node);
        }
    }
}

/* Sends, reads and writes */

static void return_post(struct fab_link *link, struct fab_post *post, bool succeeded)
{
    fab_link_detach(link, post);
    if (post->kind == FAB_POST_DATA) {
        fab_channel_packet_returned(link, post);
    } else if (post->kind == FAB_POST_RMA) {
        fab_rma_chunk_returned(link, post, succeeded);
    } else if (post->kind == FAB_POST_PUSH) {
        fab_rma_push_returned(post);
    }
}

static void fail_post(struct fab_post *post, int error)
{
    struct fab_link *link = post->poster;

    if (link->state == FAB_LINK_UP && post->kind == FAB_POST_DATA && error == -FI_EFAULT) {
        fab_channel_fail(fab_channel_of_link(link), FAB_CAUSE_BAD_LOCAL_BUFFER, 0);
    }
    fab_link_break(link, error);
    /*
     * If the link has its own endpoint, the provider may report the post again until that endpoint
     * is closed, so fab_reap_links returns the post instead.
     */
    if (link->kind->close_endpoint == NULL) {
        return_post(link, post, false);
    }
}

FAB_COLD static int read_error(struct fab_domain *domain)
{
    struct fi_cq_err_entry entry = {0};
    struct fab_post *post;

    if (fi_cq_readerr(domain->completions, &entry, 0) != 1) {
        return 0;
    }
    post = entry.op_context;
    /*
     * The shm provider reports a failed copy between processes without its op_context. The entry
     * can be ignored, because fab_link_access has already returned that failure to its caller.
     */
    if (post == NULL) {
        return 1;
    }
    if (post->kind == FAB_POST_RECEIVE) {
        fab_buffer_release(fab_domain_take_buffer(domain, post, 0));
    } else if (post->poster != NULL) {
        fail_post(post, entry.err != 0 ? -abs(entry.err) : -FI_EIO);
    }
    return 1;
}

int fab_poll_completions(struct fab_transport *transport, struct fab_domain *domain)
{
    struct fi_cq_msg_entry entries[COMPLETIONS_PER_READ];
    ssize_t count = fi_cq_read(domain->completions, entries, COMPLETIONS_PER_READ);

    FAB_ASSERT_LOCKED(&transport->context);
    if (count < 0) {
        return FAB_UNLIKELY(count == -FI_EAVAIL) ? read_error(domain) : 0;
    }
    for (ssize_t i = 0; i < count; i++) {
        struct fab_post *post = entries[i].op_context;

        if (FAB_UNLIKELY(post == NULL)) {
            continue;
        }
        if (post->kind == FAB_POST_RECEIVE) {
            receive(transport, fab_domain_take_buffer(domain, post, entries[i].len));
        } else {
            return_post(post->poster, post, true);
        }
    }
    return (int) count;
}

FAB_OUT_OF_LINE void fab_drain_completions(struct fab_transport *transport,
                                           struct fab_domain *domain)
{
    for (int reads = 0; reads < READS_PER_DRAIN && fab_poll_completions(transport, domain) > 0;
         reads++) {
    }
}

/* Links */

static int poll_domain_events(struct fab_transport *transport, struct fab_domain *domain)
{
    const struct fab_link_kind *kind = fab_link_kind_of(domain);
    struct fab_link_event event;
    int count = 0;

    for (; kind->poll != NULL && count < EVENTS_PER_POLL && kind->poll(domain, &event); count++) {
        if (event.type == FAB_LINK_HUNG_UP) {
            /* Read the link's last packets before breaking it, as a goodbye may be among them. */
            fab_drain_completions(transport, domain);
            fab_link_break(event.link, -FI_ECONNRESET);
        } else {
            take_hello(transport, &event);
        }
    }
    return count;
}

FAB_COLD int fab_poll_link_events(struct fab_transport *transport)
{
    int count = 0;

    for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
        struct fab_domain *domain = transport->providers.domains[i];

        if (domain != NULL) {
            /* Over TCP, one read accepts a socket, and the next finds its request. */
            count += poll_domain_events(transport, domain);
            count += poll_domain_events(transport, domain);
        }
    }
    fab_links_repost_hellos(&transport->links);
    return count;
}

FAB_COLD void fab_reap_links(struct fab_transport *transport, bool force)
{
    FAB_LIST_EACH (entry, &transport->links.closed) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_stage);
        bool owns_endpoint = link->kind->close_endpoint != NULL;

        /*
         * Completions can refer to an endpoint's posts both before and after it is closed, so read
         * them all before the posts are returned.
         */
        if (owns_endpoint && link->endpoint != NULL) {
            fab_drain_completions(transport, link->domain);
            link->kind->close_endpoint(link);
            fab_drain_completions(transport, link->domain);
        }
        while ((owns_endpoint || force) && !fab_list_empty(&link->posts)) {
            return_post(link, FAB_CONTAINER(link->posts.next, struct fab_post, on_poster), false);
        }
        if (link->posted == 0) {
            fab_link_free(link);
        }
    }
}
