/* SPDX-License-Identifier: BSD-3-Clause */
/* Submits operations, and checks what becomes of them. */
#include "test/unit/sim/workload.h"

#include <string.h>

enum {
    PATTERN_STARTS = 65521,
    HEADER_MAX = 64,
    INCREMENTS_MAX = 4096,
};

struct memory {
    uint8_t *bytes;
    struct fab_region region;
    struct sim_rank *registered_by;
};

struct task {
    struct fab_op op;
    struct fab_node on_workload;
    struct fab_node on_stream;
    unsigned from;
    unsigned to;
    unsigned number;
    size_t length;
    bool completed;
    int status;
    struct memory local;
    struct memory remote;
    uint64_t fetched;
    void (*on_arrival)(struct task *task); /* of a send */
    void (*on_success)(struct task *task);
    /* The large message that this task is a step of, which owns the source buffer. */
    struct task *large;
    enum sim_answer answer; /* how the receiver answers the large message */
    unsigned messages_left; /* of a dialogue */
};

/* What one rank sends to another. */
struct stream {
    struct fab_queue expected;
    bool excused;
};

struct counter {
    uint64_t value;
    struct fab_region region;
    bool registered;
    unsigned submitted;
    unsigned succeeded;
    bool fetched[INCREMENTS_MAX];
};

struct sim_workload workload;

static uint8_t pattern[FAB_PUSH_MAX + 2 * PATTERN_STARTS];
static struct fab_queue tasks;
static unsigned task_count;
static struct stream streams[SIM_RANKS_MAX][SIM_RANKS_MAX];
static struct counter counters[SIM_RANKS_MAX];

void sim_workload_reset(void)
{
    workload = (struct sim_workload){0};
    task_count = 0;
    memset(streams, 0, sizeof(streams));
    memset(counters, 0, sizeof(counters));
}

/* Few tests need much of the pattern, so it is made only as far as it is used. */
static const uint8_t *bytes_of(const struct task *task)
{
    static struct dice dice = {1};
    static size_t made;

    SIM_REQUIRE(task->length <= FAB_PUSH_MAX);
    for (; made < task->length + PATTERN_STARTS; made += sizeof(uint64_t)) {
        uint64_t word = dice_roll(&dice);

        memcpy(pattern + made, &word, sizeof(word));
    }
    return pattern + task->number * 257 % PATTERN_STARTS;
}

static bool is_running(const struct sim_rank *rank)
{
    return rank->activity < SIM_FINALIZING;
}

static bool is_severed(unsigned a, unsigned b)
{
    return world.ranks[a].lost[b] || world.ranks[b].lost[a];
}

/* Memory */

static void allocate(struct memory *memory, const struct task *task, bool filled)
{
    memory->bytes = sim_allocate(task->length);
    if (filled) {
        memcpy(memory->bytes, bytes_of(task), task->length);
    }
}

static bool enlist(struct memory *memory, size_t length, unsigned owner, unsigned peer,
                   unsigned access)
{
    struct sim_rank *rank = &world.ranks[owner];

    if (fab_register(rank->transport, sim_chance(50) ? rank->peers[peer] : NULL, memory->bytes,
                     length, access, &memory->region)
        != 0) {
        return false;
    }
    memory->registered_by = rank;
    return true;
}

static void delist(struct memory *memory)
{
    if (memory->registered_by != NULL && is_running(memory->registered_by)) {
        fab_deregister(memory->registered_by->transport, &memory->region);
        memory->registered_by = NULL;
    }
}

static void reuse(struct memory *memory, size_t length)
{
    if (memory->bytes != NULL) {
        memset(memory->bytes, SIM_REUSED, length);
    }
}

static bool is_untouched(const struct memory *memory, size_t length)
{
    const uint8_t *bytes = memory->bytes;

    return bytes == NULL || length == 0
           || (bytes[0] == SIM_REUSED && memcmp(bytes, bytes + 1, length - 1) == 0);
}

/* Completion */

static void check_result(struct task *task)
{
    struct counter *counter = &counters[task->to];

    if (task->op.kind == FAB_OP_PUT) {
        SIM_REQUIRE(memcmp(task->remote.bytes, bytes_of(task), task->length) == 0);
    } else if (task->op.kind == FAB_OP_GET) {
        SIM_REQUIRE(memcmp(task->local.bytes, bytes_of(task->large != NULL ? task->large : task),
                           task->length)
                    == 0);
    } else if (task->op.kind == FAB_OP_ATOMIC) {
        SIM_REQUIRE(task->fetched < counter->submitted && !counter->fetched[task->fetched]);
        counter->fetched[task->fetched] = true;
        counter->succeeded++;
    }
}

static void complete(struct fab_op *op, int status)
{
    struct task *task = FAB_CONTAINER(op, struct task, op);
    bool excused = streams[task->from][task->to].excused || streams[task->to][task->from].excused;

    sim_trace("operation %u completes with %d", task->number, status);
    SIM_REQUIRE(!task->completed);
    task->completed = true;
    task->status = status;
    workload.pending--;
    workload.completed++;
    if (op->kind == FAB_OP_SEND && op->message.packet != NULL) {
        fab_return_packet(world.ranks[task->from].transport, op->message.packet);
    }
    if (status != 0) {
        SIM_REQUIRE(world.ranks[task->from].lost[task->to] || (excused && op->kind != FAB_OP_SEND));
        workload.failed++;
        return;
    }
    check_result(task);
    reuse(&task->local, task->length);
    reuse(&task->remote, task->length);
    if (sim_chance(50)) {
        delist(&task->local);
        delist(&task->remote);
    }
    if (task->on_success != NULL) {
        task->on_success(task);
    }
}

/* Submission */

static struct task *new_task(enum fab_op_kind kind, unsigned from, unsigned to, size_t length)
{
    static const char *const verbs[] = {"send", "put", "get", "increment"};
    struct task *task = sim_allocate(sizeof(*task));

    *task = (struct task){.op = {.kind = kind, .complete = complete},
                          .from = from,
                          .to = to,
                          .number = task_count++,
                          .length = length};
    sim_trace("operation %u: %s, rank %u to %u, %zu bytes", task->number, verbs[kind], from, to,
              length);
    fab_queue_push(&tasks, &task->on_workload);
    return task;
}

static void submit(struct task *task, bool try_now)
{
    struct fab_peer *peer = world.ranks[task->from].peers[task->to];
    const struct fab_message *message = &task->op.message;
    int status = FAB_DONE;

    workload.pending++;
    if (!try_now || task->from == task->to || !fab_send_now(peer, message)) {
        status = fab_submit(peer, &task->op);
    }
    SIM_REQUIRE(status == FAB_PENDING || status == FAB_DONE);
    if (status == FAB_DONE) {
        complete(&task->op, 0);
    }
}

static void move_into_packet(struct task *task)
{
    struct fab_message *message = &task->op.message;
    struct fab_peer *peer = world.ranks[task->from].peers[task->to];

    message->packet = fab_borrow_packet(peer, task->length, &message->header);
    if (message->packet != NULL) {
        memcpy(message->header, task->local.bytes, task->length);
        message->header_length = task->length;
        message->payload_length = 0;
    }
    /* Another thread may send in between, and use up the room that the packet needs. */
    if (sim_chance(25)) {
        sim_send(task->from, task->to, sim_below(FAB_PACKET_MAX), SIM_MAY_HOLD);
    }
}

static struct task *prepare_send(unsigned from, unsigned to, size_t length, unsigned flags)
{
    struct task *task = new_task(FAB_OP_SEND, from, to, length);
    size_t header_length = from == to ? length : fab_min(length, sim_below(HEADER_MAX));

    allocate(&task->local, task, true);
    task->op.message = (struct fab_message){.tag = (uint8_t) task->number,
                                            .may_hold = (flags & SIM_MAY_HOLD) != 0,
                                            .expects_get = (flags & SIM_EXPECTS_GET) != 0,
                                            .header = task->local.bytes,
                                            .header_length = header_length,
                                            .payload = task->local.bytes + header_length,
                                            .payload_length = length - header_length};
    if ((flags & (SIM_IN_PACKET | SIM_TRY_NOW)) == SIM_IN_PACKET) {
        move_into_packet(task);
    }
    fab_queue_push(&streams[from][to].expected, &task->on_stream);
    return task;
}

void sim_send(unsigned from, unsigned to, size_t length, unsigned flags)
{
    submit(prepare_send(from, to, length, flags), (flags & SIM_TRY_NOW) != 0);
}

static void transfer(enum fab_op_kind kind, unsigned from, unsigned to, size_t length)
{
    struct task *task = new_task(kind, from, to, length);
    bool puts = kind == FAB_OP_PUT;

    allocate(&task->local, task, puts);
    allocate(&task->remote, task, !puts);
    if (!enlist(&task->local, length, from, to, puts ? 0 : FAB_ACCESS_LOCAL_WRITE)
        || !enlist(&task->remote, length, to, from,
                   puts ? FAB_ACCESS_REMOTE_WRITE : FAB_ACCESS_REMOTE_READ)) {
        task->completed = true;
        task->status = -FI_ENOMEM;
        return;
    }
    task->op.access = (struct fab_access){.local = task->local.bytes,
                                          .local_region = &task->local.region,
                                          .address = (uintptr_t) task->remote.bytes,
                                          .length = length,
                                          .handle = task->remote.region.handle};
    submit(task, false);
}

void sim_put(unsigned from, unsigned to, size_t length)
{
    transfer(FAB_OP_PUT, from, to, length);
}

void sim_get(unsigned from, unsigned to, size_t length)
{
    transfer(FAB_OP_GET, from, to, length);
}

void sim_increment(unsigned from, unsigned to)
{
    struct counter *counter = &counters[to];
    struct task *task;

    counter->registered =
        counter->registered
        || fab_register(world.ranks[to].transport, NULL, &counter->value, sizeof(counter->value),
                        FAB_ACCESS_REMOTE_ATOMIC, &counter->region)
               == 0;
    if (!counter->registered) {
        return;
    }
    SIM_REQUIRE(counter->submitted < INCREMENTS_MAX);
    counter->submitted++;
    task = new_task(FAB_OP_ATOMIC, from, to, sizeof(counter->value));
    task->op.access = (struct fab_access){.local = &task->fetched,
                                          .address = (uintptr_t) &counter->value,
                                          .length = task->length,
                                          .handle = counter->region.handle,
                                          .atomic = FAB_ATOMIC_ADD,
                                          .operand = 1};
    submit(task, false);
}

/* Dialogues */

static void answer_dialogue(struct task *task)
{
    sim_dialogue(task->to, task->from, task->messages_left);
}

void sim_dialogue(unsigned from, unsigned to, unsigned messages)
{
    if (messages > 0) {
        struct task *task = prepare_send(from, to, sim_below(1500), SIM_MAY_HOLD);

        task->messages_left = messages - 1;
        task->on_arrival = answer_dialogue;
        submit(task, true);
    }
}

/* Large messages */

/* Sends a short message of the rendezvous, from the rank that has just received `previous`. */
static void reply(const struct task *previous, unsigned from, void (*on_arrival)(struct task *))
{
    struct task *large = previous->large;
    struct task *task = prepare_send(from, from == large->from ? large->to : large->from, 24, 0);

    task->large = large;
    task->on_arrival = on_arrival;
    submit(task, false);
}

/*
 * Gives the source buffer back to the application. The simulated provider fails the test if it
 * reads the buffer after this.
 */
static void release_source(struct task *task)
{
    struct task *large = task->large;

    delist(&large->local);
    reuse(&large->local, large->length);
    workload.rendezvous_done++;
}

static void report_get(struct task *get)
{
    reply(get, get->from, release_source);
}

static void start_get(struct task *task)
{
    struct task *large = task->large;
    size_t length = large->answer == SIM_GETS_THE_START ? sim_below(large->length) : large->length;
    struct task *get = new_task(FAB_OP_GET, large->to, large->from, length);

    allocate(&get->local, get, false);
    SIM_REQUIRE(enlist(&get->local, length, get->from, get->to, FAB_ACCESS_LOCAL_WRITE));
    get->large = large;
    get->on_success = report_get;
    get->op.access = (struct fab_access){.local = get->local.bytes,
                                         .local_region = &get->local.region,
                                         .address = (uintptr_t) large->local.bytes,
                                         .length = length,
                                         .handle = large->local.region.handle};
    submit(get, false);
}

static void echo(struct task *task)
{
    reply(task, task->to, start_get);
}

/*
 * Sends the large message as fragments. The last one is short, so the transport might copy it and
 * complete it at once.
 */
static void send_copy(struct task *task)
{
    struct task *large = task->large;
    struct task *last;

    sim_send(large->from, large->to, large->length, 0);
    last = prepare_send(large->from, large->to, 100, 0);
    last->large = large;
    last->on_success = release_source;
    submit(last, false);
}

static void answer_with_get(struct task *task)
{
    enum sim_answer answer = task->large->answer;

    if (answer == SIM_GETS_AT_ONCE || answer == SIM_GETS_THE_START) {
        start_get(task);
    } else if (answer != SIM_IGNORES_IT) {
        reply(task, task->to, answer == SIM_GETS_LATER ? echo : send_copy);
    }
}

void sim_rendezvous(unsigned from, unsigned to, size_t length, enum sim_answer answer)
{
    struct sim_rank *rank = &world.ranks[from];
    struct task *large = new_task(FAB_OP_SEND, from, to, length);
    struct task *invitation;

    /* `large` is not an operation of the transport, so mark it in a way that the audit skips. */
    large->completed = true;
    large->status = -FI_ENODATA;
    large->answer = answer;
    allocate(&large->local, large, true);
    (void) fab_plan_large_message(rank->peers[to], length);
    SIM_REQUIRE(fab_register(rank->transport, rank->peers[to], large->local.bytes, length,
                             FAB_ACCESS_REMOTE_READ, &large->local.region)
                == 0);
    large->local.registered_by = rank;
    invitation = prepare_send(from, to, 120, SIM_EXPECTS_GET);
    invitation->large = large;
    invitation->on_arrival = answer_with_get;
    submit(invitation, false);
}

void sim_open_stream(unsigned from, unsigned to)
{
    for (int i = 0; i < 4; i++) {
        (void) fab_plan_large_message(world.ranks[from].peers[to], FAB_MIB);
    }
    sim_run_for(50 * FAB_MILLISECOND);
}

/* Returns a length that is usually small, and otherwise close to one of the transport's limits. */
static size_t random_length(void)
{
    static const size_t edges[] = {256,         4 * FAB_KIB,  4 * FAB_KIB,  8 * FAB_KIB,
                                   8 * FAB_KIB, 16 * FAB_KIB, 32 * FAB_KIB, FAB_PACKET_MAX};

    if (sim_chance(55)) {
        return sim_below(200);
    }
    if (sim_below(100) == 0) {
        return 500 * FAB_KIB + sim_below(200 * FAB_KIB);
    }
    return edges[sim_below(FAB_COUNT(edges))] - 64 + sim_below(160);
}

void sim_random_operation(unsigned from, unsigned to)
{
    uint64_t kind = sim_below(10);

    if (kind < 6) {
        size_t length = random_length();

        sim_send(from, to, length, sim_below(2 * SIM_TRY_NOW));
    } else if (kind < 9) {
        transfer(kind < 8 ? FAB_OP_PUT : FAB_OP_GET, from, to, random_length());
    } else {
        sim_increment(from, to);
    }
}

/* Arrival */

void sim_check_message(struct sim_rank *rank, unsigned from, uint8_t tag, const void *data,
                       size_t length)
{
    struct stream *stream = &streams[from][rank->index];
    struct task *task;
    bool matches;

    SIM_REQUIRE((uintptr_t) data % FAB_FRAME_ALIGNMENT == 0);
    if (workload.takes_anything) {
        SIM_REQUIRE(length <= FAB_MESSAGE_MAX);
        workload.received += memchr(data, SIM_REUSED, length) == NULL;
        return;
    }
    do {
        struct fab_node *node = fab_queue_pop(&stream->expected);

        if (node == NULL) {
            sim_fail("rank %u got a message from %u that was not due", rank->index, from);
        }
        task = FAB_CONTAINER(node, struct task, on_stream);
        matches = tag == (uint8_t) task->number && length == task->length
                  && memcmp(data, bytes_of(task), length) == 0;
    } while (!matches && stream->excused);
    if (!matches) {
        sim_fail("rank %u got something else in place of message %u", rank->index, task->number);
    }
    sim_trace("message %u arrives", task->number);
    workload.received++;
    if (task->on_arrival != NULL) {
        task->on_arrival(task);
    }
    if (workload.on_message != NULL) {
        workload.on_message(rank);
    }
    if (sim_chance(workload.reaction_percent)) {
        sim_send(rank->index, from, sim_below(100), 0);
    }
    if (sim_chance(workload.reaction_percent)) {
        (void) fab_progress(rank->transport);
        SIM_REQUIRE(from == rank->index || memcmp(data, bytes_of(task), length) == 0);
    }
}

/* The audit */

void sim_excuse(unsigned rank, unsigned peer)
{
    streams[peer][rank].excused = true;
}

const char *sim_unfinished_work(void)
{
    static struct fab_text text;

    for (struct fab_node *node = tasks.head; node != NULL; node = node->next) {
        const struct task *task = FAB_CONTAINER(node, struct task, on_workload);
        const struct stream *stream = &streams[task->from][task->to];
        bool awaited = stream->expected.head == &task->on_stream && !stream->excused
                       && is_running(&world.ranks[task->to]) && !is_severed(task->from, task->to);

        if (awaited || (!task->completed && is_running(&world.ranks[task->from]))) {
            fab_text_set(&text, "operation %u %s", task->number,
                         awaited ? "does not arrive" : "does not complete");
            return text.chars;
        }
    }
    return NULL;
}

static void free_task(struct task *task)
{
    sim_free(task->local.bytes);
    sim_free(task->remote.bytes);
    sim_free(task);
}

void sim_workload_audit(void)
{
    for (struct fab_node *node = tasks.head; node != NULL; node = node->next) {
        const struct task *task = FAB_CONTAINER(node, struct task, on_workload);

        if (task->completed && task->status == 0
            && !(is_untouched(&task->local, task->length)
                 && is_untouched(&task->remote, task->length))) {
            sim_fail("operation %u wrote to memory after it had completed", task->number);
        }
    }
    SIM_EACH_RANK (rank) {
        const struct counter *counter = &counters[rank->index];

        SIM_REQUIRE(counter->succeeded <= counter->value && counter->value <= counter->submitted);
        SIM_EACH_RANK (other) {
            struct stream *stream = &streams[rank->index][other->index];

            if (stream->excused) {
                *stream = (struct stream){0};
            }
        }
    }
}

void sim_workload_free(void)
{
    for (struct fab_node *node; (node = fab_queue_pop(&tasks)) != NULL;) {
        free_task(FAB_CONTAINER(node, struct task, on_workload));
    }
}
