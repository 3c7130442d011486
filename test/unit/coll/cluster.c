/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The simulated cluster: a network that matches messages as MPI does, and an allocator that counts
 * each rank's memory.
 */
#include "test/unit/coll/cluster.h"

#include <malloc.h>

#include "btl_fabric/util/basics.h"
#include "btl_fabric/util/list.h"
#include "test/unit/unit.h"

enum {
    IDLE_ROUNDS_OF_A_DEADLOCK = 64
};

struct message {
    struct fab_list on_target;
    uint32_t source;
    unsigned tag;
    size_t count;
    uint8_t *data;
    uint8_t *copy; /* of a send that has ended at once */
    bool has_ended;
};

struct rank {
    const struct fab_coll_call *call;
    struct fab_collective *collective;
    struct fab_list sends; /* unmatched sends to this rank; likewise `receives` */
    struct fab_list receives;
    uint64_t messages;
    size_t memory;
};

static struct {
    struct rank *ranks; /* NULL if messages end at once */
    struct conditions conditions;
    struct outcome outcome;
    uint64_t events;
    struct rank *charged;
    unsigned until_failure; /* allocations until one fails; 0 for never */
} cluster;

/* Memory */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__real_malloc(size_t size);
void __real_free(void *memory);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_reallocarray(void *old, size_t count, size_t size);
void __wrap_free(void *memory);

void *__wrap_malloc(size_t size)
{
    void *memory;

    if (cluster.until_failure > 0 && --cluster.until_failure == 0) {
        return NULL;
    }
    memory = __real_malloc(size);
    if (cluster.charged != NULL) {
        cluster.charged->memory += malloc_usable_size(memory);
        cluster.outcome.most_memory = fab_max(cluster.outcome.most_memory, cluster.charged->memory);
    }
    return memory;
}

void *__wrap_calloc(size_t count, size_t size)
{
    void *memory = __wrap_malloc(count * size);

    return memory != NULL ? memset(memory, 0, count * size) : NULL;
}

void __wrap_free(void *memory)
{
    if (cluster.charged != NULL) {
        cluster.charged->memory -= malloc_usable_size(memory);
    }
    __real_free(memory);
}

void *__wrap_reallocarray(void *old, size_t count, size_t size)
{
    void *memory = __wrap_malloc(count * size);

    if (memory != NULL && old != NULL) {
        memcpy(memory, old, fab_min(malloc_usable_size(old), count * size));
        __wrap_free(old);
    }
    return memory;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Data */

static void move_units(const struct fab_unit *unit, const uint8_t *from, int64_t from_extent,
                       uint8_t *to, int64_t to_extent, size_t count)
{
    if (count > 0 && from_extent == (int64_t) unit->size && to_extent == from_extent) {
        memmove(to, from, count * unit->size);
        return;
    }
    for (int64_t i = 0; i < (int64_t) count; i++) {
        memmove(to + i * to_extent, from + i * from_extent, unit->size);
    }
}

static void copy(void *context, const void *from, void *to, size_t count)
{
    const struct fab_unit *unit = &((struct rank *) context)->call->unit;

    move_units(unit, (const uint8_t *) from + unit->first_byte, unit->extent,
               (uint8_t *) to + unit->first_byte, unit->extent, count);
}

static void reduce(void *context, const void *from, void *into, size_t count)
{
    const struct fab_unit *unit = &((struct rank *) context)->call->unit;

    for (int64_t i = 0; i < (int64_t) count; i++) {
        int64_t offset = unit->first_byte + i * unit->extent;
        word first = *(const word *) (const void *) ((const uint8_t *) from + offset);
        word *second = (void *) ((uint8_t *) into + offset);

        *second += cluster.conditions.reveals_order ? first * 0x9e3779b1U ^ first >> 7 : first;
    }
}

/* Messages */

static bool is_late(void)
{
    return cluster.conditions.timing == AT_RANDOM && dice_chance(cluster.conditions.dice, 30);
}

static struct message *post(struct fab_list *list, const struct rank *owner, const void *data,
                            size_t count, uint32_t source, unsigned tag)
{
    struct message *message = __real_malloc(sizeof(*message));

    assert_in_range(tag, 0, FAB_COLL_TAGS - 1);
    *message = (struct message){.source = source, .tag = tag, .count = count};
    message->data = fab_memory_at((uintptr_t) data + (uint64_t) owner->call->unit.first_byte);
    fab_list_append(list, &message->on_target);
    cluster.events++;
    return message;
}

static void count_on_links(struct rank *sender, uint32_t target, size_t count)
{
    const struct fab_coll_call *call = sender->call;
    uint32_t from = fab_host_of_rank(call->placement, call->rank);
    uint32_t to = fab_host_of_rank(call->placement, target);

    cluster.outcome.most_messages = fab_max(cluster.outcome.most_messages, ++sender->messages);
    if (from != to) {
        cluster.outcome.links[from].messages_out++;
        cluster.outcome.links[from].bytes_out += count * call->unit.size;
        cluster.outcome.links[to].bytes_in += count * call->unit.size;
        cluster.outcome.links[to].sender_changes += cluster.outcome.links[to].sender != sender;
        cluster.outcome.links[to].sender = sender;
    }
}

static void *send(void *context, const void *data, size_t count, uint32_t target, unsigned tag,
                  bool is_synchronous)
{
    struct rank *rank = context;
    const struct fab_unit *unit = &rank->call->unit;
    struct message *message;

    if (cluster.ranks == NULL) {
        return NULL;
    }
    assert_in_range(target, 0, rank->call->placement->ranks - 1);
    count_on_links(rank, target, count);
    message = post(&cluster.ranks[target].sends, rank, data, count, rank->call->rank, tag);
    cluster.outcome.synchronous_sends += is_synchronous;
    if (is_synchronous || !is_late()) {
        return message;
    }
    message->copy = __real_malloc(count * unit->size + 1);
    move_units(unit, message->data, unit->extent, message->copy, (int64_t) unit->size, count);
    return NULL;
}

static void *receive(void *context, void *data, size_t count, uint32_t source, unsigned tag)
{
    struct rank *rank = context;

    return cluster.ranks != NULL ? post(&rank->receives, rank, data, count, source, tag) : NULL;
}

static bool has_ended(void *context, void *handle)
{
    bool ended = ((struct message *) handle)->has_ended;

    (void) context;
    if (ended) {
        __real_free(handle);
    }
    return ended;
}

static void deliver(const struct fab_unit *unit, struct message *sent, struct message *received)
{
    assert_int_equal(sent->count, received->count);
    move_units(unit, sent->copy != NULL ? sent->copy : sent->data,
               sent->copy != NULL ? (int64_t) unit->size : unit->extent, received->data,
               unit->extent, sent->count);
    fab_list_remove(&sent->on_target);
    fab_list_remove(&received->on_target);
    sent->has_ended = received->has_ended = true;
    cluster.events++;
    if (sent->copy != NULL) {
        __real_free(sent->copy);
        __real_free(sent);
    }
}

static void match(struct rank *rank)
{
    FAB_LIST_EACH (posted, &rank->receives) {
        struct message *received = FAB_CONTAINER(posted, struct message, on_target);

        FAB_LIST_EACH (arrived, &rank->sends) {
            struct message *sent = FAB_CONTAINER(arrived, struct message, on_target);

            if (sent->source == received->source && sent->tag == received->tag) {
                deliver(&rank->call->unit, sent, received);
                break;
            }
        }
    }
}

/* Ranks */

static const struct fab_coll_callbacks callbacks = {send, receive, has_ended, copy, reduce};

static enum fab_coll_state advance(struct rank *rank)
{
    enum fab_coll_state state = FAB_COLL_OUT_OF_MEMORY;

    cluster.charged = rank;
    if (rank->collective != NULL
        || ((rank->collective = fab_collective_new()) != NULL
            && fab_collective_start(rank->collective, rank->call, &callbacks, rank))) {
        state = fab_collective_advance(rank->collective);
    }
    if (state != FAB_COLL_RUNS) {
        fab_collective_free(rank->collective);
    }
    cluster.charged = NULL;
    assert_true(state == FAB_COLL_RUNS || rank->memory == 0);
    return state;
}

static void run_rounds(uint32_t count)
{
    bool *is_done = calloc(count, sizeof(*is_done));
    unsigned idle_rounds = 0;

    for (uint32_t left = count; left > 0; cluster.outcome.rounds++) {
        uint64_t events = cluster.events;

        for (uint32_t i = 0; i < count; i++) {
            enum fab_coll_state state =
                is_done[i] || is_late() ? FAB_COLL_RUNS : advance(&cluster.ranks[i]);

            assert_int_not_equal(state, FAB_COLL_OUT_OF_MEMORY);
            is_done[i] |= state == FAB_COLL_DONE;
            left -= state == FAB_COLL_DONE;
        }
        for (uint32_t i = 0; i < count; i++) {
            if (!is_late()) {
                match(&cluster.ranks[i]);
            }
        }
        idle_rounds = cluster.events == events ? idle_rounds + 1 : 0;
        if (idle_rounds == IDLE_ROUNDS_OF_A_DEADLOCK) {
            fail_msg("%u ranks are in a deadlock", left);
        }
    }
    free(is_done);
}

struct outcome run_on_cluster(const struct fab_coll_call *calls, struct conditions conditions)
{
    const struct fab_placement *placement = calls->placement;

    cluster.conditions = conditions;
    cluster.outcome = (struct outcome){.links = calloc(placement->hosts, sizeof(struct link_load))};
    cluster.ranks = calloc(placement->ranks, sizeof(*cluster.ranks));
    for (uint32_t i = 0; i < placement->ranks; i++) {
        cluster.ranks[i].call = &calls[i];
        fab_list_init(&cluster.ranks[i].sends);
        fab_list_init(&cluster.ranks[i].receives);
    }
    run_rounds(placement->ranks);
    for (uint32_t i = 0; i < placement->ranks; i++) {
        assert_true(fab_list_empty(&cluster.ranks[i].sends));
        assert_true(fab_list_empty(&cluster.ranks[i].receives));
    }
    free(cluster.ranks);
    cluster.ranks = NULL;
    return cluster.outcome;
}

bool run_short_of_memory(const struct fab_coll_call *call, unsigned failing)
{
    struct rank rank = {.call = call};
    enum fab_coll_state state;
    bool has_failed;

    cluster.until_failure = failing;
    do {
        state = advance(&rank);
    } while (state == FAB_COLL_RUNS);
    has_failed = cluster.until_failure == 0;
    cluster.until_failure = 0;
    assert_int_equal(state, has_failed ? FAB_COLL_OUT_OF_MEMORY : FAB_COLL_DONE);
    return has_failed;
}

struct reuse run_twice(const struct fab_coll_call *call)
{
    struct rank rank = {.call = call, .collective = fab_collective_new()};
    struct reuse reuse;

    for (unsigned run = 0; run < 2; run++) {
        reuse.kept = cluster.outcome.most_memory = rank.memory;
        cluster.charged = &rank;
        assert_true(fab_collective_start(rank.collective, call, &callbacks, &rank));
        while (fab_collective_advance(rank.collective) == FAB_COLL_RUNS) {
        }
        cluster.charged = NULL;
    }
    reuse.added = cluster.outcome.most_memory - reuse.kept;
    fab_collective_free(rank.collective);
    return reuse;
}
