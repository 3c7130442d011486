/* SPDX-License-Identifier: BSD-3-Clause */
/* Starts, steps, audits and ends the simulated ranks. */
#include "test/unit/sim/world.h"

#include <stdlib.h>

#include "test/unit/sim/threads.h"
#include "test/unit/sim/workload.h"

#define SHORTEST_STRIDE (20 * FAB_MICROSECOND)
#define LONGEST_STRIDE (50 * FAB_MILLISECOND)
#define HANG_TIME (200 * FAB_SECOND)

enum {
    STEPS_MAX = 1000000
};

struct sim_world world;

static void receive(void *context, struct fab_peer *peer, uint8_t tag, void *data, size_t length)
{
    sim_check_message(context, fab_peer_name(peer).rank, tag, data, length);
}

static void peer_failed(void *context, struct fab_peer *peer)
{
    struct sim_rank *rank = context;
    unsigned index = fab_peer_name(peer).rank;

    fab_describe_failure(peer, &rank->failure);
    sim_trace("%s", rank->failure.chars);
    if (!world.losses_allowed) {
        sim_fail("%s", rank->failure.chars);
    }
    if (index < world.plan.rank_count && peer == rank->peers[index]) {
        SIM_REQUIRE(!rank->lost[index]);
        rank->lost[index] = true;
    }
    world.losses++;
}

static bool open_rank(struct sim_rank *rank)
{
    static const char *const names[SIM_HOSTS_MAX] = {"a", "b", "c", "d", "e", "f", "g", "h"};
    const struct sim_plan *plan = &world.plan;
    struct fab_settings settings;
    struct fab_process process = {.name = {.job = 1, .rank = rank->index},
                                  .host_name = names[rank->index / plan->ranks_per_host],
                                  .local_rank = rank->index % plan->ranks_per_host,
                                  .local_size = plan->ranks_per_host,
                                  .needs_shm = true,
                                  .verbosity = sim.tracing ? FAB_LOG_LINKS : 0,
                                  .context = rank,
                                  .receive = receive,
                                  .peer_failed = peer_failed};

    fab_settings_init(&settings);
    for (size_t i = 0; i < FAB_COUNT(plan->settings) && plan->settings[i][0] != NULL; i++) {
        SIM_REQUIRE(fab_settings_set(&settings, plan->settings[i][0], plan->settings[i][1],
                                     &rank->failure));
    }
    network.calling_host = rank->index / plan->ranks_per_host;
    if (fab_open(&settings, &process, &rank->transport, &rank->failure) != 0) {
        SIM_REQUIRE(rank->failure.length > 0);
        return false;
    }
    rank->activity = SIM_POLLING;
    return true;
}

static bool add_peers(struct sim_rank *rank)
{
    SIM_EACH_RANK (other) {
        size_t size;
        const void *record = fab_own_record(other->transport, &size);

        rank->peers[other->index] = fab_add_peer(
            rank->transport, other->transport->context.process.name, record, size, &rank->failure);
        if (rank->peers[other->index] == NULL) {
            SIM_REQUIRE(rank->failure.length > 0);
            return false;
        }
    }
    return true;
}

bool sim_open(struct sim_plan plan)
{
    bool opened = true;

    plan.rank_count = plan.rank_count > 0 ? plan.rank_count : 2;
    plan.ranks_per_host = fab_max(plan.ranks_per_host, 1);
    if (plan.provider == &sim_shm) {
        plan.provider = &sim_tcp;
        plan.ranks_per_host = plan.rank_count;
    }
    world = (struct sim_world){.plan = plan, .stride = SHORTEST_STRIDE};
    network = (struct sim_network){.provider = plan.provider,
                                   .nic_count = fab_max(plan.nic_count, 1),
                                   .offers_shm = plan.ranks_per_host > 1};
    sim_workload_reset();
    SIM_EACH_RANK (rank) {
        *rank = (struct sim_rank){.index = rank - world.ranks, .activity = SIM_ENDED};
        opened = opened && open_rank(rank);
    }
    SIM_EACH_RANK (rank) {
        opened = opened && add_peers(rank);
    }
    return opened;
}

void sim_end(struct sim_rank *rank)
{
    if (rank->activity != SIM_ENDED) {
        sim_trace("rank %u ends", rank->index);
        fab_close(rank->transport);
        rank->transport = NULL;
        rank->activity = SIM_ENDED;
    }
}

void sim_close(void)
{
    SIM_EACH_RANK (rank) {
        sim_end(rank);
    }
    sim_workload_free();
    sim_network_clear();
    SIM_REQUIRE(sim.memory == 0);
}

/* Returns whether anything happened. */
static bool step_rank(struct sim_rank *rank)
{
    if (rank->activity == SIM_FINALIZING && sim_continue_drain(rank)) {
        sim_end(rank);
    }
    if (rank->activity == SIM_COMPUTING
        || (rank->activity == SIM_POLLING && (world.stride > FAB_MILLISECOND || sim_chance(25)))) {
        sim_tick(rank);
    }
    return rank->activity == SIM_POLLING && fab_progress(rank->transport) > 0;
}

void sim_step(void)
{
    bool busy;

    sim.now += world.stride;
    busy = sim_network_run();
    SIM_EACH_RANK (rank) {
        busy |= step_rank(rank);
    }
    world.stride = busy ? SHORTEST_STRIDE : (fab_time) fab_min(3 * world.stride, LONGEST_STRIDE);
}

void sim_run_for(fab_time length)
{
    for (fab_time end = sim.now + length; sim.now < end;) {
        world.stride = (fab_time) fab_min(world.stride, end - sim.now);
        sim_step();
    }
}

void sim_run_until(const char *(*obstacle)(void) )
{
    fab_time deadline = sim.now + HANG_TIME;

    world.stride = SHORTEST_STRIDE;
    for (unsigned steps = 0; obstacle() != NULL; steps++) {
        if (sim.now > deadline || steps == STEPS_MAX) {
            sim_fail("hang: %s", obstacle());
        }
        sim_step();
    }
}

static const char *audit_peer(const struct fab_peer *peer)
{
    if (peer->channel.outbox.charged != 0 || peer->channel.outbox.stalled
        || peer->channel.outbox.out_of_credit) {
        return "credits have not come back";
    }
    if (peer->work == NULL) {
        return NULL;
    }
    if (peer->work->rma.unanswered_count != 0 || peer->work->rma.queued_replies != 0) {
        return "replies are outstanding";
    }
    if (!fab_queue_empty(&peer->channel.inbox.early)) {
        return "copies of packets are kept";
    }
    if (peer->work->rma.arrivals.wanted != 0) {
        return "pushes are outstanding";
    }
    if (peer->work->rma.pauses != 0 || !fab_list_empty(&peer->work->rma.chunks)) {
        return "transfers are outstanding";
    }
    if (peer->channel.wants_goodbye || peer->state == FAB_PEER_CLOSING) {
        return "a goodbye is unfinished";
    }
    return NULL;
}

static const char *audit_rank(const struct sim_rank *rank)
{
    const struct fab_transport *transport = rank->transport;
    const char *fault = NULL;

    for (size_t i = 0; fault == NULL && i < world.plan.rank_count; i++) {
        fault = audit_peer(rank->peers[i]);
    }
    FAB_LIST_EACH (entry, &transport->providers.pool.slabs) {
        const struct fab_slab *slab = FAB_CONTAINER(entry, struct fab_slab, on_pool);

        if (slab->taken > 0 && slab->class != FAB_CLASS_CONTROL) {
            fault = "packets have not come back";
        }
    }
    if (transport->channels.copied != 0) {
        fault = "copies of packets are kept";
    }
    for (size_t i = 0; fault == NULL && i < FAB_DOMAINS_MAX; i++) {
        const struct fab_domain *domain = transport->providers.domains[i];

        if (domain != NULL
            && (domain->posted != 0 || domain->posted_buffers != domain->buffer_count)) {
            fault = "posts or buffers have not come back";
        }
    }
    if (transport->providers.datagrams != NULL
        && transport->providers.datagrams->posted_buffers
               != transport->providers.datagrams->buffer_count) {
        fault = "buffers for datagrams have not come back";
    }
    if (fault == NULL && !fab_list_empty(&transport->links.closed)) {
        fault = "a closed link lingers";
    }
    return fault;
}

static const char *unsettled(void)
{
    const char *fault = sim_unfinished_work();

    SIM_EACH_RANK (rank) {
        if (fault == NULL && rank->activity == SIM_POLLING) {
            fault = audit_rank(rank);
        }
    }
    return fault != NULL || sim_network_is_empty() ? fault : "the network never falls quiet";
}

void sim_settle(void)
{
    sim_run_until(unsettled);
    sim_workload_audit();
}

void sim_start_finalizing(struct sim_rank *rank)
{
    if (rank->activity != SIM_ENDED) {
        sim_trace("rank %u finalizes", rank->index);
        rank->activity = SIM_FINALIZING;
    }
}

static const char *still_running(void)
{
    SIM_EACH_RANK (rank) {
        if (rank->activity != SIM_ENDED) {
            return "a rank does not finalize";
        }
    }
    return NULL;
}

void sim_finalize_all(void)
{
    SIM_EACH_RANK (rank) {
        sim_start_finalizing(rank);
    }
    sim_run_until(still_running);
}

uint64_t sim_count(const struct sim_rank *rank, enum fab_event event)
{
    struct fab_counters counters;

    fab_read_counters(rank->transport, &counters);
    return counters.events[event];
}

static uint64_t number_from_environment(const char *name, uint64_t usual)
{
    const char *value = getenv(name);

    return value != NULL ? strtoull(value, NULL, 10) : usual;
}

uint64_t sim_first_seed(void)
{
    return number_from_environment("SIM_SEED", 0);
}

uint64_t sim_seed_count(uint64_t usual)
{
    return number_from_environment("SIM_SEEDS", getenv("SIM_SEED") != NULL ? 1 : usual);
}
