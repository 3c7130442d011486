/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A schedule is what one rank does for one segment of a call. Its steps are taken in order. A send
 * or receive step only starts its message. A wait step, and the end of the schedule, wait for all
 * messages that have been started.
 */
#ifndef FAB_COLL_SCHEDULE_H
#define FAB_COLL_SCHEDULE_H

#include "btl_fabric/coll/coll.h"

/* Each schedule has its own scratch buffers, which are sized to fit its steps. */
enum fab_buffer_name {
    FAB_SCRATCH_A,
    FAB_SCRATCH_B,
    FAB_SCRATCH_C,
    FAB_SCRATCH_COUNT,
    FAB_INPUT = FAB_SCRATCH_COUNT,
    FAB_OUTPUT,
};

struct fab_place {
    enum fab_buffer_name buffer;
    int64_t offset;
};

enum fab_step_kind {
    FAB_STEP_SEND,
    FAB_STEP_RECEIVE,
    FAB_STEP_WAIT,
    FAB_STEP_COPY,
    FAB_STEP_REDUCE, /* combines `from` into `to` */
};

/* A copy is made `count` times, and its source and target advance by their strides each time. */
struct fab_repeats {
    size_t count;
    size_t from_stride;
    size_t to_stride;
};

struct fab_step {
    enum fab_step_kind kind;
    uint32_t rank; /* at the other end of a message */
    struct fab_place from;
    struct fab_place to;
    size_t length;
    union {
        struct fab_repeats repeats;
        void *message; /* the executor's handle, while a send or receive is under way */
    };
};

/* With all fields but `call` zero, the schedule is empty. The caller frees `steps`. */
struct fab_schedule {
    const struct fab_coll_call *call;
    struct fab_step *steps;
    size_t count;
    size_t room;
    size_t scratch_lengths[FAB_SCRATCH_COUNT];
    bool is_incomplete; /* a step was dropped because memory ran out */
};

static inline struct fab_place fab_scratch(enum fab_buffer_name buffer)
{
    return (struct fab_place){.buffer = buffer};
}

static inline struct fab_place fab_place_after(struct fab_place place, size_t length)
{
    return (struct fab_place){place.buffer, place.offset + (int64_t) length};
}

static inline bool fab_is_same_place(struct fab_place a, struct fab_place b)
{
    return a.buffer == b.buffer && a.offset == b.offset;
}

/* A place with gaps can be copied from or to, but cannot be the buffer of a send or receive. */
bool fab_has_gaps(const struct fab_coll_call *call, struct fab_place place);

/* Returns `place` if it has no gaps, and otherwise the start of the buffer `scratch`. */
struct fab_place fab_place_for_message(const struct fab_schedule *schedule, struct fab_place place,
                                       enum fab_buffer_name scratch);

/* A message may be empty. A copy or a reduction that would do nothing is left out. */
void fab_add_send(struct fab_schedule *schedule, uint32_t rank, struct fab_place from,
                  size_t length);
void fab_add_receive(struct fab_schedule *schedule, uint32_t rank, struct fab_place to,
                     size_t length);
void fab_add_wait(struct fab_schedule *schedule);
void fab_add_reduce(struct fab_schedule *schedule, struct fab_place from, struct fab_place into,
                    size_t length);

/* At most one of the places may have gaps. */
void fab_add_copy(struct fab_schedule *schedule, struct fab_place from, struct fab_place to,
                  size_t length);
void fab_add_repeated_copy(struct fab_schedule *schedule, struct fab_place from,
                           struct fab_place to, size_t length, struct fab_repeats repeats);

#endif
