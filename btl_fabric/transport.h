/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The transport as its host sees it. Every function may be called from any thread, and from
 * inside a callback. Callbacks run with no lock held, and only within fab_progress, except that a
 * message to self is received within fab_submit. Failures are negative libfabric codes.
 */
#ifndef FAB_TRANSPORT_H
#define FAB_TRANSPORT_H

#include <stdbool.h>

#include "btl_fabric/common/counters.h"
#include "btl_fabric/settings/settings.h"
#include "btl_fabric/util/list.h"
#include "btl_fabric/util/text.h"
#include "btl_fabric/wire/wire.h"

struct fab_transport;
struct fab_peer;

/* How much is written to stderr. Each level includes those before it. */
enum fab_log_level {
    FAB_LOG_ALWAYS = 0,
    FAB_LOG_CHOICES = 10, /* why each provider and interface won or lost */
    FAB_LOG_LINKS = 30,   /* each link that opens or closes */
};

struct fab_host {
    struct fab_name name;
    const char *host_name;
    unsigned local_rank; /* among the job's ranks on this host */
    unsigned local_size;
    bool unasked;   /* the job did not name fabric, and takes it in btl/tcp's place */
    bool needs_shm; /* the host has no better way to the ranks beside it */
    int verbosity;  /* an enum fab_log_level, or a number between two */
    void *context;
    /* The data is aligned to 8 bytes, and lasts for the call. */
    void (*receive)(void *context, struct fab_peer *peer, uint8_t tag, void *data, size_t length);
    /* Once for each peer that is lost, ahead of its operations' failures. */
    void (*peer_failed)(void *context, struct fab_peer *peer);
    /* May be NULL, for stderr. Unlike the others, it is called under the lock, from any thread. */
    void (*warn)(const char *topic, const char *text);
};

/* Life cycle */

int fab_open(const struct fab_settings *settings, const struct fab_host *host,
             struct fab_transport **transport, struct fab_text *error);

/*
 * Says that every rank of this job has received all that it wants, as after a closing barrier. The
 * drain then waits only briefly for them, and reports the loss of none.
 */
void fab_note_job_is_over(struct fab_transport *transport);

/* Sees queued messages out and says goodbye to each peer that is alive. Runs no callback. */
void fab_drain(struct fab_transport *transport);

/* Frees everything, without a word to the peers. */
void fab_close(struct fab_transport *transport);

/* Returns the number of events handled. */
int fab_progress(struct fab_transport *transport);

/*
 * With settings.progress_thread, lets the transport's own thread run callbacks, or waits until it
 * has stopped doing so. It starts out stopped. Not for use inside a callback.
 */
void fab_run_in_background(struct fab_transport *transport, bool running);

struct fab_properties {
    bool hardware;             /* the network provider drives a NIC of its own */
    bool costly_registration;  /* registering pins pages, so a cache pays */
    size_t unregistered_limit; /* a put or get this long needs no local region */
    const char *shm_file;      /* to remove if the process is killed; may be NULL */
};

struct fab_properties fab_properties(const struct fab_transport *transport);

/* Describes how `path` is served. False if it is not. */
bool fab_describe_path(const struct fab_transport *transport, enum fab_path path,
                       struct fab_text *text);
/* Names the network rail at `index`, and the bytes that were sent or read on it. */
bool fab_describe_rail(struct fab_transport *transport, size_t index, struct fab_text *text,
                       uint64_t *bytes);
void fab_read_counters(struct fab_transport *transport, struct fab_counters *counters);

/* Peers */

/* The bytes that peers need for fab_add_peer. */
const void *fab_own_record(const struct fab_transport *transport, size_t *size);

/* Opens no link. Returns NULL, and the reason, for a peer that cannot be reached. */
struct fab_peer *fab_add_peer(struct fab_transport *transport, struct fab_name name,
                              const void *record, size_t record_size, struct fab_text *error);

/* Closes the peer's links once all that was sent has arrived. */
void fab_remove_peer(struct fab_peer *peer);

struct fab_peer *fab_self(struct fab_transport *transport);
struct fab_name fab_peer_name(const struct fab_peer *peer);

/* For a peer that has failed: who lost whom, over what, why, and what to try. */
void fab_describe_failure(struct fab_peer *peer, struct fab_text *text);

/* Memory */

enum {
    FAB_ACCESS_REMOTE_READ = 1 << 0,
    FAB_ACCESS_REMOTE_WRITE = 1 << 1,
    FAB_ACCESS_REMOTE_ATOMIC = 1 << 2,
    FAB_ACCESS_LOCAL_WRITE = 1 << 3,
};

/* The caller provides the storage, and copies the handle to peers. */
struct fab_region {
    struct fab_handle handle;
    unsigned access;
    bool refused;            /* a NIC would not register it, so its data is copied */
    struct fab_peer *reader; /* the one peer that is to get it, if any */
    struct fid_mr *registrations[FAB_DOMAINS_MAX];
};

/* `peer` may be NULL, for any. Fails only for want of memory. */
int fab_register(struct fab_transport *transport, struct fab_peer *peer, void *base, size_t length,
                 unsigned access, struct fab_region *region);
void fab_deregister(struct fab_transport *transport, struct fab_region *region);

/* Operations */

enum fab_op_kind {
    FAB_OP_SEND,
    FAB_OP_PUT,
    FAB_OP_GET,
    FAB_OP_ATOMIC,
    FAB_OP_REPLY, /* this and the following are the transport's own, and complete under its lock */
    FAB_OP_RETIRE,
    FAB_OP_PROBE,
};

/* The receiver sees the header and the payload as one. To self, there is only a header. */
struct fab_message {
    uint8_t tag;
    bool may_hold;      /* the host waits for its completion, so it can wait for a batch */
    bool may_zero_copy; /* its completion can wait for the peer, so it need not be copied */
    bool invites_get;   /* the peer will answer it with a get, for which the host waits */
    void *header;
    size_t header_length;
    void *payload;
    size_t payload_length;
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

/* The answer to a peer's get, or with no region to its atomic. */
struct fab_reply {
    struct fab_wire_target source;
    size_t length;
    uint64_t value;
};

/* Asks a peer whether it can read, or write, a range of its own memory. */
struct fab_probe {
    struct fab_wire_get range;
    bool writes;
};

/* The caller provides the storage, and fills in `kind`, `complete` and the union. */
struct fab_op {
    enum fab_op_kind kind;
    void (*complete)(struct fab_op *op, int status);
    union {
        struct fab_message message;
        struct fab_access access;
        struct fab_wire_link retired;
        struct fab_reply reply;
        struct fab_probe probe;
    };

    struct fab_node node;
    struct fab_peer *peer;
    int status;
    size_t started;  /* bytes handed on */
    size_t finished; /* bytes that have arrived */
};

enum {
    FAB_PENDING = 0,
    FAB_DONE = 1
};

/*
 * FAB_PENDING promises one call of op->complete. FAB_DONE, which only a send can return, and a
 * failure promise none. A put or an atomic completes once it is visible at the target.
 */
int fab_submit(struct fab_peer *peer, struct fab_op *op);

/* A cheap guess, without the lock: false where fab_send_now would decline for a batch's sake. */
bool fab_may_send_now(const struct fab_peer *peer, bool may_hold);

/* Takes the message, with no completion to follow, or else does nothing and returns false. */
bool fab_send_now(struct fab_peer *peer, const struct fab_message *message);

#endif
