/* SPDX-License-Identifier: BSD-3-Clause */
/* The process that the transport serves, and the callbacks through which it hears from it. */
#ifndef FAB_PROCESS_H
#define FAB_PROCESS_H

#include <stddef.h>

#include "btl_fabric/wire/wire.h"

/* To the host, an opaque handle for another process. */
struct fab_peer;
struct fab_contact;

/* How much is written to stderr. Each level includes those before it. */
enum fab_log_level {
    FAB_LOG_ALWAYS = 0,
    FAB_LOG_CHOICES = 10, /* why each provider and interface won or lost */
    FAB_LOG_LINKS = 30,   /* each link that opens or closes */
};

struct fab_process {
    struct fab_name name;
    const char *host_name;
    unsigned local_rank; /* among the job's ranks on this host */
    unsigned local_size;
    bool unasked;     /* the job did not name fabric, and takes it in btl/tcp's place */
    bool needs_shm;   /* the host has no better way to the ranks beside it */
    bool stays_local; /* it adds no peer, and needs no provider: only a client has work */
    int verbosity;    /* an enum fab_log_level, or a number between two */
    void *context;
    /* The data is aligned to 8 bytes, and lasts for the call. */
    void (*receive)(void *context, struct fab_peer *peer, uint8_t tag, void *data, size_t length);
    /* Once for each peer that is lost, ahead of its operations' failures. */
    void (*peer_failed)(void *context, struct fab_peer *peer);
    /*
     * For asking a silent peer whether it is only stopped; may be NULL. It is called from a thread
     * of its own, and may block.
     */
    bool (*look_up_contact)(struct fab_name name, struct fab_contact *contact);
    /* May be NULL, for stderr. Unlike the others, it is called under the lock, from any thread. */
    void (*warn)(const char *topic, const char *text);
};

#endif
