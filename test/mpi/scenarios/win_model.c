/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Seeded random one-sided programs, checked against a plain model. Every rank rolls the same dice,
 * applies all ranks' operations to its own copy of all windows, and issues those that are its own.
 *
 * So that the outcome is defined, each round cuts every window into zones: one for each origin, and
 * one to which all origins add. An origin's accesses to its zone overlap with no flush between
 * them, as osc/fabric keeps them in order on every path.
 */
#include "test/mpi/scenarios/elements.h"
#include "test/mpi/scenarios/window.h"
#include "test/mpi/support/cues.h"

enum {
    PROGRAMS = 13, /* one for each element */
    ALIGNMENT = 8, /* of offsets, in items, so that any unit divides them */
    GAP_FILLER = 0xee,
    ROUNDS = 6,
    OPERATIONS_MAX = 6,
    RANKS_MAX = 8,
};

enum kind {
    ACCUMULATE,
    GET_ACCUMULATE,
    FETCH_AND_OP,
    COMPARE_AND_SWAP,
    PUT,
    GET,
};

#define ITEM (program.element.type)

struct part {
    size_t length;
    int unit;
    MPI_Aint start;
    struct item *model;
};

/* A datatype and a count, with the places of the items that they name. */
struct shape {
    MPI_Datatype type;
    int count;
    size_t *places;
    size_t extent;
};

struct operation {
    enum kind kind;
    int target;
    size_t offset;
    size_t length;
    size_t source_length;
    MPI_Op op;
    struct shape there, source, result;
    struct item *operands, *expected;
    struct item compare;
    /* These two and `compare_bytes` are used only at the origin. */
    uint8_t *source_bytes, *result_bytes;
    uint8_t compare_bytes[sizeof(uint64_t)];
    bool has_request;
    MPI_Request request;
};

static struct program {
    struct dice dice;
    MPI_Comm comm;
    int rank;
    enum window_kind kind;
    MPI_Win win;
    struct element element;
    uint8_t *memory;
    struct part parts[RANKS_MAX];
    enum epoch epoch;
    struct operation pending[RANKS_MAX * (OPERATIONS_MAX + 1)];
    size_t pending_count;
} program;

static size_t below(size_t limit)
{
    return dice_below(&program.dice, limit);
}

/* Shapes */

static void make_strided(struct shape *shape, size_t length, size_t block, size_t stride)
{
    MPI_Datatype row = MPI_DATATYPE_NULL;

    for (size_t i = 0; i < length; i++) {
        shape->places[i] = i / block * stride + i % block;
    }
    if (below(2) == 0) {
        MPI_Type_vector((int) (length / block), (int) block, (int) stride, ITEM, &shape->type);
        return;
    }
    MPI_Type_contiguous((int) block, ITEM, &row);
    MPI_Type_create_resized(row, 0, (MPI_Aint) (stride * program.element.extent), &shape->type);
    MPI_Type_free(&row);
    shape->count = (int) (length / block);
}

/* Blocks of uneven lengths, from the top down. */
static void make_scattered(struct shape *shape, size_t length)
{
    int *lengths = allocate(length, sizeof(int));
    int *starts = allocate(length, sizeof(int));
    size_t top = shape->extent;
    size_t longest = 1 + below(40);
    int blocks = 0;

    for (size_t done = 0; done < length; blocks++) {
        size_t block = 1 + below(length - done < longest ? length - done : longest);

        top -= block + below(2);
        lengths[blocks] = (int) block;
        starts[blocks] = (int) top;
        for (size_t i = 0; i < block; i++) {
            shape->places[done++] = top + i;
        }
    }
    MPI_Type_indexed(blocks, lengths, starts, ITEM, &shape->type);
    free(lengths);
    free(starts);
}

/* Makes a random shape of `length` items, which spans at most twice that many. */
static struct shape shape_new(size_t length, bool plain)
{
    struct shape shape = {ITEM, 1, allocate(length, sizeof(size_t)), 2 * length};
    size_t form = plain ? 0 : below(5);
    size_t block = 1 + below(16);

    if (form == 2) {
        block = length % block == 0 ? block : 1;
        make_strided(&shape, length, block, block + below(block + 1));
    } else if (form == 3) {
        make_scattered(&shape, length);
    } else {
        for (size_t i = 0; i < length; i++) {
            shape.places[i] = i;
        }
        if (form != 4) {
            shape.count = (int) length;
            return shape;
        }
        MPI_Type_contiguous((int) length, ITEM, &shape.type);
    }
    MPI_Type_commit(&shape.type);
    return shape;
}

/* Operations */

static void apply_to_model(struct operation *operation)
{
    struct item *memory = program.parts[operation->target].model + operation->offset;
    bool fetches = operation->kind != ACCUMULATE && operation->kind != PUT;

    for (size_t i = 0; i < operation->length; i++) {
        struct item *place = &memory[operation->there.places[i]];

        if (fetches) {
            operation->expected[operation->result.places[i]] = *place;
        }
        if (i < operation->source_length
            && (operation->kind != COMPARE_AND_SWAP || place->first == operation->compare.first)) {
            *place = item_combine(&program.element, operation->op, *place,
                                  operation->operands[operation->source.places[i]]);
        }
    }
}

static MPI_Op choose_op(enum kind kind)
{
    size_t choice = below(kind == ACCUMULATE ? 5 : 6);

    if (kind == PUT || kind == COMPARE_AND_SWAP || kind == GET) {
        return kind == GET ? MPI_NO_OP : MPI_REPLACE;
    }
    if (choice >= 4) {
        return choice == 4 ? MPI_REPLACE : MPI_NO_OP;
    }
    return element_reduction(&program.element, &program.dice, false);
}

/*
 * False for the allocated windows of one host, which Open MPI's own component serves. That one
 * reads past a short origin buffer, and its sums of 8 and 16 bits may saturate, so those windows
 * are given neither case.
 */
static bool is_ours(void)
{
    return program.kind != ALLOCATED || job.size > job.ranks_per_host;
}

static size_t aligned(size_t offset)
{
    return offset / ALIGNMENT * ALIGNMENT;
}

static struct operation operation_new(enum kind kind, int target, size_t zone, size_t room)
{
    struct operation operation = {.kind = kind, .target = target, .op = choose_op(kind)};
    bool single = kind == FETCH_AND_OP || kind == COMPARE_AND_SWAP;
    size_t longest = below(2) == 0 || room < 40 ? room / 2 : 20;
    size_t length = single ? 1 : 1 + below(longest);
    /* Only accesses that are contiguous at both ends can use the provider's RMA. */
    bool plain = single || below(3) == 0;

    operation.length = length;
    operation.source_length =
        kind != GET && is_ours() && below(4) == 0 ? 1 + below(length) : length;
    /* Short accesses would seldom overlap, if they were spread evenly. */
    operation.offset = zone + aligned(below(below(2) == 0 ? 1 : room - 2 * length + 1));
    operation.there = shape_new(length, plain);
    operation.source = shape_new(operation.source_length, plain);
    operation.result = shape_new(length, plain);
    operation.operands = allocate(2 * length, sizeof(struct item));
    operation.expected = allocate(2 * length, sizeof(struct item));
    for (size_t i = 0; i < 2 * length; i++) {
        operation.operands[i] = item_random(&program.element, &program.dice);
    }
    operation.compare = program.parts[target].model[operation.offset];
    operation.compare.first ^= below(2);
    operation.has_request = !single && program.epoch >= LOCK && below(3) == 0;
    operation.request = MPI_REQUEST_NULL;
    return operation;
}

static size_t buffer_size(const struct operation *operation)
{
    return 2 * operation->length * program.element.extent;
}

static void make_buffers(struct operation *operation)
{
    operation->source_bytes =
        memset(allocate(buffer_size(operation), 1), GAP_FILLER, buffer_size(operation));
    operation->result_bytes = allocate(buffer_size(operation), 1);
    items_store(&program.element, operation->operands, 2 * operation->length,
                operation->source_bytes);
    if (operation->kind == COMPARE_AND_SWAP) {
        items_store(&program.element, &operation->compare, 1, operation->compare_bytes);
    }
}

/* Calls MPI_Name or MPI_Rname. */
#define CALL(plain, with_request, ...)                                    \
    (o->has_request ? with_request(__VA_ARGS__, program.win, &o->request) \
                    : plain(__VA_ARGS__, program.win))

static void issue(struct operation *o)
{
    const struct part *part = &program.parts[o->target];
    MPI_Aint at = part->start + (MPI_Aint) (o->offset * program.element.extent) / part->unit;

    if (o->kind == PUT) {
        CALL(MPI_Put, MPI_Rput, o->source_bytes, o->source.count, o->source.type, o->target, at,
             o->there.count, o->there.type);
    } else if (o->kind == GET) {
        CALL(MPI_Get, MPI_Rget, o->result_bytes, o->result.count, o->result.type, o->target, at,
             o->there.count, o->there.type);
    } else if (o->kind == ACCUMULATE) {
        CALL(MPI_Accumulate, MPI_Raccumulate, o->source_bytes, o->source.count, o->source.type,
             o->target, at, o->there.count, o->there.type, o->op);
    } else if (o->kind == GET_ACCUMULATE) {
        CALL(MPI_Get_accumulate, MPI_Rget_accumulate, o->source_bytes, o->source.count,
             o->source.type, o->result_bytes, o->result.count, o->result.type, o->target, at,
             o->there.count, o->there.type, o->op);
    } else if (o->kind == FETCH_AND_OP) {
        MPI_Fetch_and_op(o->source_bytes, o->result_bytes, ITEM, o->target, at, o->op, program.win);
    } else {
        MPI_Compare_and_swap(o->source_bytes, o->compare_bytes, o->result_bytes, ITEM, o->target,
                             at, program.win);
    }
}

static void check_results(const struct operation *operation)
{
    items_check(&program.element, operation->expected, 2 * operation->length,
                operation->result_bytes, "what was fetched");
}

/* A program may free a datatype while an operation uses it. */
static void free_shapes(struct operation *operation)
{
    struct shape *shapes[] = {&operation->there, &operation->source, &operation->result};

    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        if (shapes[i]->type != ITEM) {
            MPI_Type_free(&shapes[i]->type);
        }
        free(shapes[i]->places);
    }
}

static void free_buffers(struct operation *operation)
{
    free(operation->operands);
    free(operation->source_bytes);
    free(operation->result_bytes);
    free(operation->expected);
}

/* Overwrites the operands as soon as MPI says that they may be reused. */
static void complete_locally(struct operation *operation)
{
    if (operation->has_request) {
        MPI_Wait(&operation->request, MPI_STATUS_IGNORE); // NOLINT(*.MPI-Checker)
    } else {
        MPI_Win_flush_local(operation->target, program.win);
    }
    memset(operation->source_bytes, 0, buffer_size(operation));
    check_results(operation);
}

static void perform(int origin, struct operation operation)
{
    bool completes_now = program.epoch >= LOCK && below(3) == 0;
    struct operation *kept = &program.pending[program.pending_count];

    apply_to_model(&operation);
    if (origin != program.rank) {
        free_shapes(&operation);
        free_buffers(&operation);
        return;
    }
    *kept = operation;
    program.pending_count++;
    make_buffers(kept);
    issue(kept);
    free_shapes(kept);
    if (completes_now) {
        complete_locally(kept);
    }
}

static void check_pending(void)
{
    for (; program.pending_count > 0; program.pending_count--) {
        struct operation *operation = &program.pending[program.pending_count - 1];

        MPI_Wait(&operation->request, MPI_STATUS_IGNORE); // NOLINT(*.MPI-Checker)
        check_results(operation);
        free_buffers(operation);
    }
}

/* Rounds */

static void visit(int origin, int target, size_t turn)
{
    static const enum kind kinds[] = {
        ACCUMULATE, GET_ACCUMULATE, FETCH_AND_OP, COMPARE_AND_SWAP, PUT, PUT, GET, GET};
    size_t room = aligned(program.parts[target].length / (size_t) (job.size + 1));
    size_t zone = (origin + turn) % (job.size + 1) * room;
    size_t common_zone = (job.size + turn) % (job.size + 1) * room;
    size_t count = room > 0 ? 1 + below(OPERATIONS_MAX) : 0;
    bool flushes = program.epoch >= LOCK && origin == program.rank;
    bool locks = program.epoch == LOCK && origin == program.rank;
    int lock = below(2) == 0 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE;

    if (locks) {
        MPI_Win_lock(lock, target, 0, program.win);
    }
    for (size_t i = 0; i < count; i++) {
        enum kind kind = kinds[below(COUNT_OF(kinds))];
        bool flushes_first = below(6) == 0;

        if (kind == COMPARE_AND_SWAP && program.element.family != INTEGER) {
            kind = FETCH_AND_OP;
        }
        if (flushes && flushes_first) {
            i % 2 == 0 ? MPI_Win_flush(target, program.win) : MPI_Win_flush_all(program.win);
        }
        perform(origin, operation_new(kind, target, zone, room));
    }
    if (room > 0) {
        struct operation addition = operation_new(ACCUMULATE, target, common_zone, room);

        addition.op = element_reduction(&program.element, &program.dice, true);
        perform(origin, addition);
    }
    if (locks) {
        MPI_Win_unlock(target, program.win);
    }
}

static void open_epoch(void)
{
    int modes = below(2) == 0 ? 0 : MPI_MODE_NOCHECK;
    MPI_Group all = MPI_GROUP_NULL;

    if (program.epoch == FENCE) {
        MPI_Win_fence(modes == 0 ? 0 : MPI_MODE_NOPRECEDE, program.win);
    } else if (program.epoch == PSCW) {
        MPI_Win_get_group(program.win, &all);
        MPI_Win_post(all, modes, program.win);
        if (modes != 0) {
            MPI_Barrier(program.comm);
        }
        MPI_Win_start(all, modes, program.win);
        MPI_Group_free(&all);
    } else {
        MPI_Barrier(program.comm);
    }
    if (program.epoch == LOCK_ALL) {
        MPI_Win_lock_all(modes, program.win);
    }
}

static void close_epoch(void)
{
    int done = below(2) == 0;

    if (program.epoch == FENCE) {
        MPI_Win_fence(done ? 0 : MPI_MODE_NOSUCCEED, program.win);
    } else if (program.epoch == PSCW) {
        MPI_Win_complete(program.win);
        if (done) {
            MPI_Win_wait(program.win);
        }
        while (!done) {
            MPI_Win_test(program.win, &done);
        }
    } else if (program.epoch == LOCK_ALL) {
        MPI_Win_unlock_all(program.win);
    }
    check_pending();
    if (program.epoch >= LOCK) {
        MPI_Barrier(program.comm);
    }
}

static void play_round(void)
{
    const struct part *own = &program.parts[program.rank];
    size_t turn = below((size_t) job.size + 1);

    program.epoch = below(EPOCHS);
    open_epoch();
    for (int origin = 0; origin < job.size; origin++) {
        for (int target = 0; target < job.size; target++) {
            visit(origin, target, turn);
        }
    }
    close_epoch();
    items_check(&program.element, own->model, own->length, program.memory, "the window");
}

/* Programs */

static void make_window(void)
{
    const struct part *own = &program.parts[program.rank];
    MPI_Aint size = (MPI_Aint) (own->length * program.element.extent);
    MPI_Aint starts[RANKS_MAX];
    MPI_Aint start = 0;

    if (program.kind == ALLOCATED) {
        MPI_Win_allocate(size, own->unit, MPI_INFO_NULL, program.comm, (void *) &program.memory,
                         &program.win);
    } else {
        program.memory = allocate(own->length + 1, program.element.extent);
    }
    if (program.kind == CREATED) {
        MPI_Win_create(program.memory, size, own->unit, MPI_INFO_NULL, program.comm, &program.win);
    } else if (program.kind == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, program.comm, &program.win);
        MPI_Win_attach(program.win, program.memory, size);
        MPI_Get_address(program.memory, &start);
    }
    if (size > 0) {
        memset(program.memory, 0, (size_t) size);
    }
    MPI_Allgather(&start, 1, MPI_AINT, starts, 1, MPI_AINT, program.comm);
    for (int rank = 0; rank < job.size; rank++) {
        program.parts[rank].start = starts[rank];
    }
}

static void run_program(uint64_t seed)
{
    static const size_t lengths[] = {0, 600, 12000, 800000, 800000}; /* in bytes */
    int key = 0;

    CHECK(job.size <= RANKS_MAX, "too many ranks");
    describe_step("the program of seed %d", (int) seed);
    program = (struct program){.dice = {seed}, .kind = seed % WINDOW_KINDS};
    program.element = element_numbered(is_ours() ? seed : PLAIN_ELEMENT);
    for (int rank = 0; rank < job.size; rank++) {
        struct part *part = &program.parts[rank];
        int place = (int) below(100);

        key = rank == job.rank ? place : key;
        part->length = lengths[below(COUNT_OF(lengths))] / program.element.extent;
        part->unit = program.kind == DYNAMIC ? 1 : 1 << below(4);
        part->model = allocate(part->length + 1, sizeof(struct item));
    }
    MPI_Comm_split(MPI_COMM_WORLD, 0, key, &program.comm);
    MPI_Comm_rank(program.comm, &program.rank);
    make_window();
    for (int round = 0; round < ROUNDS; round++) {
        play_round();
    }
    if (program.kind == DYNAMIC) {
        MPI_Win_detach(program.win, program.memory);
    }
    MPI_Win_free(&program.win);
    MPI_Comm_free(&program.comm);
    if (program.kind != ALLOCATED) {
        free(program.memory);
    }
    for (int rank = 0; rank < job.size; rank++) {
        free(program.parts[rank].model);
    }
}

/* On one host, Open MPI's own component serves the allocated windows. */
static void check_that_fabric_served(uint64_t programs)
{
    bool one_host = job.size <= job.ranks_per_host;

    check_counter(path_to(rank_after(-1)), "windows_opened", one_host ? programs / 2 : programs,
                  programs);
    claim(job.route[one_host ? SAME_PROCESS : OTHER_HOST], ATOMICS, programs / 2);
}

/* FABRIC_TEST_SEED in the environment gives other programs. */
JOB_SCENARIO(random_programs, ONE_SIDED)
{
    const char *chosen = getenv("FABRIC_TEST_SEED");
    uint64_t first = chosen != NULL ? strtoull(chosen, NULL, 0) : 0;

    for (uint64_t seed = first; seed < first + PROGRAMS; seed++) {
        run_program(seed);
    }
    check_that_fabric_served(PROGRAMS);
}

/* Like steady_traffic, this scenario runs until a script stops it. */
JOB_SCENARIO(steady_random_programs, ONE_SIDED)
{
    uint64_t seed = 0;

    for (int stop = 0; !stop; seed++) {
        run_program(seed);
        if (job.rank == 0) {
            give_cue("round");
            stop = has_cue("stop");
        }
        MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    check_that_fabric_served(seed);
}
