/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Carries frames between the processes of one host. Each process has a mailbox at the start of its
 * shared segment, with a ring for every neighbour that writes to it, and a flag, the bell, that
 * says whether any ring has new frames. While the owner computes, one of its threads sleeps on a
 * socket, the doorbell, and a neighbour then also sends a datagram to wake that thread.
 */
#ifndef FAB_MAILBOX_H
#define FAB_MAILBOX_H

#include "btl_fabric/util/list.h"
#include "btl_fabric/win/ring.h"
#include "btl_fabric/win/segment.h"

struct fab_mailbox_header;

/* This process's mailbox. All zeroes means closed. */
struct fab_mailbox {
    struct fab_mailbox_header *_Atomic header; /* NULL while it is closed */
    struct fab_segment segment;
    size_t size;
    int doorbell;               /* the socket on which a thread may sleep */
    struct fab_ring_end *rings; /* the reader's end of every ring that the header allows */
    struct fab_list neighbours;
};

/* Another process, in whose mailbox we have a ring. */
struct fab_neighbour {
    struct fab_list on_mailbox;
    struct fab_mailbox *own;
    struct fab_segment_name name;
    struct fab_mailbox_header *header; /* NULL if the neighbour's mailbox is out of reach */
    struct fab_ring_end ring;
    bool is_gone;
};

/*
 * `writer` identifies the sending process: it is the random `secret` in the struct fab_segment_name
 * of that process's segment.
 */
typedef void fab_mail_handler(void *context, uint64_t writer, const struct fab_frame *frame);

/* `ranks` is the number of the job's ranks on this host. Returns false if the system refuses. */
bool fab_mailbox_open(struct fab_mailbox *mailbox, unsigned ranks, uint64_t secret);
void fab_mailbox_close(struct fab_mailbox *mailbox);

static inline bool fab_mailbox_is_open(const struct fab_mailbox *mailbox)
{
    return mailbox->header != NULL;
}

/* Passes each frame that has arrived to `handler`, and returns the number of frames. */
int fab_mailbox_read(struct fab_mailbox *mailbox, fab_mail_handler *handler, void *context);

/* Needs no lock. After this returns true, a neighbour that writes makes `doorbell` readable. */
bool fab_mailbox_prepare_to_sleep(struct fab_mailbox *mailbox);

/*
 * Returns the neighbour whose segment is `name`. The first call claims a ring in that neighbour's
 * mailbox. Returns NULL if the mailbox cannot be reached.
 */
struct fab_neighbour *fab_mailbox_meet(struct fab_mailbox *mailbox,
                                       const struct fab_segment_name *name);

/*
 * Sets `is_gone` for each neighbour that has closed its mailbox or died. Returns true if any has
 * gone since the previous call.
 */
bool fab_mailbox_find_gone(struct fab_mailbox *mailbox);

/*
 * Adds a frame, and returns where its body goes, or NULL if there is no room. The caller must then
 * call fab_neighbour_send.
 */
void *fab_neighbour_add(struct fab_neighbour *neighbour, uint8_t type, uint8_t tag, size_t length);
void fab_neighbour_send(struct fab_neighbour *neighbour);

#endif
