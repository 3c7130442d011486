/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds silent connections among the process's descriptors. A socket's local address does not prove
 * that it is ours, because the program may have had a listener at that address before us. Our
 * listeners therefore get a mark, which the sockets that they accept inherit. The provider owns the
 * accepted sockets, so the reaper resets the connection, and the provider closes the socket when it
 * sees the error.
 */
#include "btl_fabric/provider/reaper.h"

#include <ctype.h>
#include <linux/tcp.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#define SILENCE_TIMEOUT (5 * FAB_SECOND)

enum {
    /*
     * The kernel's TCP states. glibc's header defines them, but lacks the fields of tcp_info that
     * this file uses.
     */
    STATE_ESTABLISHED = 1,
    STATE_LISTEN = 10,

    /*
     * A connection is silent if it has received at most the header of a provider's request and a
     * FIN, which counts as a byte. A real rank sends more.
     */
    SILENT_BYTES_MAX = 32 + 1,
    REQUEST_TIMEOUT_MICROSECONDS = 100 * 1000,
    SCANS_UNTIL_FORGOTTEN = 3,
    MARK_LEAST = 1 << 29, /* seconds, far beyond any time that a program would linger for */
    /*
     * Silent connections are reset before their timeout if they hold more than one in this many of
     * the descriptors that the process may have.
     */
    DESCRIPTOR_SHARE = 8,
    /*
     * The pause between scans, as a multiple of a scan's duration, which grows with the number of
     * descriptors.
     */
    PAUSE_PER_SCAN = 500,
};

/* Returns the next descriptor in /proc's list, or -1 at the end. */
static int next_listed(DIR *descriptors)
{
    for (const struct dirent *entry; (entry = readdir(descriptors)) != NULL;) {
        if (isdigit((unsigned char) entry->d_name[0])) {
            return (int) strtol(entry->d_name, NULL, 10);
        }
    }
    return -1;
}

static bool read_state(int descriptor, struct tcp_info *state)
{
    socklen_t size = sizeof(*state);

    return getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, state, &size) == 0
           && size >= offsetof(struct tcp_info, tcpi_segs_out);
}

/*
 * The mark is a linger time on a socket that has lingering switched off. Linux keeps the value,
 * which has no effect.
 */
static void set_mark(int descriptor, int mark)
{
    const struct linger on = {.l_onoff = 1, .l_linger = mark};
    const struct linger off = {0};

    (void) setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &on, sizeof(on));
    (void) setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &off, sizeof(off));
}

static bool has_mark(const struct fab_reaper *reaper, int descriptor)
{
    struct linger linger = {0};
    socklen_t size = sizeof(linger);

    return getsockopt(descriptor, SOL_SOCKET, SO_LINGER, &linger, &size) == 0
           && linger.l_linger == reaper->mark;
}

/* Returns 0 for a descriptor that is no socket. */
static ino_t inode_of(int descriptor)
{
    struct stat file;

    return fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode) ? file.st_ino : 0;
}

void fab_reaper_add_listener(struct fab_reaper *reaper, int descriptor)
{
    static const struct timeval timeout = {.tv_usec = REQUEST_TIMEOUT_MICROSECONDS};

    if (descriptor < 0) {
        return;
    }
    if (reaper->mark == 0) {
        reaper->mark = MARK_LEAST + (int) (fab_now() % MARK_LEAST);
        reaper->descriptors = opendir("/proc/self/fd");
    }
    /*
     * The provider blocks while it reads the rest of a connection request, so limit that wait.
     * Accepted sockets inherit the timeout.
     */
    (void) setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    set_mark(descriptor, reaper->mark);
}

static bool is_crowded(const struct fab_reaper *reaper)
{
    struct rlimit limit;

    return reaper->silent_count > FAB_SILENT_SOCKETS_MAX / 2
           || (getrlimit(RLIMIT_NOFILE, &limit) == 0
               && reaper->silent_count > limit.rlim_cur / DESCRIPTOR_SHARE);
}

/* Returns whether to look at the socket again. */
static bool follow_up(struct fab_silent_socket *silent, bool crowded, fab_time now)
{
    static const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    struct tcp_info state;

    if (inode_of(silent->descriptor) != silent->inode) {
        return false;
    }
    if (silent->scans_since_reset > 0) {
        if (silent->scans_since_reset++ < SCANS_UNTIL_FORGOTTEN) {
            return true;
        }
        /*
         * The provider has not closed the socket despite the reset. It has stopped watching the
         * socket, because it mistakes a short read for one that is to be retried.
         */
        close(silent->descriptor);
        return false;
    }
    if (!read_state(silent->descriptor, &state) || state.tcpi_bytes_received > SILENT_BYTES_MAX) {
        return false;
    }
    if (crowded || state.tcpi_state != STATE_ESTABLISHED
        || now - silent->found_at >= SILENCE_TIMEOUT) {
        /*
         * Connecting to AF_UNSPEC resets the connection. Unlike a shutdown, that leaves an error on
         * the socket, which the provider cannot miss.
         */
        silent->scans_since_reset = connect(silent->descriptor, &nowhere, sizeof(nowhere)) == 0;
    }
    return true;
}

static bool is_known(const struct fab_reaper *reaper, int descriptor)
{
    for (size_t i = 0; i < reaper->silent_count; i++) {
        if (reaper->silent[i].descriptor == descriptor) {
            return true;
        }
    }
    return false;
}

static void find_new(struct fab_reaper *reaper, fab_time now)
{
    int descriptor;

    rewinddir(reaper->descriptors);
    while (reaper->silent_count < FAB_SILENT_SOCKETS_MAX
           && (descriptor = next_listed(reaper->descriptors)) >= 0) {
        struct tcp_info state;

        if (read_state(descriptor, &state) && state.tcpi_state != STATE_LISTEN
            && state.tcpi_bytes_received <= SILENT_BYTES_MAX && !is_known(reaper, descriptor)
            && has_mark(reaper, descriptor)) {
            reaper->silent[reaper->silent_count++] = (struct fab_silent_socket){
                .descriptor = descriptor, .inode = inode_of(descriptor), .found_at = now};
        }
    }
}

/*
 * Scans are timed in the thread's CPU time, so that being preempted or stopped does not lengthen
 * the pause before the next scan.
 */
static fab_time thread_time(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * FAB_SECOND + used.tv_nsec;
}

void fab_reaper_run(struct fab_reaper *reaper, fab_time now)
{
    bool crowded;
    size_t kept = 0;
    fab_time start;

    if (reaper->descriptors == NULL || now < reaper->next_scan_at) {
        return;
    }
    crowded = is_crowded(reaper);
    for (size_t i = 0; i < reaper->silent_count; i++) {
        if (follow_up(&reaper->silent[i], crowded, now)) {
            reaper->silent[kept++] = reaper->silent[i];
        }
    }
    reaper->silent_count = kept;

    start = thread_time();
    find_new(reaper, now);
    reaper->next_scan_at =
        reaper->silent_count > 0 ? now : now + PAUSE_PER_SCAN * (thread_time() - start);
}

void fab_reaper_stop(struct fab_reaper *reaper)
{
    if (reaper->descriptors != NULL) {
        closedir(reaper->descriptors);
        reaper->descriptors = NULL;
    }
}
