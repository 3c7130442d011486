/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Checked traffic between simulated ranks. Messages must arrive once, in order and intact; each
 * operation must complete once; and from then on, its memory must be left alone.
 */
#ifndef SIM_WORKLOAD_H
#define SIM_WORKLOAD_H

#include "test/unit/sim/world.h"

enum {
    SIM_MAY_HOLD = 1 << 0,
    SIM_MAY_ZERO_COPY = 1 << 1,
    SIM_TRY_NOW = 1 << 2, /* by fab_send_now, if it will */
    SIM_INVITES_GET = 1 << 3,
};

struct sim_workload {
    unsigned reaction_percent; /* of messages, whose callback sends or calls progress */
    bool takes_anything;       /* messages are read, but not expected */
    void (*on_message)(struct sim_rank *rank); /* runs inside each callback, if set */
    unsigned pending;                          /* operations */
    unsigned completed;
    unsigned failed;
    unsigned received;
    unsigned rendezvous_done;
};

extern struct sim_workload workload;

void sim_send(unsigned from, unsigned to, size_t length, unsigned flags);
void sim_put(unsigned from, unsigned to, size_t length);
void sim_get(unsigned from, unsigned to, size_t length);
void sim_increment(unsigned from, unsigned to);

/* What the receiver of a large message does with its invitation. */
enum sim_answer {
    SIM_GETS_AT_ONCE,
    SIM_GETS_LATER,     /* after a round trip */
    SIM_GETS_THE_START, /* as its buffer is too short */
    SIM_ASKS_FOR_COPY,  /* as its buffer is in pieces */
    SIM_IGNORES_IT,
    SIM_ANSWER_COUNT
};

/* A large message, by the host's protocol: an invitation, a get, and a report that it is done. */
void sim_rendezvous(unsigned from, unsigned to, size_t length, enum sim_answer answer);

/* Plans enough large messages for a stream to open where one can, and waits for that. */
void sim_open_stream(unsigned from, unsigned to);

/* Small messages back and forth, each sent when the one before it arrives. */
void sim_dialogue(unsigned from, unsigned to, unsigned messages);

/* Of any kind and size. */
void sim_random_operation(unsigned from, unsigned to);

/* Until the next settling, `rank` need not take messages from `peer`, nor finish accesses with it.
 */
void sim_excuse(unsigned rank, unsigned peer);

/* For the world. */
void sim_workload_reset(void);
void sim_check_message(struct sim_rank *rank, unsigned from, uint8_t tag, const void *data,
                       size_t length);
const char *sim_unfinished_work(void);
void sim_workload_audit(void);
void sim_workload_free(void);

#endif
