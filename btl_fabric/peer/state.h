/* SPDX-License-Identifier: BSD-3-Clause */
/* The peer layer's state. The engine embeds it, and reaches it through peer.h. */
#ifndef FAB_PEER_STATE_H
#define FAB_PEER_STATE_H

#include "btl_fabric/rma/rma.h"
#include "btl_fabric/util/wakeup.h"

/* session.c has the moves between these. */
enum fab_peer_state {
    FAB_PEER_IDLE,    /* no session, and so no link */
    FAB_PEER_ACTIVE,  /* in a session; with no link up, it connects */
    FAB_PEER_CLOSING, /* it has said goodbye, and waits for our acknowledgement */
    FAB_PEER_FAILED,  /* for good */
    FAB_PEER_STATE_COUNT
};

/* The attempts to get a first link up. All zeroes is ready to start at once. */
struct fab_connector {
    fab_time started_at;
    fab_time next_attempt_at;
    fab_time lanes_added_at;
    uint8_t next_route;
    uint8_t rounds;
};

/* A session's timers. Each is a length of time for which we have been listening. */
struct fab_timers {
    bool heard;              /* anything, since the timers last ran */
    bool moved;              /* bytes of a packet that is not yet whole, likewise */
    bool excused;            /* a link is only as quiet as it has announced, likewise */
    bool held;               /* the peer is stopped, and its host answers; none of these runs */
    fab_time silence;        /* since the last packet */
    fab_time link_timeout;   /* the silence after which a link is replaced */
    fab_time since_loss;     /* of a link */
    fab_time unacknowledged; /* the oldest packet of ours */
    fab_time missing;        /* the next packet of the peer's */
    uint32_t acknowledged;   /* when the timers last ran */
    uint32_t received;       /* likewise */
};

/* A link with its timers. Every link is the start of one; see fab_links_init. */
struct fab_timed_link {
    struct fab_lane lane;
    fab_time silence; /* since the last packet came */
    fab_time excused; /* of the time since then, by remote_quiet; that is not in `silence` */
    fab_time sent_at;
};

/* The kernel's counts, summed over a peer's sockets. */
struct fab_socket_totals {
    uint64_t bytes;
    uint64_t busy_microseconds;
    uint32_t segments;
    uint32_t retransmitted;
    uint32_t needless; /* of those */
};

/* How the links to a peer have fared; see history.c. */
struct fab_history {
    uint64_t own_bytes; /* these three as they were at the last update */
    uint64_t socket_bytes;
    struct fab_socket_totals totals;
    uint64_t segments;
    uint64_t retransmitted;
    float recent_segments;
    float recent_losses;
    fab_time round_trip;
    fab_time congested; /* in all */
    uint64_t bytes_while_congested;
    fab_time congested_for; /* this time; the next three belong to it */
    uint64_t congested_bytes;
    fab_time delay;
    unsigned lapses;
};

/* What a peer needs only once it has been used. Most of a large job's never are. */
struct fab_peer_work {
    struct fab_rma rma;
    struct fab_connector connector;
    struct fab_timers timers;
    struct fab_history history;
    struct fab_op exit_notice; /* its `owner` is NULL unless it is on its way */
};

struct fab_peer {
    struct fab_channel channel;
    struct fab_peer_work *work; /* NULL until fab_peer_prepare; then it stays */
    struct fab_peers *all;
    enum fab_peer_state state;
    uint8_t connections;     /* on each NIC, that have proved faster than fewer; 0 for untried */
    bool departed;           /* it has said goodbye or exits, so its absence is no failure */
    uint32_t session;        /* our number for it */
    uint32_t remote_session; /* the peer's; 0 until heard */
    uint32_t former_remote_session;
    int last_error;                   /* of an attempt to connect */
    const struct fab_rail *last_rail; /* of that attempt, or of a lost link */
    const struct fab_rail *lost_rail; /* until another link has taken over */
    struct fab_list on_active;
    struct fab_node on_failed;
    struct fab_name name;
    fab_record *record; /* NULL for one that has connected to us before the host added it */
};

/* Peers by name. All zeroes is empty. */
struct fab_directory {
    struct fab_peer **slots; /* open addressing; NULL where empty */
    size_t size;             /* a power of two */
    size_t count;
};

/* Whether a domain has had the chance to hear its peers. Only such time counts against them. */
struct fab_listening {
    uint64_t receives; /* these two are the domain's counts when it last listened */
    uint64_t polls_with_room;
    fab_time listened_at;
    fab_time step;    /* that this run of the timers adds; 0 if the domain could not hear */
    fab_time refused; /* for which the provider has taken no receive buffer */
};

/* The search for the number of connections that is best for one peer; see connections.c. */
struct fab_search {
    struct fab_peer *peer; /* NULL between searches */
    unsigned connections;  /* that are being measured */
    bool measuring;        /* they are all up */
    bool has_gained;
    struct fab_throughput start;
    uint64_t rate_to_beat; /* in bytes a millisecond; 0 while the first count is measured */
    fab_time deadline;
    fab_time next_at; /* of the next search */
    fab_time back_off;
};

/* The thread of liveness.c, which most jobs never start. */
struct fab_liveness {
    bool is_started; /* under the lock, as is the next */
    bool is_stopped;
    pthread_t thread;
    struct fab_wakeup alarm;
};

/* All the peers, and the layers beneath them. */
struct fab_peers {
    struct fab_context *context;
    struct fab_providers *providers;
    struct fab_links *links;
    struct fab_channels *channels;
    struct fab_regions *regions;

    struct fab_queue failed; /* until the host has been told */
    struct fab_list active;  /* in a session */
    struct fab_directory directory;
    struct fab_search search;
    struct fab_liveness liveness;
    struct fab_listening listening[FAB_DOMAINS_MAX];
    fab_time timers_ran_at;
    fab_time job_ended_at;
    bool job_is_over;
    bool draining;
    bool exiting; /* the process, without draining */
    bool warned_of_failover;
};

#endif
