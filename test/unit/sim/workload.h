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
    SIM_IN_PACKET = 1 << 1, /* written into a borrowed packet, if one is to be had */
    SIM_TRY_NOW = 1 << 2,   /* by fab_send_now, if that accepts the message */
    SIM_EXPECTS_GET = 1 << 3,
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

/* What the receiver of a large message does when the request for a get arrives. */
enum sim_answer {
    SIM_GETS_AT_ONCE,
    SIM_GETS_LATER,     /* after a round trip */
    SIM_GETS_THE_START, /* as its buffer is too short */
    SIM_ASKS_FOR_COPY,  /* as its buffer is not contiguous */
    SIM_IGNORES_IT,
    SIM_ANSWER_COUNT
};

/*
 * Sends a large message as ob1 does: a request that expects a get, the get, and a report that the
 * get is done.
 */
void sim_rendezvous(unsigned from, unsigned to, size_t length, enum sim_answer answer);

/* Submits enough large messages for a stream to open, where that is possible, and waits for it. */
void sim_open_stream(unsigned from, unsigned to);

/* Small messages back and forth, each sent when the one before it arrives. */
void sim_dialogue(unsigned from, unsigned to, unsigned messages);

/* Submits an operation of any kind and size. */
void sim_random_operation(unsigned from, unsigned to);

/*
 * Until the next sim_settle, `rank` need not receive messages from `peer`, nor finish accesses to
 * it.
 */
void sim_excuse(unsigned rank, unsigned peer);

/* world.c calls these. Tests also pass sim_unfinished_work to sim_run_until. */
void sim_workload_reset(void);
void sim_check_message(struct sim_rank *rank, unsigned from, uint8_t tag, const void *data,
                       size_t length);
const char *sim_unfinished_work(void);
void sim_workload_audit(void);
void sim_workload_free(void);

#endif
