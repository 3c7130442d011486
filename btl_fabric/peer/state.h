/* SPDX-License-Identifier: BSD-3-Clause */
/* The peer layer's state. The engine embeds it, and reaches it through peer.h. */
#ifndef FAB_PEER_STATE_H
#define FAB_PEER_STATE_H

#include "btl_fabric/rma/rma.h"
#include "btl_fabric/util/wakeup.h"

/* session.c has the transitions between these states. */
enum fab_peer_state {
    FAB_PEER_IDLE,    /* no session, and so no link */
    FAB_PEER_ACTIVE,  /* in a session; connects whenever no link is up */
    FAB_PEER_CLOSING, /* the peer has said goodbye, and waits for our acknowledgement */
    FAB_PEER_FAILED,  /* permanently */
    FAB_PEER_STATE_COUNT
};

/* The attempts to get a first link up. When all is zero, the first attempt is due at once. */
struct fab_connector {
    fab_time started_at;
    fab_time next_attempt_at;
    fab_time lanes_added_at;
    uint8_t next_route;
    uint8_t rounds;
};

/*
 * A session's timers. They count only time in which this rank could have heard from the peer.
 * `heard`, `moved` and `excused` cover the time since the timers last ran.
 */
struct fab_timers {
    bool heard;              /* a packet or data has come, or a link has come up */
    bool moved;              /* a socket has moved bytes, but no whole packet has come */
    bool excused;            /* a link is quiet, but for no longer than the peer announced */
    bool paused;             /* the timers are paused: the peer is stopped, but its host is up */
    fab_time silence;        /* since the last packet */
    fab_time link_timeout;   /* the silence after which a link is replaced */
    fab_time since_loss;     /* since a link was last lost */
    fab_time unacknowledged; /* the wait for the acknowledgement of our oldest packet */
    fab_time missing;        /* the wait for a packet that the peer is known to have sent */
    uint32_t acknowledged;   /* the channel's `acknowledged` when the timers last ran */
    uint32_t received;       /* the channel's `received` when the timers last ran */
};

/* A link with its timers. Every link is allocated as this struct; see fab_links_init. */
struct fab_timed_link {
    struct fab_lane lane;
    fab_time silence; /* since the last packet came */
    fab_time excused; /* quiet time that the link's remote_quiet allows; not part of `silence` */
    fab_time sent_at;
};

/* The kernel's counts, summed over a peer's sockets. */
struct fab_socket_totals {
    uint64_t bytes;
    uint64_t busy_microseconds;
    uint32_t segments;
    uint32_t retransmitted;
    uint32_t needless; /* retransmissions of segments that had already arrived */
};

/* How the links to a peer have fared; see history.c. */
struct fab_history {
    /* Three readings that history.c saves each time it runs, to see what has changed since. */
    uint64_t own_bytes;    /* what the channel has sent and read */
    uint64_t socket_bytes; /* what the kernel has moved on the links, in both directions */
    struct fab_socket_totals totals;
    uint64_t segments;
    uint64_t retransmitted;
    float recent_segments;
    float recent_losses;
    fab_time round_trip;
    fab_time congested; /* the total time spent congested */
    uint64_t bytes_while_congested;
    /* The length of the current spell of congestion, which the next three fields also describe. */
    fab_time congested_for;
    uint64_t congested_bytes;
    fab_time delay;
    unsigned lapses;
};

/* The state that a peer needs only once it is used. In a large job, most peers never are. */
struct fab_peer_work {
    struct fab_rma rma;
    struct fab_connector connector;
    struct fab_timers timers;
    struct fab_history history;
    fab_time extras_wanted_at; /* when a transfer last began that is long enough for them */
    struct fab_op exit_notice; /* its `owner` is NULL unless an EXIT frame is under way */
};

struct fab_peer {
    struct fab_channel channel;
    struct fab_peer_work *work; /* NULL until fab_peer_prepare; then kept until the end */
    struct fab_peers *all;
    enum fab_peer_state state;
    /* How many connections to use on each NIC, as set or found (connections.c); 0 until then. */
    uint8_t connections;
    bool cap_is_confirmed;
    bool departed;           /* has said goodbye or is exiting, so may vanish without error */
    uint32_t session;        /* our number for the session */
    uint32_t remote_session; /* the peer's number for the session; 0 until known */
    uint32_t former_remote_session;
    int last_error;                   /* of a failed attempt to connect */
    const struct fab_rail *last_rail; /* of that attempt, or of a lost link */
    const struct fab_rail *lost_rail; /* of a lost link, until another link has taken over */
    struct fab_list on_active;
    struct fab_node on_failed;
    struct fab_name name;
    fab_record *record; /* NULL if the peer has connected before the application added it */
};

/* A hash table of the peers by name. A zeroed directory is empty. */
struct fab_directory {
    struct fab_peer **slots; /* open addressing; NULL where empty */
    size_t size;             /* a power of two */
    size_t count;
};

/*
 * Tracks the time in which a domain was able to receive. Only that time counts towards the timeouts
 * of its peers.
 */
struct fab_listening {
    uint64_t receives; /* this and the next field are the domain's counts at `listened_at` */
    uint64_t polls_with_room;
    fab_time listened_at;
    /*
     * The time that the current fab_peers_run_timers adds to the timers of the domain's peers. It
     * is 0 if the domain could not receive.
     */
    fab_time step;
    fab_time refused; /* how long the provider has refused all receive buffers */
};

/* The search for the number of connections that is best for one peer; see connections.c. */
struct fab_search {
    struct fab_peer *peer; /* NULL between searches */
    unsigned connections;  /* the number on each NIC that is being measured */
    bool measuring;        /* all the connections are up */
    /* What a new peer starts with: the latest confirmed count, or 0 once a search finds no cap. */
    unsigned last_confirmed;
    struct fab_throughput start;
    uint64_t rate_to_beat; /* in bytes a millisecond; 0 while the first count is measured */
    struct fab_pause pause;
};

/* The thread of liveness.c, which most jobs never start. */
struct fab_liveness {
    bool is_started; /* this and is_stopped are guarded by the lock */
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

    struct fab_queue failed; /* peers whose failure the application has yet to hear of */
    struct fab_list active;  /* peers that are in a session */
    struct fab_directory directory;
    struct fab_search search;
    struct fab_liveness liveness;
    struct fab_listening listening[FAB_DOMAINS_MAX];
    fab_time timers_ran_at;
    fab_time job_ended_at;
    bool job_is_over;
    bool draining;
    bool exiting; /* the process is exiting without having drained */
    bool warned_of_failover;
};

#endif
