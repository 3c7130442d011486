/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Collectives that move each byte into or out of a host as few times as they can, because the ranks
 * of a host share its network bandwidth.
 *
 * A call is cut into segments. For each segment, an algorithm writes this rank's schedule: a list
 * of sends, receives, copies and reductions. One executor runs the schedules of several segments at
 * once, which pipelines the work within and between hosts. The executor sends and receives only
 * through callbacks that its caller provides.
 */
#ifndef FAB_COLL_H
#define FAB_COLL_H

#include <stdbool.h>

#include "btl_fabric/common/layout.h"

enum {
    /* Raise this with any change to a call's messages. All ranks must have the same version. */
    FAB_COLL_VERSION = 3,
    /* A call has at most this many segments under way, and each has a tag of its own. */
    FAB_COLL_TAGS = 16,
};

/* Which rank is on which host (placement.c) */

/*
 * A rank's position is its index in a list of the ranks of the first host, then those of the
 * second, and so on. Hosts are numbered in the order of their lowest ranks.
 */
struct fab_placement {
    uint32_t ranks;
    uint32_t hosts;
    uint32_t most_on_a_host;
    uint32_t *rank_at;     /* by position */
    uint32_t *position_of; /* by rank */
    uint32_t *first;       /* the position of each host's first rank, and then `ranks` */
    uint32_t storage[];
};

/*
 * Ranks with equal ids share a host. The caller frees the result, which is NULL if out of memory.
 */
struct fab_placement *fab_place_ranks(const uint64_t *host_ids, uint32_t ranks);

uint32_t fab_host_of_rank(const struct fab_placement *placement, uint32_t rank);

/* A call */

enum fab_coll_kind {
    FAB_BARRIER,
    FAB_BCAST,
    FAB_REDUCE,
    FAB_ALLREDUCE,
    FAB_REDUCE_SCATTER,
    FAB_REDUCE_SCATTER_BLOCK,
    FAB_ALLGATHER,
    FAB_ALLGATHERV,
    FAB_ALLTOALL,
    FAB_COLL_KIND_COUNT
};

/*
 * The unit of a call's lengths and offsets. In a reduction, the unit is an item of the datatype,
 * and the operation must be commutative. Other calls count bytes, since their ranks may each use a
 * different datatype.
 */
struct fab_unit {
    size_t size;        /* the bytes that a unit takes in a message */
    int64_t extent;     /* the distance from one unit to the next in memory */
    int64_t first_byte; /* the offset of a unit's first byte from its address */
    size_t span;        /* from a unit's first byte to just past its last */
};

/* One of the program's buffers. */
struct fab_coll_buffer {
    uint64_t address;
    /*
     * The runs and the extent of one item. Set only if the call counts bytes and the buffer is not
     * contiguous. Offsets then count only the bytes that the items hold, and not the gaps.
     */
    struct fab_layout item;
};

/* One rank's part of the output of an allgatherv, or of the input of a reduce-scatter. */
struct fab_block {
    int64_t offset;
    size_t length;
    size_t start; /* set by fab_collective_start: the total length of all earlier blocks */
};

struct fab_coll_call {
    enum fab_coll_kind kind;
    const struct fab_placement *placement;
    struct fab_unit unit;
    size_t length;       /* of the message, or of all the ranks' blocks together */
    bool has_fast_links; /* a host's link is faster than one rank can send */

    /* fab_coll_improves does not read the fields below. */
    uint32_t rank;
    uint32_t root;
    /*
     * The input lies in the output buffer, as with MPI_IN_PLACE. An allgather's input always does.
     */
    bool in_place;
    struct fab_coll_buffer input;
    struct fab_coll_buffer output; /* also the one buffer of a broadcast */
    struct fab_block *blocks;      /* by position; NULL if they are equal and in rank order */
};

/* Whether an algorithm here beats those that ignore hosts. All ranks get the same answer. */
bool fab_coll_improves(const struct fab_coll_call *call);

/* The executor (execute.c) */

/* Each function gets the `context` of fab_collective_start. Counts are in the call's units. */
struct fab_coll_callbacks {
    /*
     * These start a message, and return its handle, or NULL if it has completed already. A
     * synchronous send completes only once its receive has been started.
     */
    void *(*send)(void *context, const void *data, size_t count, uint32_t rank, unsigned tag,
                  bool is_synchronous);
    void *(*receive)(void *context, void *data, size_t count, uint32_t rank, unsigned tag);
    /* Whether the message has completed. Once this returns true, the handle is not used again. */
    bool (*has_ended)(void *context, void *message);
    /*
     * These two are for reductions. In a copy, `to` may overlap `from` if it is the lower address.
     */
    void (*copy)(void *context, const void *from, void *to, size_t count);
    void (*reduce)(void *context, const void *from, void *into, size_t count);
};

/* Runs one call at a time, and keeps some scratch memory from each for the next. */
struct fab_collective;

enum fab_coll_state {
    FAB_COLL_RUNS,
    FAB_COLL_DONE,
    FAB_COLL_OUT_OF_MEMORY,
};

/* Returns NULL if out of memory. */
struct fab_collective *fab_collective_new(void);

/*
 * The call must be one that fab_coll_improves accepts. The call and all that it points to must stay
 * valid until it has ended. Returns false if out of memory.
 */
bool fab_collective_start(struct fab_collective *collective, const struct fab_coll_call *call,
                          const struct fab_coll_callbacks *callbacks, void *context);

/*
 * Takes every step that does not have to wait. Once the result is not FAB_COLL_RUNS, the call has
 * ended, and none of its messages is under way.
 */
enum fab_coll_state fab_collective_advance(struct fab_collective *collective);

/* No call may be running. `collective` may be NULL. */
void fab_collective_free(struct fab_collective *collective);

#endif
