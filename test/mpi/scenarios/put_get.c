/* SPDX-License-Identifier: BSD-3-Clause */
/* MPI_Put and MPI_Get on every kind of window, under every kind of synchronisation. */
#include "test/mpi/scenarios/shapes.h"
#include "test/mpi/scenarios/window.h"

/*
 * Sizes on either side of these limits: inject, a buffer class, a shm packet, a frame, and an RDMA
 * chunk.
 */
static const size_t sizes[] = {1,    8,    63,   65,   129,  255,   257,       4000,
                               4071, 4097, 8191, 8192, 8193, 70001, 256 * KIB, MIB + 1};

/* The slots in the window are separated by blank gaps of odd length. */
enum {
    SLOTS = COUNT_OF(sizes),
    GAP = 13
};

/* What makes an operation complete. */
enum completion {
    END_OF_EPOCH,
    FLUSH,
    REQUEST
};

struct access {
    const struct window *window;
    enum epoch epoch;
    enum completion completion;
    int steps;
};

static size_t slot_offset(size_t slot)
{
    size_t offset = GAP;

    for (size_t i = 0; i < slot; i++) {
        offset += sizes[i] + GAP;
    }
    return offset;
}

static uint64_t slot_seed(int origin, size_t slot)
{
    return message_seed(origin, 0, 0, sizes[slot]);
}

static void check_slots(const struct access *access)
{
    const uint8_t *memory = access->window->memory.data;

    blank_check(memory, GAP);
    for (size_t i = 0; i < SLOTS; i++) {
        pattern_check(memory + slot_offset(i), sizes[i], slot_seed(rank_after(-access->steps), i));
        blank_check(memory + slot_offset(i) + sizes[i], GAP);
    }
}

static void put_slots(const struct access *access)
{
    const struct window *window = access->window;
    int target = rank_after(access->steps);
    struct buffer out[SLOTS];

    memset(window->memory.data, BLANK, window->memory.size);
    epoch_open(window, access->epoch, access->steps);
    for (size_t i = 0; i < SLOTS; i++) {
        MPI_Aint at = window_at(window, target, slot_offset(i));
        MPI_Request request = MPI_REQUEST_NULL;
        int size = (int) sizes[i];

        out[i] = buffer_filled(sizes[i], slot_seed(job.rank, i));
        if (access->completion == REQUEST) {
            MPI_Rput(out[i].data, size, MPI_BYTE, target, at, size, MPI_BYTE, window->handle,
                     &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            memset(out[i].data, 0, sizes[i]); /* The buffer is the caller's again. */
        } else {
            MPI_Put(out[i].data, size, MPI_BYTE, target, at, size, MPI_BYTE, window->handle);
        }
        window_claim(window, target, PUT_BYTES, sizes[i]);
    }
    if (access->completion == FLUSH) {
        MPI_Win_flush(target, window->handle);
        meet();
        check_slots(access);
    }
    epoch_close(window, access->epoch, access->steps);
    check_slots(access);
    for (size_t i = 0; i < SLOTS; i++) {
        buffer_free(out[i]);
    }
}

static void get_slots(const struct access *access)
{
    const struct window *window = access->window;
    int target = rank_after(access->steps);
    struct buffer in[SLOTS];

    epoch_open(window, access->epoch, access->steps);
    for (size_t i = 0; i < SLOTS; i++) {
        MPI_Aint at = window_at(window, target, slot_offset(i));
        MPI_Request request = MPI_REQUEST_NULL;
        int size = (int) sizes[i];

        in[i] = buffer_blank(sizes[i]);
        if (access->completion == REQUEST) {
            MPI_Rget(in[i].data, size, MPI_BYTE, target, at, size, MPI_BYTE, window->handle,
                     &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else {
            MPI_Get(in[i].data, size, MPI_BYTE, target, at, size, MPI_BYTE, window->handle);
        }
        if (access->completion == FLUSH) {
            MPI_Win_flush_local(target, window->handle);
        }
        if (access->completion != END_OF_EPOCH) {
            pattern_check(in[i].data, sizes[i], slot_seed(job.rank, i));
        }
        window_claim(window, target, GET_BYTES, sizes[i]);
    }
    epoch_close(window, access->epoch, access->steps);
    for (size_t i = 0; i < SLOTS; i++) {
        buffer_consume(in[i], slot_seed(job.rank, i));
    }
}

/* All ranks act at once. Each accesses itself, the next rank, and a rank on the next host. */
static void put_and_get(enum epoch epoch, enum completion completion)
{
    const int steps[] = {0, 1, job.ranks_per_host};
    const bool distinct[] = {true, job.size > 1,
                             job.ranks_per_host > 1 && job.size > job.ranks_per_host};

    for (enum window_kind kind = 0; kind < WINDOW_KINDS; kind++) {
        struct window window = window_new(kind, slot_offset(SLOTS), false);

        for (size_t i = 0; i < COUNT_OF(steps); i++) {
            struct access access = {&window, epoch, completion, steps[i]};

            if (distinct[i]) {
                describe_step("put, window kind %d, %d ranks ahead", kind, steps[i]);
                put_slots(&access);
                describe_step("get, window kind %d, %d ranks ahead", kind, steps[i]);
                get_slots(&access);
            }
        }
        window_free(&window);
    }
}

#define PUT_GET_SCENARIO(id, epoch, completion) \
    JOB_SCENARIO(id, ONE_SIDED)                 \
    {                                           \
        put_and_get(epoch, completion);         \
    }

PUT_GET_SCENARIO(rma_fence, FENCE, END_OF_EPOCH)
PUT_GET_SCENARIO(rma_pscw, PSCW, END_OF_EPOCH)
PUT_GET_SCENARIO(rma_lock, LOCK, END_OF_EPOCH)
PUT_GET_SCENARIO(rma_lock_all, LOCK_ALL, END_OF_EPOCH)
PUT_GET_SCENARIO(rma_flush, LOCK_ALL, FLUSH)
PUT_GET_SCENARIO(rma_requests, LOCK, REQUEST)

static void put_and_get_shaped(const struct window *window, enum shape local, enum shape remote)
{
    size_t size = window->memory.size / SHAPE_SPREAD;
    int target = rank_after(1);
    MPI_Aint at = window_at(window, target, 0);
    MPI_Datatype type = shape_type(remote, size);
    struct shaped out = shaped_filled(local, size, (uint64_t) job.rank);
    struct shaped in = shaped_blank(local, size);

    describe_step("window kind %d, shape %d here and %d there", window->kind, local, remote);
    memset(window->memory.data, BLANK, window->memory.size);
    epoch_open(window, LOCK, 1);
    MPI_Put(out.address, 1, out.type, target, at, 1, type, window->handle);
    MPI_Win_flush(target, window->handle);
    MPI_Get(in.address, 1, in.type, target, at, 1, type, window->handle);
    epoch_close(window, LOCK, 1);
    shape_check(window->memory.data, remote, size, (uint64_t) rank_after(-1));
    shaped_consume(&out, (uint64_t) job.rank);
    shaped_consume(&in, (uint64_t) job.rank);
    MPI_Type_free(&type);
    window_claim(window, target, PUT_BYTES, size);
    window_claim(window, target, GET_BYTES, size);
}

JOB_SCENARIO(rma_datatypes, ONE_SIDED)
{
    enum {
        UNITS = 200
    };

    for (enum window_kind kind = 0; kind < WINDOW_KINDS; kind++) {
        struct window window = window_new(kind, (size_t) UNITS * SHAPE_UNIT * SHAPE_SPREAD, false);

        put_and_get_shaped(&window, STRIDED, CONTIGUOUS);
        put_and_get_shaped(&window, CONTIGUOUS, INDEXED);
        put_and_get_shaped(&window, STRUCT, STRIDED);
        window_free(&window);
    }
}

/*
 * The target hears of each flush outside MPI and reads its memory with no further MPI call. It
 * polls seldom, so a put that completed before it landed would be caught still on its way.
 */
PAIR_SCENARIO(completion_is_visibility, ONE_SIDED)
{
    enum {
        ROUNDS = 4
    };
    struct window window = window_new(CREATED, sizes[SLOTS - 1], false);

    MPI_Win_lock_all(0, window.handle);
    for (size_t i = 0; i < (size_t) ROUNDS * SLOTS; i++) {
        struct buffer out = buffer_filled(pair->sends ? sizes[i % SLOTS] : 0, i);

        describe_step("put of %zu bytes to rank %d", sizes[i % SLOTS], pair->to);
        if (pair->sends) {
            MPI_Put(out.data, (int) out.size, MPI_BYTE, pair->to, 0, (int) out.size, MPI_BYTE,
                    window.handle);
            MPI_Win_flush(pair->to, window.handle);
            window_claim(&window, pair->to, PUT_BYTES, out.size);
        }
        meet();
        pattern_check(window.memory.data, pair->receives ? sizes[i % SLOTS] : 0, i);
        meet_outside_mpi();
        buffer_free(out);
    }
    MPI_Win_unlock_all(window.handle);
    window_free(&window);
}

/* A put that osc/rdma sends to the wrong rank leaves a slot blank, or with another's pattern. */
JOB_SCENARIO(put_to_every_rank, ONE_SIDED)
{
    const int size = 64;
    struct window window = window_new(ALLOCATED, (size_t) size * job.size, false);
    struct buffer out = buffer_blank((size_t) size * job.size);

    epoch_open(&window, FENCE, 0);
    for (int target = 0; target < job.size; target++) {
        uint8_t *slot = out.data + (size_t) size * target;

        pattern_fill(slot, size, message_seed(job.rank, target, 0, size));
        MPI_Put(slot, size, MPI_BYTE, target, (MPI_Aint) size * job.rank, size, MPI_BYTE,
                window.handle);
        window_claim(&window, target, PUT_BYTES, size);
    }
    epoch_close(&window, FENCE, 0);
    for (int origin = 0; origin < job.size; origin++) {
        pattern_check(window.memory.data + (size_t) size * origin, size,
                      message_seed(origin, job.rank, 0, size));
    }
    buffer_free(out);
    window_free(&window);
}
