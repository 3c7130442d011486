/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The link layer. A link joins one of our rails to one of another process's. It carries packets in
 * both directions, as well as reads and writes. It promises nothing about the traffic that is in
 * flight when it fails.
 */
#ifndef FAB_LINK_H
#define FAB_LINK_H

#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include "btl_fabric/common/op.h"
#include "btl_fabric/provider/providers.h"
#include "btl_fabric/util/pause.h"
#include "btl_fabric/util/table.h"

enum fab_link_state {
    FAB_LINK_CONNECTING,
    FAB_LINK_ACCEPTING,
    FAB_LINK_UP,
    FAB_LINK_CLOSED /* not freed until the provider has given back all its posts */
};

/*
 * At most FAB_DATAGRAM_PEERS * FAB_DATAGRAMS_IN_FLIGHT datagrams are on their way to a process. A
 * UDP socket holds that many by default, and they are too few to need congestion control.
 */
enum {
    FAB_DATAGRAM_PEERS = 16,
    FAB_DATAGRAMS_IN_FLIGHT = 5
};

/* The process's one UDP endpoint, and its users: the links that may use it. See datagram.c. */
struct fab_datagram_port {
    const struct fab_rail *rail; /* the rail of all users; NULL until there has been a user */
    bool unavailable;
    /* The progress loop polls the port while this is above 0. Each tick takes 1 off. */
    unsigned hot_ticks;
    unsigned user_count;
    struct fab_link *users[FAB_DATAGRAM_PEERS];
    unsigned lead_of_small; /* recent small packets less long data, on any link */
    struct fab_pause pause;
};

/* One link's state for sending and receiving datagrams. */
struct fab_datagrams {
    uint16_t limit; /* the longest packet that may go as a datagram; 0 while none may */
    uint16_t port;  /* the UDP port that our packets announce, or 0 */
    bool heard;
    bool is_user;
    uint16_t remote_port; /* this and `remote_heard` are as the peer announces them */
    bool remote_heard;
    /*
     * Counts down the datagrams sent; the one that takes it to 0 is also sent on the link. 0 if no
     * race is scheduled.
     */
    uint8_t until_race;
    struct fab_overtaken {
        bool is_awaited;
        uint32_t sequence;
        uint64_t polls; /* the port's polls_with_room when the copy came on the link */
    } overtaken;        /* a datagram from the peer whose copy on the link has arrived first */
    uint8_t exchanges;
    int16_t score;
    uint16_t idle_ticks;
    uint16_t probe_ticks;
    struct fab_address *address;
    fab_time raced_at;
    struct fab_pause pause;
};

/* All the links of this process. */
struct fab_links {
    struct fab_providers *providers;
    size_t object_size;      /* see fab_links_init */
    struct fab_table table;  /* the links by slot, except the closed ones */
    struct fab_list opening; /* links whose handshake can time out */
    struct fab_list changed; /* links that have come up or broken; see fab_links_next_change */
    struct fab_list exposed; /* links on lossy paths whose latest segment may have been lost */
    struct fab_list closed;
    unsigned counts[FAB_DOMAINS_MAX];
    unsigned domains_in_use; /* a bit for each domain whose entry in `counts` is not 0 */
    int last_accepted;       /* the descriptor of the socket that was accepted last */
    bool were_flooded;       /* a socket has been flooded at some time; see fab_socket_report */
    struct fab_datagram_port datagrams;
};

/* The links that lead to one process. */
struct fab_bundle {
    struct fab_link *primary; /* carries the packets; NULL while none is up */
    struct fab_list links;
    uint16_t epoch; /* of the newest link */
};

/* What the kernel knows of a link that is a TCP connection. All zeroes for any other. */
struct fab_socket {
    bool found;
    bool wants_reno; /* in place of BBR */
    int descriptor;
    uint32_t retransmitted; /* segments, as of the last call of fab_link_is_overrun */
    struct fab_socket_report report;
};

struct fab_link {
    const struct fab_link_kind *kind;
    struct fid_ep *endpoint;
    fi_addr_t destination;
    struct fab_domain *domain;
    struct fab_rail *rail;
    struct fab_links *all;
    struct fab_bundle *bundle; /* NULL on a link that exists only to carry a rejection */
    struct fab_wire_link local;
    struct fab_wire_link remote;
    uint64_t local_secret; /* that packets to us must carry */
    uint64_t remote_secret;
    enum fab_link_role role;
    enum fab_link_state state;
    int error;           /* not 0 once the link is broken */
    int last_post_error; /* of a post that is to be tried again */
    unsigned posted;
    uint32_t reads;
    bool received;        /* set when a packet arrives; the layers above clear it */
    bool sent;            /* set when a packet leaves; the layers above clear it */
    bool hello_pending;   /* the provider has not taken `hello` yet */
    bool requested;       /* we asked for the link, rather than accepted it */
    uint8_t quiet;        /* see fab_wire_packet */
    uint8_t remote_quiet; /* the peer's `quiet`, from its latest packet */
    uint8_t remote_rail;
    uint8_t remote_domain;
    uint8_t remote_interface;

    /*
     * The link's own buffer for control packets, so that no other link can hold up its keepalives.
     */
    struct fab_send_buffer *control;
    struct fab_list posts;
    struct fab_list on_bundle;
    struct fab_list on_stage; /* on fab_links.opening, exposed or closed */
    struct fab_list on_changed;
    fab_time opening_for; /* how long the handshake has taken so far */
    struct fab_socket socket;
    struct fab_datagrams datagrams;
    struct fab_address *address; /* of `destination`, if that is in an address vector */
    struct fab_wire_hello hello; /* our request or our answer */
};

/* Kinds of link */

enum fab_link_event_type {
    FAB_LINK_NOTHING,   /* the link layer has already handled the event */
    FAB_LINK_REQUESTED, /* somebody wants a link: answer by the kind's accept or reject */
    FAB_LINK_ANSWERED,  /* `link` has its answer: establish it, or break it */
    FAB_LINK_HUNG_UP,   /* the far end has closed `link`: read its last packets, and break it */
};

struct fab_link_event {
    enum fab_link_event_type type;
    const struct fab_link_kind *kind;
    struct fab_link *link;
    struct fab_rail *rail;       /* where a request came in */
    struct fab_wire_hello hello; /* unchecked; all zeroes if it was too short */
    void *requester;             /* this and its length are for the kind's own use */
    size_t requester_length;
};

/*
 * A kind of link is one file that fills in this table, plus an entry in `kinds` in life.c. The
 * layers above use the properties, and never test which kind a link is.
 */
struct fab_link_kind {
    enum fi_ep_type endpoint_type; /* of the domains that it serves */

    bool replaceable;   /* closing it stops all its traffic, so another link can take over */
    bool ordered;       /* packets come in order and with no gap, after the handshake */
    bool reports_close; /* the far end's close comes as an event */
    /*
     * While we have no receive posted, the provider makes the sender wait. If false, the provider
     * instead queues the arriving packets in our memory, without limit.
     */
    bool pushes_back;
    bool rma_proves_peer; /* a read or write completes only if the far process is running */

    /* Sends link->hello to the address, as a request. */
    int (*connect)(struct fab_link *link, const void *address, size_t length);
    /* Sends link->hello as the answer. The link is established later, or broken. */
    void (*accept)(struct fab_link *link, const struct fab_link_event *request);
    void (*reject)(struct fab_links *links, const struct fab_link_event *request,
                   const struct fab_wire_hello *answer);
    /* Takes the domain's next event, or returns false. May be NULL. */
    bool (*poll)(struct fab_domain *domain, struct fab_link_event *event);
    /* Turns a packet with FAB_PACKET_HELLO, from anyone, into an event. May be NULL. */
    void (*read_hello)(struct fab_links *links, struct fab_buffer *packet,
                       struct fab_link_event *event);
    /* Retries a hello that our own provider refused. NULL if the kind never sets hello_pending. */
    void (*repost_hello)(struct fab_link *link);
    /* Ends the traffic of a link that is up. May be NULL. */
    void (*shut_down)(struct fab_link *link);
    /*
     * Closes the link's endpoint, which takes back all its posts, including failed ones. NULL if
     * links of this kind share an endpoint.
     */
    void (*close_endpoint)(struct fab_link *link);
};

extern const struct fab_link_kind fab_connected_kind;
extern const struct fab_link_kind fab_connectionless_kind;

const struct fab_link_kind *fab_link_kind_of(const struct fab_domain *domain);

/* For the kinds' use. Copies a received hello into the event, or zeroes it if it is too short. */
void fab_link_event_set_hello(struct fab_link_event *event, const void *bytes, size_t length);

/* A link's life */

/*
 * Each link is the start of a zeroed object of `object_size` bytes. The layers above keep their own
 * state for the link in the rest of that object.
 */
void fab_links_init(struct fab_links *links, struct fab_providers *providers, size_t object_size);

/* All links must have been freed. */
void fab_links_destroy(struct fab_links *links);

/* Returns NULL if memory has run out. */
struct fab_link *fab_link_create(struct fab_links *links, struct fab_rail *rail,
                                 struct fab_bundle *bundle, enum fab_link_state state,
                                 enum fab_link_role role);

/* The error of a link on which a transfer arrived short, as its source could not be read. */
#define FAB_LINK_LOST_DATA (-FI_ETRUNC)

/*
 * These two are safe to call anywhere, because they only queue the link for fab_links_next_change.
 * The exception is a link without a bundle: no higher layer would act on it, so it is closed as
 * soon as it breaks.
 */
void fab_link_establish(struct fab_link *link);
void fab_link_break(struct fab_link *link, int error);

/* Takes the next link that has broken (its `error` is set) or come up. NULL if there is none. */
struct fab_link *fab_links_next_change(struct fab_links *links);

/* Retries the hellos that the provider refused. */
void fab_links_repost_hellos(struct fab_links *links);

/* Breaks the links whose handshake has taken too long. `step` has passed since the last call. */
void fab_links_expire(struct fab_links *links, fab_time step);

/* Stops the link's traffic, and takes the link out of its bundle. */
void fab_link_close(struct fab_link *link);

void fab_links_close_all(struct fab_links *links);

/* Frees a closed link. The provider must have given back all the link's posts. */
void fab_link_free(struct fab_link *link);

/* Sockets (socket.c) */

/* Finds the socket, if any, of a link that has just come up. */
void fab_link_find_socket(struct fab_link *link);

/* socket.descriptor must be the link's socket, which need not be connected yet. */
void fab_link_choose_congestion_control(struct fab_link *link);

/*
 * Updates link->socket from the kernel, and chooses the congestion control that suits the path.
 * Returns true if more than keepalives has been sent or received since the last call.
 */
bool fab_link_check_socket(struct fab_link *link);

/* Whether TCP has had to send several segments again since the last call. */
bool fab_link_is_overrun(struct fab_link *link);

/*
 * Whether the link is a TCP connection whose round trip is longer than a LAN's. On such a link,
 * copying data to send it early costs less than waiting for an answer from the peer.
 */
static inline bool fab_link_is_distant(const struct fab_link *link)
{
    return link->socket.report.round_trip >= 150 * FAB_MICROSECOND;
}

/* The bytes that the link can send in `time`, by the kernel's latest figure. 0 if there is none. */
static inline size_t fab_link_bytes_in(const struct fab_link *link, fab_time time)
{
    return fab_scale(link->socket.report.rate, (uint64_t) time, FAB_SECOND);
}

/* Datagrams (datagram.c). They carry a TCP link's packets, and may be lost, duplicated or late. */

/*
 * Counts a small packet that goes on the link but would suit a datagram. After every
 * SMALL_PACKETS_BEFORE_UDP of them, the link tries to become a user of the UDP port.
 */
void fab_link_note_exchange(struct fab_link *link);

/* Counts a long packet or a transfer. While those outweigh small packets, datagrams stay off. */
void fab_link_note_long_data(struct fab_link *link, size_t length);

/*
 * Sends a packet of at most link->datagrams.limit bytes as a datagram. Returns false if the caller
 * has to send the packet on the link instead.
 */
bool fab_link_send_datagram(struct fab_link *link, const void *bytes, size_t length);

/* Sends a probe: a header padded to the longest datagram, to test whether such datagrams arrive. */
void fab_link_send_probe(struct fab_link *link, const struct fab_wire_packet *header);

/*
 * Updates the link's datagram state from a received packet. Call it for every packet, whether that
 * came as a datagram or on the link.
 */
void fab_link_update_datagram_state(struct fab_link *link, const struct fab_buffer *packet);

/* Notes that the link has delivered the copy of a datagram before the datagram itself arrived. */
void fab_link_note_overtaken(struct fab_link *link, uint32_t sequence);

/* Call this at each tick, before fab_link_tick_datagrams. True if the port has just opened. */
bool fab_links_tick_datagrams(struct fab_links *links, fab_time now);

enum fab_datagram_step {
    FAB_DATAGRAMS_GO_ON,
    FAB_DATAGRAMS_PROBE,
    FAB_DATAGRAMS_END, /* the link has stopped using the port; the caller must tell the peer */
};

/*
 * Call this at each tick for each user of the port. `overdue` counts the link's datagrams that have
 * gone unacknowledged for too long.
 */
enum fab_datagram_step fab_link_tick_datagrams(struct fab_link *link, unsigned overdue,
                                               fab_time now);

/* Gives up the link's place among the users, if it has one. */
void fab_link_end_datagrams(struct fab_link *link);

static inline bool fab_link_came_as_datagram(const struct fab_link *link,
                                             const struct fab_buffer *packet)
{
    return packet->domain != link->domain;
}

/* Bundles */

/* The FAB_LINK_MAIN link that is up or opening between these rails, or NULL. */
struct fab_link *fab_bundle_find(const struct fab_bundle *bundle, size_t local, size_t remote);

/* The stream that we have asked for, whatever its state. NULL if there is none. */
struct fab_link *fab_bundle_stream(const struct fab_bundle *bundle);

/*
 * Whether a link is the primary, or a usable FAB_LINK_MAIN link on a different local NIC from the
 * primary's. These are the main links that serve as lanes. If btl_fabric_max_rails is 1, only the
 * primary counts.
 */
bool fab_link_is_main_on_its_nic(const struct fab_link *link);

/*
 * Whether the bundle has a lane besides `link`, which must be its primary. A FAB_LINK_EXTRA link
 * counts whichever end requested it, although only that end reads and writes on it.
 */
bool fab_link_has_other_lanes(const struct fab_link *link);

/* The link that follows `entry` in the bundle, or NULL. */
static inline struct fab_link *fab_bundle_next(const struct fab_bundle *bundle,
                                               const struct fab_list *entry)
{
    return entry->next != &bundle->links ? FAB_CONTAINER(entry->next, struct fab_link, on_bundle)
                                         : NULL;
}

static inline struct fab_link *fab_bundle_first(const struct fab_bundle *bundle)
{
    return fab_bundle_next(bundle, &bundle->links);
}

/* The loop's body must not close a link. */
#define FAB_BUNDLE_EACH(link, bundle)                                         \
    for (struct fab_link * (link) = fab_bundle_first(bundle); (link) != NULL; \
         (link) = fab_bundle_next((bundle), &(link)->on_bundle))

/* Traffic. A post that the provider refuses can be tried again, unless the link is then broken. */

/*
 * For the link layer's own use. Records the `status` that the provider returned for a post, and
 * returns whether the provider took the post. `post` is NULL for an injected packet, which gets no
 * completion.
 */
bool fab_link_note_post(struct fab_link *link, struct fab_post *post, ssize_t status);

/*
 * Sends a short packet that is not kept for resending. With `must_complete` the packet is posted
 * rather than injected, so the link is not freed until the packet has left.
 */
bool fab_link_send_control(struct fab_link *link, const void *bytes, size_t length,
                           bool must_complete);

/*
 * Sends a packet. Unless the packet was injected, the provider owns the buffer afterwards, for as
 * long as buffer->post.poster is set.
 */
bool fab_link_send(struct fab_link *link, struct fab_send_buffer *buffer);

/*
 * The link that a received packet belongs to. NULL if that link is closed, if the sender is
 * unknown, or if the packet is a hello.
 */
struct fab_link *fab_link_of_packet(const struct fab_links *links, const struct fab_buffer *packet);

/*
 * For a packet that belongs to no link: if it is a hello, fills in `event` and returns true. The
 * event is valid only for as long as the packet is.
 */
bool fab_link_read_hello(struct fab_links *links, struct fab_buffer *packet,
                         struct fab_link_event *event);

/* Transfers: data that goes straight between the program's memory and the provider (transfer.c) */

enum {
    FAB_TRANSFER_RANGES = 3 /* padding, data and trailer */
};

/* One read, write or push, or the receive of a push. Zero it, and set the post's kind. */
struct fab_transfer {
    struct fab_post post;
    uint64_t trailer;          /* the trailer that arrived, or that a push sends */
    uint64_t expected_trailer; /* 0 for none */
    /* Kept here, not on the stack, because some providers read them after the call has returned. */
    size_t range_count;
    struct iovec local[FAB_TRANSFER_RANGES];
    struct fi_rma_iov remote[FAB_TRANSFER_RANGES];
    void *descriptors[FAB_TRANSFER_RANGES];
};

enum fab_transfer_result {
    FAB_TRANSFER_POSTED,
    FAB_TRANSFER_REFUSED, /* try again later, unless the link is broken */
    FAB_COPY_FAILED,      /* shm could not copy this memory between the processes */
    FAB_COPIES_DENIED,    /* shm may not copy any memory between the processes */
};

/* Whether both ends have registered the operation's memory as the link needs it. */
bool fab_link_has_keys(const struct fab_link *link, const struct fab_op *op);

/* Reads a part of a get, or writes a part of a put. */
enum fab_transfer_result fab_link_access(struct fab_link *link, struct fab_transfer *transfer,
                                         const struct fab_op *op, size_t offset, size_t length);

/*
 * Reads back the byte before offset `end` of a put, for providers where only a read proves that the
 * write has landed (FAB_PROOF_READ_BACK).
 */
bool fab_link_read_back(struct fab_link *link, struct fab_transfer *transfer,
                        const struct fab_op *op, size_t end);

/*
 * Posts `data` on a stream: as a send if we requested the stream, or as a receive if we accepted
 * it.
 */
bool fab_link_stream(struct fab_link *link, struct fab_transfer *transfer, struct iovec data,
                     uint64_t trailer);

static inline bool fab_transfer_is_whole(const struct fab_transfer *transfer)
{
    return transfer->trailer == transfer->expected_trailer;
}

/* Whether a stream can be opened between the same rails as this link. */
static inline bool fab_link_allows_stream(const struct fab_link *link)
{
    return link->kind->replaceable && link->domain->traits->parks;
}

static inline struct fab_link *fab_link_find(const struct fab_links *links, uint32_t slot,
                                             uint16_t epoch)
{
    struct fab_link *link = fab_table_find(&links->table, slot);

    return link != NULL && link->local.epoch == epoch ? link : NULL;
}

/* A packet header with the fields that the link layer knows filled in. */
static inline struct fab_wire_packet fab_link_header(const struct fab_link *link, uint8_t flags)
{
    return (struct fab_wire_packet){.version = FAB_WIRE_VERSION,
                                    .flags = flags,
                                    .link_epoch = link->remote.epoch,
                                    .link_slot = link->remote.slot,
                                    .secret = link->remote_secret,
                                    .quiet = link->quiet,
                                    .datagram_flags =
                                        link->datagrams.heard ? FAB_HEARS_DATAGRAMS : 0,
                                    .datagram_port = link->datagrams.port};
}

static inline bool fab_link_is_usable(const struct fab_link *link)
{
    return link->state == FAB_LINK_UP && link->error == 0;
}

static inline bool fab_link_has_room(const struct fab_link *link)
{
    const struct fab_domain *domain = link->domain;

    return link->posted < domain->endpoint_post_limit && domain->posted < domain->post_limit;
}

/* Records that the provider has taken the post. */
static inline void fab_link_attach(struct fab_link *link, struct fab_post *post)
{
    FAB_ASSERT(post->poster == NULL && link->state != FAB_LINK_CLOSED);
    post->poster = link;
    fab_list_append(&link->posts, &post->on_poster);
    link->posted++;
    link->domain->posted++;
}

/* Records that the provider has given the post back. */
static inline void fab_link_detach(struct fab_link *link, struct fab_post *post)
{
    FAB_ASSERT(post->poster == link && link->posted > 0 && link->domain->posted > 0);
    post->poster = NULL;
    fab_list_remove(&post->on_poster);
    link->posted--;
    link->domain->posted--;
}

#endif
