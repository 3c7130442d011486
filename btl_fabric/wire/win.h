/* SPDX-License-Identifier: BSD-3-Clause */
/* The part of the wire format that serves windows. docs/wire-format.md explains it. */
#ifndef FAB_WIRE_WIN_H
#define FAB_WIRE_WIN_H

#include "btl_fabric/wire/wire.h"

/*
 * Identifies a window within one process. `serial` distinguishes the window from earlier ones that
 * had the same slot.
 */
struct fab_win_name {
    uint32_t slot;
    uint32_t serial;
};

enum {
    FAB_FRAME_WIN_ACCESS = FAB_FRAME_FIRST_OF_CLIENT,
    FAB_FRAME_WIN_SIGNAL,
    FAB_FRAME_WIN_REPLY,
    FAB_FRAME_WIN_NOTICE,
};

/* How a neighbour finds a process's shared file, as /proc/PROCESS/fd/DESCRIPTOR. */
struct fab_segment_name {
    uint64_t secret; /* random, and 0 if there is no such file */
    uint64_t device;
    uint64_t inode;
    int32_t process;
    int32_t descriptor;
};

/* What each rank tells the others when a window is created. The application exchanges it. */
struct fab_win_rank_info {
    struct fab_win_name name;
    uint64_t size;
    uint64_t unit;            /* of displacements, in bytes */
    struct fab_handle handle; /* for long puts and gets; its length is 0 if there is none */
    struct fab_segment_name segment;
    /*
     * The offset in the file `segment` of a page with a mutex, which the window's memory follows.
     * It is 0 if the window's memory is not in that file.
     */
    uint64_t offset;
    uint32_t trouble; /* set by the caller: not 0 if this rank cannot create the window */
    uint32_t reserved;
};

/* The header of every frame for a window. A WIN_SIGNAL or a WIN_NOTICE has no other content. */
struct fab_wire_win {
    struct fab_win_name name; /* the receiver's */
    uint32_t rank;            /* the sender's, in the window */
    uint32_t length;          /* of the window's memory that an access or a reply covers */
};

/* The tag of a WIN_SIGNAL. Signals stay in order with accesses. The first four get a reply. */
enum fab_signal {
    FAB_SIGNAL_LOCK_SHARED,
    FAB_SIGNAL_LOCK_EXCLUSIVE,
    FAB_SIGNAL_UNLOCK,
    FAB_SIGNAL_FLUSH,
    FAB_SIGNAL_COMPLETE,
    FAB_SIGNAL_BARRIER,
    FAB_SIGNAL_BROKEN_BARRIER, /* a barrier signal from a rank that knows of a lost rank */
    FAB_SIGNAL_COUNT,
};

/*
 * The tag of a WIN_NOTICE. A notice overtakes the accesses that wait for a lock or a post. Notices
 * that are due together are sent in the order of this list. win/permit.c explains the permits.
 */
enum fab_notice {
    FAB_NOTICE_PING, /* opens a session, whose keepalives show that the rank is alive */
    FAB_NOTICE_POST,
    FAB_NOTICE_RETURN_PERMIT,
    FAB_NOTICE_WANT_READ_PERMIT,
    FAB_NOTICE_WANT_WRITE_PERMIT,
    FAB_NOTICE_GRANT_READ_PERMIT,
    FAB_NOTICE_GRANT_WRITE_PERMIT,
    FAB_NOTICE_RECALL_PERMIT,
    FAB_NOTICE_PERMIT_IS_LOST,
    FAB_NOTICE_COUNT,
};

/* `count` blocks of `length` bytes, each `stride` after the last. */
struct fab_run {
    uint64_t start;
    int64_t stride;
    uint64_t length;
    uint64_t count;
};

/* What an access does to the target's memory. A put is FAB_REPLACE, and a get is FAB_KEEP. */
enum fab_update {
    FAB_MAX,
    FAB_MIN,
    FAB_SUM,
    FAB_PRODUCT,
    FAB_LOGICAL_AND,
    FAB_BITWISE_AND,
    FAB_LOGICAL_OR,
    FAB_BITWISE_OR,
    FAB_LOGICAL_XOR,
    FAB_BITWISE_XOR,
    FAB_MAX_LOCATION,
    FAB_MIN_LOCATION,
    FAB_REPLACE, /* this update and the later ones ignore the element type */
    FAB_KEEP,
    FAB_COMPARE_SWAP,
    FAB_UPDATE_COUNT,
};

/* The element type of a reduction. The members of a pair follow each other with no padding. */
enum fab_element {
    FAB_INT8,
    FAB_INT16,
    FAB_INT32,
    FAB_INT64,
    FAB_INT128,
    FAB_UINT8,
    FAB_UINT16,
    FAB_UINT32,
    FAB_UINT64,
    FAB_FLOAT,
    FAB_DOUBLE,
    FAB_LONG_DOUBLE,
    FAB_QUAD,
    FAB_FLOAT_COMPLEX,
    FAB_DOUBLE_COMPLEX,
    FAB_LONG_DOUBLE_COMPLEX,
    FAB_QUAD_COMPLEX,
    FAB_INT16_AND_INT32,
    FAB_INT32_AND_INT32,
    FAB_INT64_AND_INT32,
    FAB_INT64_AND_INT64,
    FAB_FLOAT_AND_INT32,
    FAB_DOUBLE_AND_INT32,
    FAB_LONG_DOUBLE_AND_INT32,
    FAB_FLOAT_AND_FLOAT,
    FAB_DOUBLE_AND_DOUBLE,
    FAB_ELEMENT_COUNT,
};

/* The tag of a WIN_ACCESS. */
enum {
    FAB_ACCESS_FETCHES = 1 << 0, /* a reply is to carry what the memory held before */
    /*
     * The frame has no data and gets no reply. The target only checks that the runs are in the
     * window, and if not, refuses the FAB_ACCESS_CONTINUES frames that follow.
     */
    FAB_ACCESS_ONLY_ASKS = 1 << 1,
    /* The frame continues the previous frame's access, and is refused if that frame was. */
    FAB_ACCESS_CONTINUES = 1 << 2,
};

/*
 * The body of a WIN_ACCESS: this header, the runs, and then the data. The data of a
 * compare-and-swap ends with the value to compare.
 */
struct fab_wire_access {
    struct fab_wire_win win;
    uint32_t run_count;
    uint8_t update;
    uint8_t element;
    uint16_t reserved;
};

/* The tag of a WIN_REPLY, whose data follows a fab_wire_win. */
enum {
    FAB_REPLY_REFUSED = 1 << 0,         /* the access was refused, so no data follows */
    FAB_REPLY_REFUSED_EARLIER = 1 << 1, /* an earlier access, which has no reply, was refused */
    FAB_REPLY_LOCK_IS_LOST = 1 << 2,    /* denied: a rank that held the lock or a permit is lost */
};

/*
 * Limits on the bytes that an origin may have outstanding at one target. The origin sends another
 * frame only while it is below both FAB_UNGRANTED_MAX and FAB_UNREPLIED_MAX.
 */
enum {
    /* For the frames that were sent after a lock request which is not yet granted. */
    FAB_UNGRANTED_MAX = 256 * 1024,
    /* For the replies that the origin has asked for and not yet received. */
    FAB_UNREPLIED_MAX = 2 << 20,
    /* Added for each frame or awaited reply, so that empty ones count against the limits too. */
    FAB_WIN_FRAME_COST = 128,
    /* The size in bytes of the largest element type. It is not a limit on outstanding bytes. */
    FAB_ELEMENT_MAX = 32,
};

static_assert(sizeof(struct fab_win_rank_info) == 144, "the rank info has no padding");
static_assert(sizeof(struct fab_wire_access) == 24, "runs are aligned");

#endif
