/* SPDX-License-Identifier: BSD-3-Clause */
/* Describes the process that the transport serves, and the callbacks into the application. */
#ifndef FAB_PROCESS_H
#define FAB_PROCESS_H

#include <stddef.h>

#include "btl_fabric/wire/wire.h"

/* To the application, an opaque handle for another process. */
struct fab_peer;
struct fab_contact;

/* How much is written to stderr. Each level includes those before it. */
enum fab_log_level {
    FAB_LOG_ALWAYS = 0,
    FAB_LOG_CHOICES = 10, /* why each provider and interface was chosen or rejected */
    FAB_LOG_LINKS = 30,   /* each link that opens or closes */
};

struct fab_process {
    struct fab_name name;
    const char *host_name;
    unsigned local_rank; /* among the job's ranks on this host */
    unsigned local_size;
    bool unasked;   /* the job did not ask for fabric, which stands in for btl/tcp */
    bool needs_shm; /* the application has no shared-memory transport of its own */
    /*
     * The transport opens no provider and gets no peers. It is open only so that its client
     * (common/client.h) can run.
     */
    bool stays_local;
    int verbosity; /* an enum fab_log_level, or a number between two */
    void *context;
    /* `data` is aligned to 8 bytes, and is valid only during the call. */
    void (*receive)(void *context, struct fab_peer *peer, uint8_t tag, void *data, size_t length);
    /* Called once for each lost peer, before the operations on that peer fail. */
    void (*peer_failed)(void *context, struct fab_peer *peer);
    /*
     * Finds the contact at which a silent peer can be asked whether it is only stopped; may be
     * NULL. It is called from a dedicated thread, and may block.
     */
    bool (*look_up_contact)(struct fab_name name, struct fab_contact *contact);
    /*
     * Prints a warning; if NULL, warnings go to stderr. Unlike the other callbacks, it is called
     * under the lock, from any thread.
     */
    void (*warn)(const char *topic, const char *text);
};

#endif
