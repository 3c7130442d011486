/* SPDX-License-Identifier: BSD-3-Clause */
/* Hands each completion to the owner of its post. */
#include "btl_fabric/engine/completions.h"

#include <stdlib.h>

#include "btl_fabric/peer/peer.h"

enum {
    COMPLETIONS_PER_READ = 64,
    READS_PER_DRAIN = 256
};

void fab_post_finish(struct fab_post *post, bool succeeded)
{
    struct fab_link *link = fab_link_detach(post);

    if (post->kind == FAB_POST_PACKET) {
        fab_packet_returned(FAB_CONTAINER(post, struct fab_packet, post), link);
    } else {
        fab_chunk_returned(FAB_CONTAINER(post, struct fab_chunk, post), link, succeeded);
    }
}

static struct fab_buffer *take_buffer(struct fab_domain *domain, struct fab_post *post)
{
    domain->posted_buffers--;
    domain->transport->hearing[domain->index].receives++;
    return FAB_CONTAINER(post, struct fab_buffer, post);
}

static void fail_post(struct fab_post *post, int error)
{
    struct fab_link *link = post->link;

    if (post->kind == FAB_POST_CHUNK && link->state == FAB_LINK_UP) {
        fab_probe_chunk(link->peer, FAB_CONTAINER(post, struct fab_chunk, post));
    } else if (error == -FI_EFAULT && link->state == FAB_LINK_UP) {
        fab_peer_fail(link->peer, FAB_CAUSE_LOCAL_ADDRESS, 0);
    }
    /* A connected link's posts come back when its endpoint has closed. */
    if (link->domain->connected) {
        fab_link_break(link, error);
        return;
    }
    if (link->state != FAB_LINK_UP || link->peer->outbox.closed) {
        fab_link_break(link, error);
    } else {
        fab_peer_fail(link->peer, FAB_CAUSE_PROVIDER, error);
    }
    fab_post_finish(post, false);
}

FAB_COLD static int read_error(struct fab_domain *domain)
{
    struct fi_cq_err_entry entry = {0};
    struct fab_post *post;
    int error;

    if (fi_cq_readerr(domain->completions, &entry, 0) != 1) {
        return 0;
    }
    post = entry.op_context;
    error = entry.err != 0 ? -abs(entry.err) : -FI_EIO;
    /* shm does not say which copy failed, but the post itself has found that out. */
    if (post == NULL) {
        return 1;
    }
    if (post->kind == FAB_POST_BUFFER) {
        fab_buffer_release(take_buffer(domain, post));
    } else if (post->link != NULL) {
        fail_post(post, error);
    }
    return 1;
}

int fab_poll_completions(struct fab_domain *domain)
{
    struct fi_cq_msg_entry entries[COMPLETIONS_PER_READ];
    ssize_t count = fi_cq_read(domain->completions, entries, COMPLETIONS_PER_READ);

    if (count < 0) {
        return FAB_UNLIKELY(count == -FI_EAVAIL) ? read_error(domain) : 0;
    }
    for (ssize_t i = 0; i < count; i++) {
        struct fab_post *post = entries[i].op_context;

        if (FAB_UNLIKELY(post == NULL)) {
            continue;
        }
        if (post->kind == FAB_POST_BUFFER) {
            fab_receive(take_buffer(domain, post), entries[i].len);
        } else {
            fab_post_finish(post, true);
        }
    }
    return (int) count;
}

void fab_drain_completions(struct fab_domain *domain)
{
    for (int reads = 0; reads < READS_PER_DRAIN && fab_poll_completions(domain) > 0; reads++) {
    }
}
