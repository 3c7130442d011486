/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Simulates a long cable between two new tap devices, for kernels without netem. The program
 * returns once the devices exist, and carries frames in the background until they are gone.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

enum {
    SECOND = 1000 * 1000 * 1000,
    FRAME_BYTES_MAX = 65 * 1024, /* a packet that is yet to be cut into segments, and its headers */
    QUEUED_BYTES_MAX = 256 << 20,
    READS_PER_TURN = 32
};

struct frame {
    STAILQ_ENTRY(frame) link;
    int64_t due;
    int tap;
    size_t length;
    char bytes[];
};

/* Every frame has the same delay, so the oldest is due first. */
static STAILQ_HEAD(, frame) queue = STAILQ_HEAD_INITIALIZER(queue);
static size_t queued_bytes;
static int64_t delay;
static double loss;

static int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t) time.tv_sec * SECOND + time.tv_nsec;
}

static double parse_number(const char *text, double most)
{
    char *end = NULL;
    double number = strtod(text, &end);

    if (end == text || *end != '\0' || !(number >= 0 && number <= most)) {
        errx(2, "\"%s\" is not a number from 0 to %g", text, most);
    }
    return number;
}

static int open_tap(const char *name)
{
    /* Unsegmented packets are cheaper to carry, but a loss should drop only a single segment. */
    unsigned offloads = TUN_F_CSUM | (loss > 0 ? 0 : TUN_F_TSO4 | TUN_F_TSO6);
    struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR};
    int tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);

    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
    if (tap < 0 || ioctl(tap, TUNSETIFF, &request) != 0
        || ioctl(tap, TUNSETOFFLOAD, offloads) != 0) {
        err(1, "cannot make the tap %s", name);
    }
    return tap;
}

/* Returns false if no frame was waiting. */
static bool take_frame(int from, int to)
{
    struct frame *frame = malloc(sizeof(*frame) + FRAME_BYTES_MAX);
    ssize_t length = frame != NULL ? read(from, frame->bytes, FRAME_BYTES_MAX) : -1;

    if (length < 0 && errno != EAGAIN) {
        err(1, "cannot read a frame");
    }
    if (length <= 0 || queued_bytes > QUEUED_BYTES_MAX || drand48() < loss) {
        free(frame);
        return length > 0;
    }
    struct frame *fitted = realloc(frame, sizeof(*frame) + (size_t) length);

    frame = fitted != NULL ? fitted : frame;
    frame->due = now() + delay;
    frame->tap = to;
    frame->length = (size_t) length;
    queued_bytes += frame->length;
    STAILQ_INSERT_TAIL(&queue, frame, link);
    return true;
}

/* Returns the time until the next frame is due. */
static int64_t pass_due_frames(void)
{
    for (struct frame *frame; (frame = STAILQ_FIRST(&queue)) != NULL; free(frame)) {
        int64_t left = frame->due - now();

        if (left > 0) {
            return left;
        }
        STAILQ_REMOVE_HEAD(&queue, link);
        queued_bytes -= frame->length;
        /* A tap that is down loses the frame, as a cable would. */
        (void) !write(frame->tap, frame->bytes, frame->length);
    }
    return SECOND;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        errx(2, "usage: relay TAP TAP ROUND-TRIP-MILLISECONDS LOSS-PERCENT");
    }
    delay = (int64_t) (parse_number(argv[3], 10000) / 1000 * SECOND / 2);
    loss = parse_number(argv[4], 100) / 100;
    struct pollfd taps[] = {{open_tap(argv[1]), POLLIN, 0}, {open_tap(argv[2]), POLLIN, 0}};

    /*
     * Ask for real-time priority, because ranks spin on every core. If that is refused, short
     * delays merely come out longer.
     */
    (void) sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    (void) prctl(PR_SET_TIMERSLACK, 1);
    if (daemon(0, 0) != 0) {
        err(1, "cannot go into the background");
    }
    while (((taps[0].revents | taps[1].revents) & POLLERR) == 0 || queued_bytes > 0) {
        int64_t wait = pass_due_frames();

        ppoll(taps, 2, &(struct timespec){wait / SECOND, wait % SECOND}, NULL);
        for (int side = 0; side < 2; side++) {
            int reads = taps[side].revents != 0 ? READS_PER_TURN : 0;

            while (reads-- > 0 && take_frame(taps[side].fd, taps[1 - side].fd)) {
            }
        }
    }
    return 0;
}
