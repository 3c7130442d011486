/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Seeded random collectives on random communicators, with every byte checked. Several are under way
 * at once, and each rank draws its own datatypes wherever MPI lets them differ.
 */
#include <pthread.h>

#include "test/mpi/scenarios/scenario.h"
#include "test/unit/dice.h"

enum kind {
    BARRIER,
    BCAST,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    KINDS
};

enum {
    RANKS_MAX = 64,
    AT_ONCE = 4,
    WORDS = 3, /* in an item of any of the datatypes */
    MARGIN = 8,
    THREADS = 2,
};

/* Where an item's words lie, counted in words. */
struct shape {
    int offsets[WORDS];
    int extent;
};

static const struct shape shapes[] = {
    {{0, 1, 2}, 3}, {{2, 3, 4}, 3}, {{0, 1, 2}, 4}, {{5, 0, 3}, 7}, {{1, 2, 0}, -3}};
static const char *const kind_names[KINDS] = {"barrier",   "bcast",          "reduce",
                                              "allreduce", "reduce_scatter", "reduce_scatter_block",
                                              "allgather", "allgatherv",     "alltoall"};

struct array {
    const struct shape *shape;
    MPI_Datatype type;
    int items_per_count; /* 1, or WORDS where the datatype is one word */
    uint32_t *memory;
    uint32_t *expected;
    size_t size;
    size_t origin;
};

struct call {
    enum kind kind;
    int rank;
    int ranks;
    int root;
    int items; /* of the message, or of an even block */
    bool in_place;
    uint32_t salt;
    MPI_Op op;
    int counts[RANKS_MAX]; /* in items, until the call is made */
    int firsts[RANKS_MAX];
    int total;
    struct array input;
    struct array output;
};

static bool reduces(enum kind kind)
{
    return kind >= REDUCE && kind <= REDUCE_SCATTER_BLOCK;
}

static bool scatters(enum kind kind)
{
    return kind == REDUCE_SCATTER || kind == REDUCE_SCATTER_BLOCK;
}

static ptrdiff_t word_at(const struct shape *shape, size_t index)
{
    return (ptrdiff_t) (index / WORDS) * shape->extent + shape->offsets[index % WORDS];
}

/* The operation for derived datatypes. A datatype's name is the number of its shape. */
static void add_items(void *from, void *into, int *count, MPI_Datatype *type)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length = 0;

    MPI_Type_get_name(*type, name, &length);
    for (size_t i = 0; i < (size_t) *count * WORDS; i++) {
        ptrdiff_t at = word_at(&shapes[name[0] - '0'], i);

        ((uint32_t *) into)[at] += ((uint32_t *) from)[at];
    }
}

/* Open MPI's own algorithms fail on the last shape, so calls that may reach them never use it. */
static struct array array_new(const struct call *call, struct dice *dice)
{
    int items = call->total;
    size_t choices = COUNT_OF(shapes) - (call->kind == ALLTOALL || call->items <= 1);
    size_t number = dice_chance(dice, 50) ? 0 : dice_below(dice, choices);
    struct array array = {&shapes[number], MPI_UINT32_T, .items_per_count = WORDS};
    size_t reach = (size_t) items * (size_t) abs(array.shape->extent);
    MPI_Datatype loose = MPI_DATATYPE_NULL;

    if (number > 0) {
        MPI_Type_create_indexed_block(WORDS, 1, array.shape->offsets, MPI_UINT32_T, &loose);
        MPI_Type_create_resized(loose, 0, array.shape->extent * (MPI_Aint) sizeof(uint32_t),
                                &array.type);
        MPI_Type_free(&loose);
        MPI_Type_commit(&array.type);
        MPI_Type_set_name(array.type, (char[]){(char) ('0' + number), '\0'});
        array.items_per_count = 1;
    }
    array.size = (reach + 2 * (size_t) MARGIN) * sizeof(uint32_t);
    array.origin = MARGIN + (array.shape->extent < 0 ? reach : 0);
    array.memory = memset(allocate(array.size, 1), BLANK, array.size);
    array.expected = memset(allocate(array.size, 1), BLANK, array.size);
    return array;
}

static uint32_t term(const struct call *call, int rank, size_t index)
{
    return ((uint32_t) index * 0x9e3779b1U + call->salt) * (uint32_t) (rank + 1);
}

/* Writes what `rank` contributes from its item `from` on. Rank -1 stands for the sum of all. */
static void write_items(const struct call *call, const struct array *array, uint32_t *memory,
                        int to, int items, int rank, int from)
{
    rank = rank >= 0 ? rank : call->ranks * (call->ranks + 1) / 2 - 1;
    for (size_t i = 0; i < (size_t) items * WORDS; i++) {
        (memory + array->origin)[word_at(array->shape, (size_t) to * WORDS + i)] =
            term(call, rank, (size_t) from * WORDS + i);
    }
}

static void fill(struct call *call)
{
    bool gathers = call->kind == ALLGATHER || call->kind == ALLGATHERV;
    struct array *output = &call->output;
    struct array *source = call->in_place || call->kind == BCAST ? output : &call->input;
    int own = call->rank;

    for (int copy = 0; copy < 2 && (call->kind != BCAST || own == call->root); copy++) {
        write_items(call, source, copy ? source->expected : source->memory,
                    gathers && call->in_place ? call->firsts[own] : 0,
                    gathers ? call->counts[own] : call->total, own, 0);
    }
    if (scatters(call->kind)) {
        write_items(call, output, output->expected, 0, call->counts[own], -1, call->firsts[own]);
    } else if (call->kind <= ALLREDUCE && (call->kind != REDUCE || own == call->root)) {
        write_items(call, output, output->expected, 0, call->total,
                    call->kind == BCAST ? call->root : -1, 0);
    }
    for (int rank = 0; call->kind >= ALLGATHER && rank < call->ranks; rank++) {
        write_items(call, output, output->expected, call->firsts[rank], call->counts[rank], rank,
                    gathers ? 0 : call->firsts[own]);
    }
}

/* `common` gives the same numbers on all ranks of the communicator, and `own` does not. */
static void draw(struct call *call, MPI_Comm comm, struct dice *common, struct dice *own)
{
    bool is_uneven;

    *call = (struct call){.kind = dice_below(common, KINDS), .salt = dice_roll(common)};
    MPI_Comm_rank(comm, &call->rank);
    MPI_Comm_size(comm, &call->ranks);
    is_uneven = call->kind == REDUCE_SCATTER || call->kind == ALLGATHERV;
    call->root = (int) dice_below(common, (uint64_t) call->ranks);
    call->items = 200000 / (call->kind >= REDUCE_SCATTER ? call->ranks : 1);
    call->items = (int) dice_below(common, 2 + (call->items >> dice_below(common, 16)));
    call->items %= call->kind == ALLTOALL && dice_chance(common, 70) ? 30 : INT32_MAX;
    call->total = call->kind == BARRIER || call->kind >= REDUCE_SCATTER ? 0 : call->items;
    for (int rank = 0; call->kind >= REDUCE_SCATTER && rank < call->ranks; rank++) {
        call->counts[rank] = is_uneven ? call->items * (int) dice_below(common, 3) : call->items;
        call->firsts[rank] =
            call->total + (call->kind == ALLGATHERV ? (int) dice_below(own, 2) : 0);
        call->total = call->firsts[rank] + call->counts[rank];
    }
    call->in_place = dice_chance(common, 30) && (call->kind != REDUCE || call->rank == call->root);
    /* Both buffers of a reduction have one datatype, the same on all ranks. */
    call->input = array_new(call, reduces(call->kind) ? &(struct dice){call->salt} : own);
    call->output = array_new(call, reduces(call->kind) ? &(struct dice){call->salt} : own);
    call->op = MPI_SUM;
    if (reduces(call->kind) && call->output.type != MPI_UINT32_T) {
        MPI_Op_create(add_items, true, &call->op);
    }
    fill(call);
}

#define EITHER_FORM(name, nonblocking_name, ...) \
    (request != NULL ? nonblocking_name(__VA_ARGS__, request) : name(__VA_ARGS__))

static void make(struct call *call, MPI_Comm comm, MPI_Request *request)
{
    void *in = call->in_place ? MPI_IN_PLACE : call->input.memory + call->input.origin;
    void *out = call->output.memory + call->output.origin;
    MPI_Datatype in_type = call->input.type;
    MPI_Datatype type = call->output.type;
    int in_count = call->counts[call->rank] * call->input.items_per_count;
    int count = call->items * call->output.items_per_count;

    for (int rank = 0; rank < call->ranks; rank++) {
        call->counts[rank] *= call->output.items_per_count;
        call->firsts[rank] *= call->output.items_per_count;
    }
    switch (call->kind) {
    case BCAST:
        EITHER_FORM(MPI_Bcast, MPI_Ibcast, out, count, type, call->root, comm);
        break;
    case REDUCE:
        EITHER_FORM(MPI_Reduce, MPI_Ireduce, in, out, count, type, call->op, call->root, comm);
        break;
    case ALLREDUCE:
        EITHER_FORM(MPI_Allreduce, MPI_Iallreduce, in, out, count, type, call->op, comm);
        break;
    case REDUCE_SCATTER:
        EITHER_FORM(MPI_Reduce_scatter, MPI_Ireduce_scatter, in, out, call->counts, type, call->op,
                    comm);
        break;
    case REDUCE_SCATTER_BLOCK:
        EITHER_FORM(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, in, out, count, type,
                    call->op, comm);
        break;
    case ALLGATHER:
        EITHER_FORM(MPI_Allgather, MPI_Iallgather, in, in_count, in_type, out, count, type, comm);
        break;
    case ALLGATHERV:
        EITHER_FORM(MPI_Allgatherv, MPI_Iallgatherv, in, in_count, in_type, out, call->counts,
                    call->firsts, type, comm);
        break;
    case ALLTOALL:
        EITHER_FORM(MPI_Alltoall, MPI_Ialltoall, in, in_count, in_type, out, count, type, comm);
        break;
    default:
        EITHER_FORM(MPI_Barrier, MPI_Ibarrier, comm);
    }
}

/* MPI allows a program to free the handles while the call is still under way. */
static void free_handles(struct call *call)
{
    if (call->input.type != MPI_UINT32_T) {
        MPI_Type_free(&call->input.type);
    }
    if (call->output.type != MPI_UINT32_T) {
        MPI_Type_free(&call->output.type);
    }
    if (call->op != MPI_SUM) {
        MPI_Op_free(&call->op);
    }
}

static void check(struct call *call)
{
    struct array *output = &call->output;
    int kept = call->counts[call->rank] / output->items_per_count;

    /* After an in-place reduce-scatter, MPI leaves the buffer undefined beyond the result. */
    if (scatters(call->kind) && call->in_place) {
        write_items(call, output, output->memory, kept, call->total - kept, 0, 0);
        write_items(call, output, output->expected, kept, call->total - kept, 0, 0);
    }
    same_check(call->input.memory, call->input.expected, call->input.size);
    same_check(output->memory, output->expected, output->size);
    free(call->input.memory);
    free(call->input.expected);
    free(output->memory);
    free(output->expected);
}

/*
 * The communicator includes the first rank of every host, and the second rank of the first host, so
 * that coll/fabric serves it.
 */
static MPI_Comm draw_communicator(MPI_Comm parent, struct dice *own)
{
    bool stays = job.rank == 1 || job.rank % job.ranks_per_host == 0 || dice_chance(own, 75);
    MPI_Comm comm = MPI_COMM_NULL;

    MPI_Comm_split(parent, stays ? 0 : MPI_UNDEFINED, (int) dice_below(own, 1000), &comm);
    return comm;
}

static void run_round(MPI_Comm parent, uint64_t seed)
{
    struct dice common = {seed};
    struct dice own = {seed * 1000 + (uint64_t) job.rank};
    MPI_Comm comm = draw_communicator(parent, &own);
    struct call calls[AT_ONCE];
    MPI_Request requests[AT_ONCE];

    if (comm == MPI_COMM_NULL) {
        return;
    }
    for (size_t i = 0; i < AT_ONCE; i++) {
        draw(&calls[i], comm, &common, &own);
        describe_step("seed %llu, call %zu: %s of %d items", (unsigned long long) seed, i,
                      kind_names[calls[i].kind], calls[i].items);
        requests[i] = MPI_REQUEST_NULL;
        make(&calls[i], comm, dice_chance(&common, 50) ? &requests[i] : NULL);
        free_handles(&calls[i]);
    }
    MPI_Comm_free(&comm);
    for (size_t i = AT_ONCE; i-- > 0;) {
        describe_step("seed %llu, call %zu: %s of %d items", (unsigned long long) seed, i,
                      kind_names[calls[i].kind], calls[i].items);
        requests[i] = MPI_Request_f2c(MPI_Request_c2f(requests[i]));
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        CHECK(requests[i] == MPI_REQUEST_NULL, "the request has outlived its wait");
        check(&calls[i]);
    }
}

JOB_SCENARIO(random_collectives, TWO_SIDED)
{
    const char *rounds = getenv("FABRIC_TEST_ROUNDS");

    CHECK(job.size <= RANKS_MAX, "too many ranks");
    for (uint64_t seed = 1; seed <= (rounds != NULL ? strtoull(rounds, NULL, 10) : 50); seed++) {
        run_round(MPI_COMM_WORLD, seed);
    }
    claim(job.route[OTHER_HOST], ANY_BYTES, 100 * KIB);
}

struct worker {
    pthread_t thread;
    MPI_Comm comm;
    uint64_t first_seed;
};

static void *work(void *argument)
{
    const struct worker *worker = argument;

    for (uint64_t i = 0; i < 5; i++) {
        run_round(worker->comm, worker->first_seed + i);
    }
    return NULL;
}

JOB_SCENARIO(random_collectives_in_threads, THREADED)
{
    struct worker workers[THREADS];

    for (size_t i = 0; i < THREADS; i++) {
        workers[i].first_seed = 100 * (i + 1);
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
    }
    for (size_t i = 0; i < THREADS; i++) {
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0, "no thread");
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        MPI_Comm_free(&workers[i].comm);
    }
    claim(job.route[OTHER_HOST], ANY_BYTES, KIB);
}
