/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Frames between the processes of one host. Each has a mailbox at the start of its segment, with a
 * ring for every neighbour that writes to it, and a bell that says whether any ring has news. An
 * owner that computes has a thread asleep on a socket, and a neighbour then also sends a datagram.
 */
#ifndef FAB_MAILBOX_H
#define FAB_MAILBOX_H

#include "btl_fabric/util/list.h"
#include "btl_fabric/win/ring.h"
#include "btl_fabric/win/segment.h"

struct fab_mailbox_header;

/* Our own. All zeroes is a closed one. */
struct fab_mailbox {
    struct fab_mailbox_header *_Atomic header; /* NULL while it is closed */
    struct fab_segment segment;
    size_t size;
    int doorbell;               /* the socket */
    struct fab_ring_end *rings; /* as many as the header allows */
    struct fab_list neighbours;
};

/* Another process, in whose mailbox we have a ring. */
struct fab_neighbour {
    struct fab_list on_mailbox;
    struct fab_mailbox *own;
    struct fab_segment_name name;
    struct fab_mailbox_header *header; /* NULL if it is out of reach */
    struct fab_ring_end ring;
    bool is_gone;
};

/* `writer` is the secret of the sender's segment. */
typedef void fab_mail_handler(void *context, uint64_t writer, const struct fab_frame *frame);

/* `ranks` is how many the job has on this host. False if the system refuses. */
bool fab_mailbox_open(struct fab_mailbox *mailbox, unsigned ranks, uint64_t secret);
void fab_mailbox_close(struct fab_mailbox *mailbox);

static inline bool fab_mailbox_is_open(const struct fab_mailbox *mailbox)
{
    return mailbox->header != NULL;
}

/* Hands over the frames that have come, and returns their number. */
int fab_mailbox_read(struct fab_mailbox *mailbox, fab_mail_handler *handler, void *context);

/* Needs no lock. After it returns true, any news makes `doorbell` readable. */
bool fab_mailbox_prepare_to_sleep(struct fab_mailbox *mailbox);

/* Takes a ring in that process's mailbox, the first time. NULL if that cannot be done. */
struct fab_neighbour *fab_mailbox_meet(struct fab_mailbox *mailbox,
                                       const struct fab_segment_name *name);

/* Sets `is_gone` for each neighbour that has closed its mailbox or died. True if there is any. */
bool fab_mailbox_find_gone(struct fab_mailbox *mailbox);

/* Where the body of a frame goes, or NULL if there is no room. fab_neighbour_send has to follow. */
void *fab_neighbour_add(struct fab_neighbour *neighbour, uint8_t type, uint8_t tag, size_t length);
void fab_neighbour_send(struct fab_neighbour *neighbour);

#endif
