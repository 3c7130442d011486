/* SPDX-License-Identifier: BSD-3-Clause */
/* Operations, and the memory regions that they refer to. The caller allocates both structs. */
#ifndef FAB_OP_H
#define FAB_OP_H

#include "btl_fabric/util/basics.h"
#include "btl_fabric/util/list.h"
#include "btl_fabric/wire/wire.h"

enum {
    FAB_ACCESS_REMOTE_READ = 1 << 0,
    FAB_ACCESS_REMOTE_WRITE = 1 << 1,
    FAB_ACCESS_REMOTE_ATOMIC = 1 << 2,
    FAB_ACCESS_LOCAL_WRITE = 1 << 3,
};

/* Whether the data of an RMA read may be stored in a region with this access. */
static inline bool fab_access_writes(unsigned access)
{
    return (access & (FAB_ACCESS_LOCAL_WRITE | FAB_ACCESS_REMOTE_WRITE)) != 0;
}

/* A put or get up to this long travels in frames, where it can join a batch. */
enum {
    FAB_FRAMED_ACCESS_MAX = 8 * 1024
};

/* Registered memory. The application copies the handle to peers. */
struct fab_region {
    struct fab_handle handle;
    unsigned access;
    bool refused;           /* a NIC would not register it, so its data is copied */
    struct fab_rma *getter; /* the one peer that is expected to get it, or NULL */
    struct fab_push *push;  /* that has its data under way to `getter`, or NULL */
    struct fid_mr *registrations[FAB_DOMAINS_MAX];
};

enum fab_op_kind {
    FAB_OP_SEND,
    FAB_OP_PUT,
    FAB_OP_GET,
    FAB_OP_ATOMIC,
    /* An operation of the transport or its client. Its `complete` runs at once, under the lock. */
    FAB_OP_INTERNAL,
};

/* The receiver gets the header and the payload as one buffer. A message to self has no payload. */
struct fab_message {
    uint8_t tag;
    /*
     * The transport may delay the message, to send it in one packet with later ones. The caller
     * sets this only if the message is complete in itself, and so needs no answer from the peer.
     */
    bool may_hold;
    bool expects_get; /* the peer will answer with a get, for which the caller waits */
    void *header;
    size_t header_length;
    void *payload;
    size_t payload_length;
    struct fab_packet *packet; /* NULL, or the one that holds `header`; see fab_borrow_packet */
};

static inline size_t fab_message_length(const struct fab_message *message)
{
    return message->header_length + message->payload_length;
}

struct fab_access {
    void *local; /* for an atomic, where the old value goes; may be NULL */
    const struct fab_region *local_region; /* may be NULL */
    uint64_t address;
    size_t length; /* for an atomic, 4 or 8 */
    struct fab_handle handle;
    enum fab_atomic atomic;
    uint64_t operand;
    uint64_t compare;
};

enum fab_pack_result {
    FAB_PACKED,
    FAB_NO_ROOM, /* in the send window or the packet pool */
    /*
     * The operation waits for something other than room. Its owner must call fab_channel_mark_busy
     * to have `pack` called again.
     */
    FAB_PACK_LATER,
};

/*
 * The application fills in `kind`, `complete` and the union, and leaves the other fields to the
 * transport. Whoever creates a FAB_OP_INTERNAL operation that writes frames also sets `owner` and
 * `pack`.
 */
struct fab_op {
    enum fab_op_kind kind;
    void (*complete)(struct fab_op *op, int status);
    union {
        struct fab_message message;
        struct fab_access access;
    };

    struct fab_node node;
    void *owner; /* whatever `pack` needs */
    /*
     * Writes the operation's frames, from byte `started` on; `batching` says that more will follow.
     * If `pack` returns FAB_PACKED, it has also finished the operation, or put it on the queue from
     * which it will be finished.
     */
    enum fab_pack_result (*pack)(struct fab_op *op, bool batching);
    int status;
    size_t started;  /* bytes handed on */
    size_t finished; /* bytes that have arrived */
};

enum {
    FAB_PENDING = 0,
    FAB_DONE = 1
};

static inline struct fab_op *fab_op_at(struct fab_node *node)
{
    return FAB_CONTAINER(node, struct fab_op, node);
}

#endif
