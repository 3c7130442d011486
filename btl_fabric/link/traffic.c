/* SPDX-License-Identifier: BSD-3-Clause */
/* Hands packets to the provider, and finds the link that a received packet belongs to. */
#include <string.h>

#include "btl_fabric/link/link.h"

FAB_COLD static void note_refusal(struct fab_link *link, int status)
{
    if (status == -FI_EAGAIN || status == -FI_ENOMEM) {
        fab_count_event(link->domain->context, FAB_POST_RETRIES);
        link->last_post_error = status;
    } else {
        fab_link_break(link, status);
    }
}

bool fab_link_note_post(struct fab_link *link, struct fab_post *post, ssize_t status)
{
    FAB_ASSERT_LOCKED(link->domain->context);
    if (FAB_UNLIKELY(status != 0)) {
        note_refusal(link, (int) status);
        return false;
    }
    if (post != NULL) {
        fab_link_attach(link, post);
    }
    if (FAB_UNLIKELY(link->socket.report.has_lost) && link->role != FAB_LINK_STREAM) {
        fab_list_ensure(&link->all->exposed, &link->on_stage);
    }
    return true;
}

static bool note_send(struct fab_link *link, struct fab_post *post, ssize_t status)
{
    if (!fab_link_note_post(link, post, status)) {
        return false;
    }
    link->sent = true;
    link->domain->empty_polls = 0;
    return true;
}

static bool inject(struct fab_link *link, const void *bytes, size_t length)
{
    return note_send(link, NULL, fi_inject(link->endpoint, bytes, length, link->destination));
}

static bool post_send(struct fab_link *link, struct fab_send_buffer *buffer)
{
    return note_send(link, &buffer->post,
                     fab_link_has_room(link)
                         ? fi_send(link->endpoint, buffer->bytes, buffer->length,
                                   buffer->slab->descriptors[link->domain->index],
                                   link->destination, &buffer->post)
                         : -FI_EAGAIN);
}

bool fab_link_send(struct fab_link *link, struct fab_send_buffer *buffer)
{
    FAB_ASSERT(fab_link_is_usable(link) && buffer->length <= link->domain->packet_limit);
    return buffer->length <= link->domain->inject_limit
               ? inject(link, buffer->bytes, buffer->length)
               : post_send(link, buffer);
}

/*
 * Only one control packet is posted at a time, so that they do not pile up when the peer is not
 * reading.
 */
FAB_OUT_OF_LINE static bool post_control(struct fab_link *link, const void *bytes, size_t length)
{
    struct fab_send_buffer *buffer = link->control;

    FAB_ASSERT(length <= buffer->capacity);
    if (buffer->post.poster != NULL) {
        return note_send(link, NULL, -FI_EAGAIN);
    }
    memcpy(buffer->bytes, bytes, length);
    buffer->length = (uint32_t) length;
    return post_send(link, buffer);
}

bool fab_link_send_control(struct fab_link *link, const void *bytes, size_t length,
                           bool must_complete)
{
    return !must_complete && length <= link->domain->inject_limit
               ? inject(link, bytes, length)
               : post_control(link, bytes, length);
}

struct fab_link *fab_link_of_packet(const struct fab_links *links, const struct fab_buffer *packet)
{
    const struct fab_wire_packet *header = (const void *) packet->bytes;
    struct fab_link *link;

    if (FAB_UNLIKELY(packet->length < sizeof(*header) || header->version != FAB_WIRE_VERSION
                     || (header->flags & FAB_PACKET_HELLO) != 0)) {
        return NULL;
    }
    link = fab_link_find(links, header->link_slot, header->link_epoch);
    if (link == NULL || link->bundle == NULL || link->local_secret != header->secret) {
        return NULL;
    }
    if (packet->domain == links->providers->datagrams) {
        return link->socket.found && link->rail == links->datagrams.rail ? link : NULL;
    }
    return link->domain == packet->domain ? link : NULL;
}

bool fab_link_read_hello(struct fab_links *links, struct fab_buffer *packet,
                         struct fab_link_event *event)
{
    const struct fab_link_kind *kind =
        fab_domain_has_datagrams(packet->domain) ? NULL : fab_link_kind_of(packet->domain);
    const struct fab_wire_packet *header = (const void *) packet->bytes;

    if (kind == NULL || kind->read_hello == NULL || packet->length < sizeof(*header)
        || header->version != FAB_WIRE_VERSION || (header->flags & FAB_PACKET_HELLO) == 0) {
        return false;
    }
    kind->read_hello(links, packet, event);
    return true;
}
