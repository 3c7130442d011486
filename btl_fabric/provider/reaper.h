/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The reaper closes connections that never send a request, such as those of a monitoring tool. The
 * TCP providers accept such a connection, report nothing, and hold its descriptor with no time
 * limit.
 */
#ifndef FAB_REAPER_H
#define FAB_REAPER_H

#include <dirent.h>
#include <netinet/in.h>
#include <stdbool.h>

#include "btl_fabric/util/basics.h"

enum {
    FAB_SILENT_SOCKETS_MAX = 256
};

struct fab_silent_socket {
    int descriptor;
    ino_t inode; /* tells it from a later socket with the same descriptor */
    fab_time found_at;
    unsigned scans_since_reset; /* 0 until it is reset */
};

/* Starts out zeroed. */
struct fab_reaper {
    DIR *descriptors; /* NULL without a listener, or without /proc */
    int mark;
    fab_time next_scan_at;
    size_t silent_count;
    struct fab_silent_socket silent[FAB_SILENT_SOCKETS_MAX];
};

/* Does nothing if `descriptor` is -1. */
void fab_reaper_add_listener(struct fab_reaper *reaper, int descriptor);

/*
 * Resets the connections that have been silent for too long, and looks for new silent ones. The
 * caller must poll the provider between two calls, so that the provider can close the sockets that
 * were reset; the reaper itself closes those that stay open. The provider must not be polled during
 * a call, as it could close a descriptor that the reaper is using.
 */
void fab_reaper_run(struct fab_reaper *reaper, fab_time now);

void fab_reaper_stop(struct fab_reaper *reaper);

#endif
