/* SPDX-License-Identifier: BSD-3-Clause */
/* Strangers, bad packets, and accesses to memory that is not open to them. */
#include "test/unit/sim/cases.h"
#include "test/unit/sim/forge.h"

enum {
    ALL_ACCESS = FAB_ACCESS_REMOTE_READ | FAB_ACCESS_REMOTE_WRITE | FAB_ACCESS_REMOTE_ATOMIC,
    PENDING = 1,
};

static void assert_undisturbed(void)
{
    sim_send(0, 1, 100, 0);
    sim_send(1, 0, 100, 0);
    sim_settle();
    assert_int_equal(sim_count(&world.ranks[1], FAB_LINKS_LOST), 0);
    assert_int_equal(sim_count(&world.ranks[1], FAB_LINKS_ACCEPTED), 1);
    assert_int_equal(world.ranks[1].transport->peers.directory.count, 2);
    sim_close();
}

/* On a connectionless link, a stranger gets no answer at all. */
static void assert_turned_away(const struct fab_wire_hello *call, size_t length)
{
    assert_int_equal(sim_forge_request(1, call, length),
                     network.provider->connected ? FAB_WRONG_PROCESS : FAB_REQUEST);
}

TEST(a_caller_needs_every_bit_of_the_token)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    for (unsigned bit = 0; bit < 8 * FAB_TOKEN_SIZE; bit++) {
        struct fab_wire_hello call = sim_honest_request(0, 1);

        call.token[bit / 8] ^= 1 << bit % 8;
        call.from.job += bit % 2;
        assert_turned_away(&call, sizeof(call));
    }
    assert_int_equal(sim_count(&world.ranks[1], FAB_CALLERS_REFUSED), 8 * FAB_TOKEN_SIZE);
    assert_undisturbed();
}

TEST(a_caller_with_the_token_is_let_in)
{
    struct fab_wire_hello call;

    start(0, (struct sim_plan){.provider = PROVIDER});
    call = sim_honest_request(0, 1);
    assert_int_equal(sim_forge_request(1, &call, sizeof(call)), FAB_ACCEPTED);
    sim_close();
}

TEST(a_short_or_misdirected_call_is_refused)
{
    struct fab_wire_hello call;

    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    call = sim_honest_request(0, 1);
    for (size_t length = 0; length < offsetof(struct fab_wire_hello, token); length++) {
        assert_turned_away(&call, length);
    }
    call.to.rank++;
    assert_turned_away(&call, sizeof(call));
    call = sim_honest_request(1, 1);
    assert_turned_away(&call, sizeof(call));
    call = sim_honest_request(0, 1);
    call.domain = FAB_DOMAINS_MAX;
    assert_turned_away(&call, sizeof(call));
    assert_undisturbed();
}

TEST(another_version_is_told_so)
{
    struct fab_wire_hello call;

    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    call = sim_honest_request(0, 1);
    call.version++;
    assert_int_equal(sim_forge_request(1, &call, sizeof(call)), FAB_WRONG_VERSION);
    assert_undisturbed();
}

/* Packets */

struct packet {
    struct fab_wire_packet header;
    struct fab_wire_frame frame;
};

static struct packet empty_message(void)
{
    return (struct packet){.header =
                               sim_honest_header(0, 1, FAB_PACKET_DATA | FAB_PACKET_MESSAGES)};
}

TEST(a_packet_for_no_link_is_dropped)
{
    struct packet packets[3];

    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    packets[0] = packets[1] = packets[2] = empty_message();
    packets[0].header.version++;
    packets[1].header.link_epoch++;
    packets[2].header.link_slot = UINT32_MAX;
    for (size_t i = 0; i < FAB_COUNT(packets); i++) {
        sim_forge_packet(1, &packets[i], sizeof(packets[i]));
    }
    packets[0] = empty_message();
    sim_forge_packet(1, &packets[0], sizeof(packets[0].header) - 1);
    assert_undisturbed();
}

TEST(a_packet_needs_every_bit_of_its_sessions_secret)
{
    start_linked(0, (struct sim_plan){.provider = PROVIDER});
    for (unsigned bit = 0; bit < 64; bit++) {
        struct packet packet = empty_message();

        packet.header.secret ^= UINT64_C(1) << bit;
        sim_forge_packet(1, &packet, sizeof(packet));
        sim_step();
    }
    assert_undisturbed();
}

/* A late packet may name a slot and an epoch that have since been given to another link. */
TEST(no_other_peer_or_session_has_the_same_secret)
{
    struct packet late[2];

    start_linked(0, (struct sim_plan){.provider = PROVIDER, .rank_count = 3});
    sim_send(2, 1, 1, 0);
    sim_settle();
    late[0].header = sim_honest_header(2, 1, 0);
    late[1].header = sim_honest_header(0, 1, 0);
    fab_remove_peer(world.ranks[0].peers[1]);
    sim_settle();
    sim_send(0, 1, 1, 0);
    sim_settle();
    for (size_t i = 0; i < FAB_COUNT(late); i++) {
        struct packet packet = empty_message();

        packet.header.secret = late[i].header.secret;
        sim_forge_packet(1, &packet, sizeof(packet));
    }
    sim_settle();
    assert_int_equal(workload.received, 3);
    sim_close();
}

TEST(a_malformed_packet_fails_its_sender)
{
    for (int flaw = 0; flaw < 5; flaw++) {
        struct packet packet;

        start_linked(0, (struct sim_plan){.provider = PROVIDER});
        packet = empty_message();
        packet.header.ack += flaw == 0;
        packet.header.sequence += flaw == 1 ? 1000000 : 0;
        packet.frame.length += flaw == 2;
        if (flaw >= 3) {
            packet.header.flags = FAB_PACKET_DATA | FAB_PACKET_REQUESTS;
            packet.frame.type = flaw == 3 ? FAB_FRAME_FIRST_OF_CLIENT : FAB_FRAME_REPLY;
        }
        world.losses_allowed = true;
        sim_forge_packet(1, &packet, sizeof(packet));
        sim_run_for(FAB_MILLISECOND);
        assert_contains(world.ranks[1].failure.chars, "it sent a malformed packet");
        sim_close();
    }
}

TEST(a_frame_of_the_wrong_length_is_malformed)
{
    static const struct {
        enum fab_frame_type type;
        uint32_t length;
    } frames[] = {
        {FAB_FRAME_FRAGMENT, sizeof(struct fab_wire_fragment)},
        {FAB_FRAME_PUT, sizeof(struct fab_wire_target) - 1},
        {FAB_FRAME_GET, sizeof(struct fab_wire_get) - 1},
        {FAB_FRAME_GET, sizeof(struct fab_wire_get) + 1},
        {FAB_FRAME_CHECK_MEMORY, sizeof(struct fab_wire_get) - 1},
        {FAB_FRAME_ATOMIC, sizeof(struct fab_wire_atomic) - 1},
        {FAB_FRAME_RETIRE, sizeof(struct fab_wire_link) + 1},
        {FAB_FRAME_GOODBYE, 1},
    };

    for (size_t i = 0; i < FAB_COUNT(frames); i++) {
        struct packet packet[3] = {0};

        start_linked(0, (struct sim_plan){.provider = PROVIDER});
        packet->header = sim_honest_header(0, 1, FAB_PACKET_DATA | FAB_PACKET_REQUESTS);
        packet->frame = (struct fab_wire_frame){.length = frames[i].length, .type = frames[i].type};
        world.losses_allowed = true;
        sim_forge_packet(1, packet, sizeof(*packet) + frames[i].length);
        sim_run_for(FAB_MILLISECOND);
        assert_contains(world.ranks[1].failure.chars, "it sent a malformed packet");
        sim_close();
    }
}

/* Memory */

static uint64_t words[4096];
static uint64_t fetched[FAB_COUNT(words)];
static struct fab_region region;
static int outcome;

static void note_outcome(struct fab_op *op, int status)
{
    (void) op;
    outcome = status;
}

static const char *no_outcome(void)
{
    return outcome == PENDING ? "the access does not complete" : NULL;
}

/* Registers all of `words` but the first and the last, and returns an access to them for rank 0. */
static struct fab_op access_to(unsigned owner, enum fab_op_kind kind, unsigned rights)
{
    memset(words, 0, sizeof(words));
    memset(fetched, 1, sizeof(fetched));
    assert_int_equal(fab_register(world.ranks[owner].transport, NULL, &words[1],
                                  sizeof(words) - 2 * sizeof(words[0]), rights, &region),
                     0);
    return (struct fab_op){.kind = kind,
                           .complete = note_outcome,
                           .access = {.local = fetched,
                                      .address = (uintptr_t) &words[1],
                                      .length = sizeof(words[0]),
                                      .handle = region.handle,
                                      .operand = 1}};
}

static int carry_out(unsigned owner, struct fab_op *op)
{
    int status = fab_submit(world.ranks[0].peers[owner], op);

    outcome = status == FAB_PENDING ? PENDING : status;
    sim_run_until(no_outcome);
    return outcome;
}

enum flaw {
    WRONG_SECRET,
    WRONG_REGION,
    DEREGISTERED,
    NO_RIGHT,
    BEFORE_THE_START,
    PAST_THE_END,
    WRAPPING,
    MISALIGNED, /* last, as it is a flaw only in an atomic */
    FLAW_COUNT,
};

static void spoil(struct fab_access *access, enum flaw flaw)
{
    access->handle.secret ^= flaw == WRONG_SECRET;
    access->handle.region += flaw == WRONG_REGION;
    if (flaw == BEFORE_THE_START) {
        access->address -= access->length;
    } else if (flaw == PAST_THE_END) {
        access->address += access->handle.length;
    } else if (flaw == WRAPPING) {
        access->address = -(uint64_t) access->length;
    } else if (flaw == MISALIGNED) {
        access->address += access->length / 2;
    }
    /* Make the origin's own check pass, because the target's check is the one under test. */
    access->handle.base = access->address;
}

static void assert_memory_untouched(void)
{
    for (size_t i = 0; i < FAB_COUNT(words); i++) {
        assert_true(words[i] == 0 && fetched[i] == 0x0101010101010101U);
    }
}

static void try_flaw(unsigned owner, enum fab_op_kind kind, enum flaw flaw)
{
    static const unsigned rights[] = {[FAB_OP_PUT] = FAB_ACCESS_REMOTE_WRITE,
                                      [FAB_OP_GET] = FAB_ACCESS_REMOTE_READ,
                                      [FAB_OP_ATOMIC] = FAB_ACCESS_REMOTE_ATOMIC};
    struct fab_op op = access_to(owner, kind, ALL_ACCESS & ~(flaw == NO_RIGHT ? rights[kind] : 0));

    spoil(&op.access, flaw);
    if (flaw == DEREGISTERED) {
        fab_deregister(world.ranks[owner].transport, &region);
    }
    world.losses_allowed = true;
    assert_true(carry_out(owner, &op) < 0);
    assert_memory_untouched();
    if (owner != 0) {
        assert_contains(world.ranks[owner].failure.chars, "memory that is not open to it");
    }
}

TEST(a_flawed_access_fails_and_touches_nothing)
{
    for (unsigned owner = 0; owner < 2; owner++) {
        for (enum fab_op_kind kind = FAB_OP_PUT; kind <= FAB_OP_ATOMIC; kind++) {
            for (enum flaw flaw = 0; flaw < (kind == FAB_OP_ATOMIC ? FLAW_COUNT : MISALIGNED);
                 flaw++) {
                start(0,
                      (struct sim_plan){.provider = PROVIDER, .settings = {{"peer_timeout", "1"}}});
                try_flaw(owner, kind, flaw);
                sim_close();
            }
        }
    }
}

static void answer(struct sim_rank *rank)
{
    workload.on_message = NULL;
    sim_send(rank->index, 0, 8, 0);
}

/* The target also answers a message, and the answer's packet must not acknowledge the put. */
TEST(a_refused_put_is_never_acknowledged)
{
    struct fab_op op;

    start_linked(0, (struct sim_plan){.provider = PROVIDER, .settings = {{"peer_timeout", "1"}}});
    op = access_to(1, FAB_OP_PUT, FAB_ACCESS_REMOTE_READ);
    workload.on_message = answer;
    world.losses_allowed = true;
    sim_send(0, 1, 8, 0);
    assert_true(carry_out(1, &op) < 0);
    sim_close();
}

TEST(a_large_put_without_the_key_or_the_right_fails)
{
    for (int read_only = 0; read_only < 2; read_only++) {
        struct fab_op op;

        start(0, (struct sim_plan){.provider = PROVIDER, .settings = {{"peer_timeout", "1"}}});
        op = access_to(1, FAB_OP_PUT, read_only ? FAB_ACCESS_REMOTE_READ : ALL_ACCESS);
        op.access.length = op.access.handle.length;
        for (size_t i = 0; i < FAB_DOMAINS_MAX; i++) {
            op.access.handle.keys[i] += !read_only;
        }
        world.losses_allowed = true;
        assert_true(carry_out(1, &op) < 0);
        assert_true(network.refused_accesses > 0);
        assert_memory_untouched();
        sim_close();
    }
}

TEST(each_atomic_gives_its_result_at_both_widths)
{
    static const struct {
        enum fab_atomic atomic;
        uint32_t old, operand, compare, result;
    } cases[] = {
        {FAB_ATOMIC_ADD, 12, 10, 0, 22},          {FAB_ATOMIC_AND, 12, 10, 0, 8},
        {FAB_ATOMIC_OR, 12, 10, 0, 14},           {FAB_ATOMIC_XOR, 12, 10, 0, 6},
        {FAB_ATOMIC_LOGICAL_AND, 4, 2, 0, 1},     {FAB_ATOMIC_LOGICAL_AND, 4, 0, 0, 0},
        {FAB_ATOMIC_LOGICAL_OR, 0, 2, 0, 1},      {FAB_ATOMIC_LOGICAL_XOR, 4, 2, 0, 0},
        {FAB_ATOMIC_SWAP, 12, 10, 0, 10},         {FAB_ATOMIC_COMPARE_SWAP, 12, 10, 12, 10},
        {FAB_ATOMIC_COMPARE_SWAP, 12, 10, 3, 12},
    };
    struct fab_op op;

    start(0, (struct sim_plan){.provider = PROVIDER});
    op = access_to(1, FAB_OP_ATOMIC, ALL_ACCESS);
    for (size_t i = 0; i < 2 * FAB_COUNT(cases); i++) {
        bool narrow = i % 2 == 1;
        /* A narrow atomic must ignore the upper halves, and leave them alone. */
        uint64_t upper = narrow ? 0xabcdef0100000000U : 0;

        words[1] = upper | cases[i / 2].old;
        fetched[0] = upper;
        op.access.length = narrow ? sizeof(uint32_t) : sizeof(uint64_t);
        op.access.atomic = cases[i / 2].atomic;
        op.access.operand = upper | cases[i / 2].operand;
        op.access.compare = upper | cases[i / 2].compare;
        assert_int_equal(carry_out(1, &op), 0);
        assert_int_equal(fetched[0], upper | cases[i / 2].old);
        assert_int_equal(words[1], upper | cases[i / 2].result);
    }
    sim_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_NETWORKS(a_caller_needs_every_bit_of_the_token),
        ON_NETWORKS(a_caller_with_the_token_is_let_in),
        ON_NETWORKS(a_short_or_misdirected_call_is_refused),
        ON_NETWORKS(another_version_is_told_so),
        ON_ALL(a_packet_for_no_link_is_dropped),
        ON_ALL(a_packet_needs_every_bit_of_its_sessions_secret),
        ON_ALL(no_other_peer_or_session_has_the_same_secret),
        ON_ALL(a_malformed_packet_fails_its_sender),
        ON(tcp, a_frame_of_the_wrong_length_is_malformed),
        ON_ALL(a_flawed_access_fails_and_touches_nothing),
        ON_ALL(a_refused_put_is_never_acknowledged),
        ON(tcp, a_large_put_without_the_key_or_the_right_fails),
        ON(rxm, a_large_put_without_the_key_or_the_right_fails),
        ON(tcp, each_atomic_gives_its_result_at_both_widths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
