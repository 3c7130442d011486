/* SPDX-License-Identifier: BSD-3-Clause */
/* A minimal stand-in for the peer layer and the engine, for two simulated processes. */
#include "test/unit/sim/pair.h"

#include <stdlib.h>

enum {
    LINK_OBJECT_SIZE = sizeof(struct fab_link) + 256 /* with room for the layers above */
};

struct sim_pair pair;

#define EACH_SIDE(side) \
    for (struct sim_side * (side) = pair.sides; (side) < pair.sides + 2; (side)++)

void sim_pair_open(uint64_t seed, const struct sim_provider *provider, size_t object_size)
{
    struct fab_text error;

    sim_system_reset(seed);
    network = (struct sim_network){.provider = provider, .nic_count = 1};
    pair = (struct sim_pair){0};
    EACH_SIDE (side) {
        network.calling_host = (unsigned) (side - pair.sides);
        side->context.process = (struct fab_process){
            .name.rank = network.calling_host, .host_name = "host", .local_size = 1};
        side->context.crowding = 1;
        side->providers.context = &side->context;
        fab_settings_init(&side->context.settings);
        fab_mutex_lock(&side->context.lock);
        SIM_REQUIRE(fab_random_refill(&side->context.random));
        SIM_REQUIRE(fab_providers_open(&side->providers, object_size, &error) == 0);
        fab_links_init(&side->links, &side->providers, LINK_OBJECT_SIZE);
    }
}

static struct fab_link *create(struct sim_side *side, enum fab_link_state state,
                               enum fab_verdict verdict)
{
    struct fab_link *link =
        fab_link_create(&side->links, side->providers.rails, side->bundle, state, FAB_LINK_MAIN);

    link->hello = (struct fab_wire_hello){
        .verdict = verdict, .link_slot = link->local.slot, .link_epoch = link->local.epoch};
    link->local_secret = link->remote_secret = 1;
    link->remote_domain = link->domain->index;
    return link;
}

void sim_pair_connect(void)
{
    const struct fab_rail *listener = pair.sides[1].providers.rails;
    struct fab_link *link = create(&pair.sides[0], FAB_LINK_CONNECTING, FAB_REQUEST);

    SIM_REQUIRE(link->kind->connect(link, listener->address, listener->address_length) == 0);
}

static void take_event(struct sim_side *side, const struct fab_link_event *event)
{
    struct fab_wire_link remote = {.slot = event->hello.link_slot,
                                   .epoch = event->hello.link_epoch};
    struct fab_link *link = event->link;

    if (event->type == FAB_LINK_REQUESTED && pair.rejects) {
        event->kind->reject(&side->links, event, &(struct fab_wire_hello){.verdict = FAB_BUSY});
    } else if (event->type == FAB_LINK_REQUESTED) {
        link = create(side, FAB_LINK_ACCEPTING, FAB_ACCEPTED);
        link->remote = remote;
        link->kind->accept(link, event);
    } else if (event->type == FAB_LINK_ANSWERED && event->hello.verdict == FAB_ACCEPTED) {
        link->remote = remote;
        fab_link_establish(link);
    } else if (event->type != FAB_LINK_NOTHING) {
        fab_link_break(link, event->type == FAB_LINK_ANSWERED ? -FI_EBUSY : -FI_ECONNRESET);
    }
}

static void return_post(struct fab_post *post, bool succeeded)
{
    struct fab_link *link = post->poster;

    fab_link_detach(link, post);
    if (post->kind != FAB_POST_CONTROL) {
        pair.on_post(link, post, succeeded);
    }
}

static void take_packet(struct sim_side *side, struct fab_buffer *packet)
{
    struct fab_link *link = fab_link_of_packet(&side->links, packet);
    struct fab_link_event event;

    if (link != NULL) {
        pair.on_packet(link, packet);
        return;
    }
    if (fab_link_read_hello(&side->links, packet, &event)) {
        take_event(side, &event);
    }
    fab_buffer_release(packet);
}

static void read_completions(struct sim_side *side)
{
    struct fab_domain *domain = side->providers.rails[0].domain;
    struct fi_cq_err_entry error = {0};
    struct fi_cq_msg_entry entry;

    for (ssize_t count; (count = fi_cq_read(domain->completions, &entry, 1)) != -FI_EAGAIN;) {
        struct fab_post *post = entry.op_context;

        if (count != 1) {
            SIM_REQUIRE(fi_cq_readerr(domain->completions, &error, 0) == 1);
            post = error.op_context;
            fab_link_break(post->poster, -abs(error.err));
            return_post(post, false);
        } else if (post->kind == FAB_POST_RECEIVE) {
            take_packet(side, fab_domain_take_buffer(domain, post, entry.len));
        } else {
            return_post(post, true);
        }
    }
}

static void reap(struct sim_side *side)
{
    FAB_LIST_EACH (entry, &side->links.closed) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_stage);

        if (link->kind->close_endpoint != NULL) {
            link->kind->close_endpoint(link);
            read_completions(side);
        }
        if (link->posted == 0) {
            fab_link_free(link);
        }
    }
}

static void step(struct sim_side *side)
{
    struct fab_domain *domain = side->providers.rails[0].domain;
    const struct fab_link_kind *kind = fab_link_kind_of(domain);
    struct fab_link_event event;

    fab_domain_post_idle_buffers(domain);
    read_completions(side);
    while (kind->poll != NULL && kind->poll(domain, &event)) {
        take_event(side, &event);
    }
    fab_links_repost_hellos(&side->links);
    for (struct fab_link *link; (link = fab_links_next_change(&side->links)) != NULL;) {
        if (link->error != 0) {
            side->lost_with = link->error;
            fab_link_close(link);
        } else {
            side->bundle->primary = link;
        }
    }
    reap(side);
    if (pair.on_step != NULL) {
        pair.on_step(side);
    }
}

void sim_pair_run(unsigned steps)
{
    while (steps-- > 0) {
        sim.now += 100 * FAB_MICROSECOND;
        (void) sim_network_run();
        EACH_SIDE (side) {
            step(side);
        }
    }
}

void sim_pair_disconnect(void)
{
    EACH_SIDE (side) {
        fab_links_close_all(&side->links);
        reap(side);
    }
    sim_pair_run(100);
}

void sim_pair_close(void)
{
    EACH_SIDE (side) {
        fab_links_destroy(&side->links);
        fab_providers_close(&side->providers);
        fab_providers_free(&side->providers);
    }
    sim_network_clear();
    SIM_REQUIRE(sim.memory == 0);
}
