/* SPDX-License-Identifier: BSD-3-Clause */
/* Every accumulate call with every operation, on 32 and 64 bits, aligned or not. */
#include "test/mpi/scenarios/window.h"

enum call {
    ACCUMULATE,
    GET_ACCUMULATE,
    FETCH_AND_OP,
    REQUEST_BASED,
    CALLS
};

/* An item sits in the middle of a cell, whose other bytes must not change. */
enum {
    CELL_SIZE = 24,
    ALIGNED = 8,
    MISALIGNED = 9,
    MAX_TRIALS = 1024
};

union value {
    int32_t int32;
    int64_t int64;
    float real32;
    double real64;
};

struct type {
    MPI_Datatype handle;
    size_t size;
    bool real;
};

struct trial {
    struct type type;
    MPI_Op op;
    enum call call;
    size_t offset;
    union value before;
    union value operand;
};

static union value make_value(const struct type *type, int64_t number)
{
    union value value = {0};

    if (type->real && type->size == sizeof(float)) {
        value.real32 = (float) number / 4;
    } else if (type->real) {
        value.real64 = (double) number / 4;
    } else if (type->size == sizeof(int32_t)) {
        value.int32 = (int32_t) number;
    } else {
        value.int64 = number * 1000003; /* Reaches the upper half. */
    }
    return value;
}

/* Open MPI's own reduction, which involves no transport, is the reference. */
static union value outcome(const struct trial *trial)
{
    union value value = trial->before;

    if (trial->op == MPI_REPLACE) {
        return trial->operand;
    }
    if (trial->op != MPI_NO_OP) {
        MPI_Reduce_local(&trial->operand, &value, 1, trial->type.handle, trial->op);
    }
    return value;
}

static size_t add_trials(struct trial *trials, size_t count, struct trial trial)
{
    /* Opposite signs tell signed from unsigned, and a zero tells the logical operations apart. */
    static const int64_t numbers[][2] = {{-7001, 30}, {12345, -6}, {0, 9}, {4660, 4097}, {77, 0}};

    for (trial.call = trial.op == MPI_NO_OP; trial.call < CALLS; trial.call++) {
        for (size_t place = ALIGNED; place <= MISALIGNED; place++, count++) {
            const int64_t *pick = numbers[count % COUNT_OF(numbers)];

            CHECK(count < MAX_TRIALS, "too many trials");
            trial.offset = count * CELL_SIZE + place;
            trial.before = make_value(&trial.type, pick[0]);
            trial.operand = make_value(&trial.type, pick[1]);
            trials[count] = trial;
        }
    }
    return count;
}

static size_t plan_trials(struct trial *trials)
{
    enum {
        OPS_ON_REALS = 6
    };
    const MPI_Op ops[] = {MPI_SUM,  MPI_PROD, MPI_MIN,  MPI_MAX,  MPI_REPLACE, MPI_NO_OP,
                          MPI_BAND, MPI_BOR,  MPI_BXOR, MPI_LAND, MPI_LOR,     MPI_LXOR};
    const struct type types[] = {{MPI_INT32_T, 4, false}, {MPI_UINT32_T, 4, false},
                                 {MPI_INT64_T, 8, false}, {MPI_UINT64_T, 8, false},
                                 {MPI_FLOAT, 4, true},    {MPI_DOUBLE, 8, true}};
    size_t count = 0;

    for (size_t type = 0; type < COUNT_OF(types); type++) {
        for (size_t op = 0; op < (types[type].real ? OPS_ON_REALS : COUNT_OF(ops)); op++) {
            count = add_trials(trials, count, (struct trial){.type = types[type], .op = ops[op]});
        }
    }
    return count;
}

static void describe_trial(const struct window *window, const struct trial *trial)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length = 0;

    MPI_Type_get_name(trial->type.handle, name, &length);
    describe_step("window kind %d, call %d, operation %d on %s at offset %zu", window->kind,
                  trial->call, (int) MPI_Op_c2f(trial->op), name, trial->offset);
}

static void perform(const struct window *window, int target, const struct trial *trial)
{
    MPI_Aint at = window_at(window, target, trial->offset);
    MPI_Datatype type = trial->type.handle;
    struct buffer fetched = buffer_blank(trial->type.size);
    MPI_Request request = MPI_REQUEST_NULL;

    describe_trial(window, trial);
    if (trial->call == ACCUMULATE) {
        MPI_Accumulate(&trial->operand, 1, type, target, at, 1, type, trial->op, window->handle);
    } else if (trial->call == GET_ACCUMULATE) {
        MPI_Get_accumulate(&trial->operand, 1, type, fetched.data, 1, type, target, at, 1, type,
                           trial->op, window->handle);
    } else if (trial->call == FETCH_AND_OP) {
        MPI_Fetch_and_op(&trial->operand, fetched.data, type, target, at, trial->op,
                         window->handle);
    } else {
        MPI_Rget_accumulate(&trial->operand, 1, type, fetched.data, 1, type, target, at, 1, type,
                            trial->op, window->handle, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Win_flush(target, window->handle);
    if (trial->call != ACCUMULATE) {
        same_check(fetched.data, &trial->before, fetched.size);
    }
    buffer_free(fetched);
}

static void check_cell(const struct window *window, const struct trial *trial)
{
    const uint8_t *item = window->memory.data + trial->offset;
    size_t lead = trial->offset % CELL_SIZE;
    union value expected = outcome(trial);

    describe_trial(window, trial);
    blank_check(item - lead, lead);
    same_check(item, &expected, trial->type.size);
    blank_check(item + trial->type.size, CELL_SIZE - lead - trial->type.size);
}

static void run_trials(const struct pair *pair, enum window_kind kind, bool intrinsic)
{
    static struct trial trials[MAX_TRIALS];
    size_t count = plan_trials(trials);
    struct window window = window_new(kind, count * CELL_SIZE, intrinsic);

    for (size_t i = 0; i < count; i++) {
        memcpy(window.memory.data + trials[i].offset, &trials[i].before, trials[i].type.size);
    }
    epoch_open(&window, LOCK_ALL, 0);
    for (size_t i = 0; pair->sends && i < count; i++) {
        perform(&window, pair->to, &trials[i]);
    }
    meet();
    for (size_t i = 0; pair->receives && i < count; i++) {
        check_cell(&window, &trials[i]);
    }
    epoch_close(&window, LOCK_ALL, 0);
    if (pair->sends) {
        /* An aligned item needs at least one atomic, either to change it or to lock it. */
        window_claim(&window, pair->to, ATOMICS, pair->distance == OTHER_HOST ? count / 2 : 0);
    }
    window_free(&window);
}

PAIR_SCENARIO(every_operation, ONE_SIDED)
{
    run_trials(pair, CREATED, false);
}

PAIR_SCENARIO(every_operation_intrinsic, ONE_SIDED)
{
    for (enum window_kind kind = 0; kind < WINDOW_KINDS; kind++) {
        run_trials(pair, kind, true);
    }
}

static void compare_and_swap(const struct window *window, const struct pair *pair, struct type type,
                             size_t offset)
{
    const union value first = make_value(&type, -7001);
    const union value second = make_value(&type, 12345);
    /* The first attempt must fail and the second succeed. */
    const union value *compared[] = {&second, &first};
    const struct trial result = {type, MPI_REPLACE, CALLS, offset, first, second};

    describe_trial(window, &result);
    memset(window->memory.data, BLANK, CELL_SIZE);
    memcpy(window->memory.data + offset, &first, type.size);
    epoch_open(window, LOCK_ALL, 0);
    for (size_t i = 0; pair->sends && i < COUNT_OF(compared); i++) {
        struct buffer fetched = buffer_blank(type.size);

        MPI_Compare_and_swap(&second, compared[i], fetched.data, type.handle, pair->to,
                             window_at(window, pair->to, offset), window->handle);
        MPI_Win_flush(pair->to, window->handle);
        same_check(fetched.data, &first, type.size);
        buffer_free(fetched);
        window_claim(window, pair->to, ATOMICS, pair->distance == OTHER_HOST);
    }
    epoch_close(window, LOCK_ALL, 0);
    if (pair->receives) {
        check_cell(window, &result);
    }
}

PAIR_SCENARIO(compare_and_swap_outcomes, ONE_SIDED)
{
    for (int variant = 0; variant < 2 * WINDOW_KINDS; variant++) {
        struct window window = window_new(variant / 2, CELL_SIZE, variant % 2);

        for (size_t offset = ALIGNED; offset <= MISALIGNED; offset++) {
            compare_and_swap(&window, pair, (struct type){MPI_INT32_T, 4, false}, offset);
            compare_and_swap(&window, pair, (struct type){MPI_INT64_T, 8, false}, offset);
        }
        window_free(&window);
    }
}

/* Every rank adds an array to the next rank's, under each kind of epoch, and reads it back. */
JOB_SCENARIO(accumulate_arrays, ONE_SIDED)
{
    enum {
        ITEMS = 5000
    };
    static int64_t terms[ITEMS];
    static int64_t fetched[ITEMS];
    int target = rank_after(1);

    for (int i = 0; i < ITEMS; i++) {
        terms[i] = i + 1;
    }
    for (enum window_kind kind = 0; kind < WINDOW_KINDS; kind++) {
        struct window window = window_new(kind, sizeof(terms), false);
        const int64_t *sums = memset(window.memory.data, 0, sizeof(terms));
        MPI_Aint at = window_at(&window, target, 0);

        for (enum epoch epoch = 0; epoch < EPOCHS; epoch++) {
            describe_step("window kind %d, epoch kind %d", kind, epoch);
            epoch_open(&window, epoch, 1);
            MPI_Accumulate(terms, ITEMS, MPI_INT64_T, target, at, ITEMS, MPI_INT64_T, MPI_SUM,
                           window.handle);
            MPI_Get_accumulate(terms, ITEMS, MPI_INT64_T, fetched, ITEMS, MPI_INT64_T, target, at,
                               ITEMS, MPI_INT64_T, MPI_SUM, window.handle);
            epoch_close(&window, epoch, 1);
            for (int i = 0; i < ITEMS; i++) {
                CHECK(fetched[i] == terms[i] * (2 * epoch + 1) && sums[i] == fetched[i] + terms[i],
                      "item %d is wrong", i);
            }
            window_claim(&window, target, ANY_BYTES, 2 * sizeof(terms));
        }
        window_free(&window);
    }
}

/* In Open MPI 4.1.1 to 4.1.4, osc/rdma by itself returns the wrong bytes for such short runs. */
JOB_SCENARIO(get_accumulate_strided, ONE_SIDED)
{
    enum {
        RUNS = 5,
        RUN = 3,
        STRIDE = 4,
        ITEMS = RUNS * STRIDE
    };
    int64_t terms[ITEMS];
    int64_t fetched[ITEMS] = {0};
    struct window window = window_new(CREATED, sizeof(terms), false);
    int64_t *sums = (int64_t *) window.memory.data;
    MPI_Datatype runs = MPI_DATATYPE_NULL;

    MPI_Type_vector(RUNS, RUN, STRIDE, MPI_INT64_T, &runs);
    MPI_Type_commit(&runs);
    for (int i = 0; i < ITEMS; i++) {
        terms[i] = i + 1;
        sums[i] = 1000 + i;
    }
    epoch_open(&window, LOCK, 1);
    MPI_Get_accumulate(terms, 1, runs, fetched, 1, runs, rank_after(1), 0, 1, runs, MPI_SUM,
                       window.handle);
    epoch_close(&window, LOCK, 1);
    for (int i = 0; i < ITEMS; i++) {
        bool in_run = i % STRIDE < RUN;

        CHECK(fetched[i] == (in_run ? 1000 + i : 0), "fetched item %d is wrong", i);
        CHECK(sums[i] == 1000 + i + (in_run ? terms[i] : 0), "sum %d is wrong", i);
    }
    window_claim(&window, rank_after(1), ANY_BYTES, sizeof(int64_t) * RUNS * RUN);
    MPI_Type_free(&runs);
    window_free(&window);
}
