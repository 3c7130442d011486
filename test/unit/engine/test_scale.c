/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One rank, the hub, with thousands of peers that are whole transports. Cost is counted in calls to
 * the provider, the allocator and the clock. SIM_PEERS in the environment sets the larger size.
 */
#include <stdio.h>

#include "test/unit/sim/cases.h"
#include "test/unit/sim/threads.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define PEERS 300
#else
#define PEERS 2000
#endif

enum {
    MESSAGE_SIZE = 3000,
    FLOOD = 2000,
    STEPS_MAX = 2000
};

struct spoke {
    struct sim_rank rank;
    struct fab_peer *at_hub;
    struct fab_peer *hub;
    struct fab_op out;
    struct fab_op back;
};

struct cost {
    unsigned steps;
    uint64_t calls;
    size_t memory;
};

static struct sim_rank hub;
static struct spoke *spokes;
static unsigned spoke_count;
static unsigned answers;
static uint8_t payload[MESSAGE_SIZE];
static struct cost spent; /* by the hub */

static void expect_success(struct fab_op *op, int status)
{
    (void) op;
    assert_int_equal(status, 0);
}

static void send_payload(struct fab_peer *peer, struct fab_op *op)
{
    *op = (struct fab_op){.complete = expect_success,
                          .message = {.header = payload, .header_length = sizeof(payload)}};
    assert_true(fab_submit(peer, op) >= 0);
}

static void receive(void *context, struct fab_peer *peer, uint8_t tag, void *data, size_t length)
{
    (void) tag;
    assert_int_equal(length, sizeof(payload));
    assert_memory_equal(data, payload, length);
    if (context == NULL) {
        answers++;
    } else {
        send_payload(peer, &((struct spoke *) context)->back);
    }
}

static void peer_failed(void *context, struct fab_peer *peer)
{
    (void) context;
    fail_msg("rank %u is lost", fab_peer_name(peer).rank);
}

static void open_rank(struct sim_rank *rank, unsigned index, struct spoke *spoke)
{
    struct fab_process process = {.name.rank = index,
                                  .host_name = "host",
                                  .local_size = 1,
                                  .context = spoke,
                                  .receive = receive,
                                  .peer_failed = peer_failed};
    struct fab_settings settings;

    fab_settings_init(&settings);
    network.calling_host = spoke != NULL;
    assert_int_equal(fab_open(&settings, &process, &rank->transport, &rank->failure), 0);
}

static struct fab_peer *add(struct sim_rank *rank, const struct sim_rank *other)
{
    size_t size;
    const void *record = fab_own_record(other->transport, &size);

    return fab_add_peer(rank->transport, other->transport->context.process.name, record, size,
                        &rank->failure);
}

#define AS_HUB(work)                         \
    do {                                     \
        uint64_t calls = sim.calls;          \
        size_t memory = sim.memory;          \
        work;                                \
        spent.calls += sim.calls - calls;    \
        spent.memory += sim.memory - memory; \
    } while (0)

static void start_star(uint64_t seed, unsigned count)
{
    sim_system_reset(seed);
    network = (struct sim_network){.provider = &sim_tcp, .nic_count = 1};
    for (size_t i = 0; i < sizeof(payload); i++) {
        payload[i] = (uint8_t) sim_below(256);
    }
    spoke_count = count;
    spokes = sim_allocate(count * sizeof(*spokes));
    open_rank(&hub, 0, NULL);
    spent = (struct cost){0};
    for (struct spoke *spoke = spokes; spoke < spokes + count; spoke++) {
        open_rank(&spoke->rank, (unsigned) (spoke - spokes) + 1, spoke);
        spoke->hub = add(&spoke->rank, &hub);
        AS_HUB(spoke->at_hub = add(&hub, &spoke->rank));
    }
}

static void step(void)
{
    sim.now += 100 * FAB_MICROSECOND;
    (void) sim_network_run();
    AS_HUB(sim_tick(&hub); fab_progress(hub.transport));
    for (struct spoke *spoke = spokes; spoke < spokes + spoke_count; spoke++) {
        if (spoke->rank.activity == SIM_POLLING) {
            FAB_POKE(spoke->rank.transport->in_use, true);
            FAB_POKE(spoke->rank.transport->tick_state.housekeeping_due, true);
            fab_progress(spoke->rank.transport);
        }
    }
}

/*
 * The hub sends to every peer that is polling, and waits for their answers. Returns the number of
 * steps that this took.
 */
static unsigned ask_all(void)
{
    unsigned asked = 0;
    unsigned steps = 0;

    answers = 0;
    for (struct spoke *spoke = spokes; spoke < spokes + spoke_count; spoke++) {
        if (spoke->rank.activity == SIM_POLLING) {
            AS_HUB(send_payload(spoke->at_hub, &spoke->out));
            asked++;
        }
    }
    for (; answers < asked; steps++) {
        assert_true(steps < STEPS_MAX);
        step();
    }
    return steps;
}

static void close_star(void)
{
    fab_close(hub.transport);
    for (unsigned i = 0; i < spoke_count; i++) {
        fab_close(spokes[i].rank.transport);
    }
    sim_free(spokes);
    sim_network_clear();
    assert_int_equal(sim.memory, 0);
}

static unsigned peer_count(void)
{
    const char *value = getenv("SIM_PEERS");

    return value != NULL ? (unsigned) strtoul(value, NULL, 10) : PEERS;
}

TEST(one_stalled_peer_among_thousands_delays_no_other)
{
    static struct fab_op flood[FLOOD];

    EACH_SEED (seed, 1) {
        struct spoke *stalled;
        unsigned usual;

        start_star(seed, peer_count());
        (void) ask_all();
        usual = ask_all();
        stalled = &spokes[sim_below(spoke_count)];
        stalled->rank.activity = SIM_STOPPED;
        for (size_t i = 0; i < FLOOD; i++) {
            send_payload(stalled->at_hub, &flood[i]);
        }
        for (int i = 0; i < 20; i++) {
            step();
        }
        assert_true(fab_channel_has_backlog(&stalled->at_hub->channel));
        assert_in_range(ask_all(), 1, usual);
        close_star();
    }
}

static struct cost cost_of_first_contact(unsigned count)
{
    size_t idle_memory;

    start_star(0, count);
    idle_memory = spent.memory;
    spent.steps = ask_all();
    print_message("%u peers: %zu bytes each while idle; first contact takes %u steps, and %llu "
                  "calls and %zu bytes for each\n",
                  count, idle_memory / count, spent.steps, (unsigned long long) spent.calls / count,
                  spent.memory / count);
    close_star();
    return spent;
}

TEST(a_rank_with_many_links_runs_its_timers_less_often)
{
    for (int has_many = 0; has_many < 2; has_many++) {
        unsigned runs = 0;

        start_star(0, has_many ? 200 : 10);
        (void) ask_all();
        for (int i = 0; i < 100; i++) {
            sim.now += 10 * FAB_MILLISECOND;
            fab_time before = hub.transport->peers.timers_ran_at;

            sim_tick(&hub);
            runs += hub.transport->peers.timers_ran_at != before;
        }
        assert_in_range(runs, has_many ? 1 : 9, has_many ? 3 : 11);
        close_star();
    }
}

TEST(ten_times_the_peers_cost_at_most_ten_times_as_much)
{
    struct cost few = cost_of_first_contact(peer_count() / 10);
    struct cost many = cost_of_first_contact(peer_count());

    assert_in_range(many.steps, 1, 10 * few.steps);
    assert_in_range(many.calls, 1, 11 * few.calls);
    assert_in_range(many.memory, 1, 11 * few.memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_stalled_peer_among_thousands_delays_no_other),
        cmocka_unit_test(a_rank_with_many_links_runs_its_timers_less_often),
        cmocka_unit_test(ten_times_the_peers_cost_at_most_ten_times_as_much),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
