/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The wire format: all that one process writes and another reads. docs/wire-format.md explains it.
 * Fields are in the host's byte order; a peer with the other byte order is detected by the magic
 * number in its record, and refused.
 */
#ifndef FAB_WIRE_H
#define FAB_WIRE_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FAB_WIRE_MAGIC 0x46414252U
#ifndef FAB_WIRE_VERSION /* a test builds a plugin with another version */
#define FAB_WIRE_VERSION 6
#endif

enum {
    FAB_TOKEN_SIZE = 16,
    FAB_ADDRESS_MAX = 128,
    FAB_RAILS_MAX = 254,         /* addresses that one process publishes */
    FAB_DOMAINS_MAX = 5,         /* shared memory, and four NICs */
    FAB_SHM_DOMAIN = 0,          /* the index of the shared-memory domain; NICs follow */
    FAB_PACKET_MAX = 130 * 1024, /* 128 KiB of messages, and every header */
    FAB_MESSAGE_MAX = 4 << 20,   /* a message that exceeds a packet travels in fragments */
    FAB_PUSH_MAX = 64 << 20,     /* the bytes of one push */
    FAB_PUSH_AHEAD = 4 << 20,    /* no push starts behind this many unconfirmed pushed bytes */
    FAB_FRAME_ALIGNMENT = 8,
};

struct fab_name {
    uint32_t job;
    uint32_t rank;
};

static inline bool fab_name_equal(struct fab_name a, struct fab_name b)
{
    return a.job == b.job && a.rank == b.rank;
}

/* The modex record: this header, then rail_count times a fab_wire_rail and its address. */
struct fab_wire_record {
    uint32_t magic;
    uint16_t version;
    uint8_t rail_count;
    uint8_t connected; /* on the network: 1 for FI_EP_MSG, 0 for FI_EP_RDM */
    uint8_t token[FAB_TOKEN_SIZE];
    uint64_t shm_id;       /* equal where two processes can share memory */
    uint64_t network_id;   /* equal where they share a network stack */
    uint32_t packet_limit; /* on the network */
    uint32_t reserved;
    char provider[32]; /* on the network */
    char host[64];
};

enum {
    FAB_RAIL_IP = 1 << 0, /* the address is a socket address */
};

struct fab_wire_rail {
    uint8_t domain;
    uint8_t interface; /* equal for rails on one NIC */
    uint8_t flags;
    uint8_t address_length;
};

/* Identifies a link at one of its ends. The epoch rises with each link to the same peer. */
struct fab_wire_link {
    uint32_t slot;
    uint16_t epoch;
    uint16_t reserved;
};

enum fab_verdict {
    FAB_REQUEST, /* not a verdict yet: the hello asks for a link */
    FAB_ACCEPTED,
    /*
     * Another link between the same two rails takes precedence: either both ends connected at once
     * and the listener's request wins, or the listener has a newer link already.
     */
    FAB_CROSSED,
    FAB_BUSY,      /* try again later */
    FAB_FORGOTTEN, /* the listener has ended that session */
    FAB_GIVEN_UP,  /* the listener has reported the requester lost */
    FAB_WRONG_PROCESS,
    FAB_WRONG_VERSION,
    /*
     * The listener has given up on the requester, because a transfer between them failed on a
     * buffer of the listener's own program that cannot be read or written.
     */
    FAB_BAD_ADDRESS,
    FAB_VERDICT_COUNT,
};

/* What a link is for. Every link but a main one is a further connection between two rails. */
enum fab_link_role {
    FAB_LINK_MAIN,   /* packets, reads and writes, in both directions */
    FAB_LINK_EXTRA,  /* the reads and writes of the end that requested the link */
    FAB_LINK_STREAM, /* the pushes of the end that requested the link */
    FAB_LINK_ROLE_COUNT,
};

/* The request for a link, and its answer. */
struct fab_wire_hello {
    uint8_t version;
    uint8_t verdict;
    uint8_t rail; /* the sender's, with its domain and interface */
    uint8_t domain;
    uint8_t interface;
    uint8_t role;
    uint16_t link_epoch; /* the sender's name for the link */
    uint32_t link_slot;
    uint32_t session;      /* the sender's number for the session */
    uint32_t peer_session; /* the receiver's number, or 0 until the sender has learnt it */
    struct fab_name from;
    struct fab_name to;
    uint8_t token[FAB_TOKEN_SIZE]; /* the listener's */
};

enum {
    FAB_PACKET_DATA = 1 << 0,     /* sequenced; frames follow */
    FAB_PACKET_ACK_NOW = 1 << 1,  /* the sender waits for the acknowledgement */
    FAB_PACKET_HELLO = 1 << 2,    /* connectionless links: a hello and an address follow */
    FAB_PACKET_MESSAGES = 1 << 3, /* some frames are messages, for the application */
    FAB_PACKET_REQUESTS = 1 << 4, /* some frames are for the transport, including replies */
    /* The sender accepts no packets until its application has caught up. */
    FAB_PACKET_NOT_READY = 1 << 5,
    /* The sender has dropped the packets from `ack` on, and is ready to receive them again. */
    FAB_PACKET_RESEND = 1 << 6,
};

enum {
    FAB_HEARS_DATAGRAMS = 1 << 0,  /* the sender's UDP port has had a datagram from the receiver */
    FAB_REPEATS_DATAGRAM = 1 << 1, /* this packet was sent as a datagram before */
    FAB_FOLLOWS_DATAGRAM = 1 << 2, /* the previous packet was sent as a datagram */
    FAB_MISSES_DATAGRAM = 1 << 3,  /* the packet numbered `ack` was a datagram, and is lost */
};

/* The header of every packet. A header alone is an acknowledgement or a keepalive. */
struct fab_wire_packet {
    uint8_t version;
    uint8_t flags;
    uint16_t link_epoch; /* the receiver's name for the link */
    uint32_t link_slot;
    uint32_t sequence; /* without DATA: the number of packets sent so far */
    uint32_t ack;      /* the number of packets received in order */
    /*
     * Shows that the packet is from the peer and belongs to this session; a packet with another
     * value is dropped. Each direction has its own value.
     */
    uint64_t secret;
    /* The total fab_credit_cost of the received message packets whose memory is free again. */
    uint32_t credit;
    uint8_t quiet; /* seconds by which the next keepalive may come later than the usual one */
    uint8_t datagram_flags;
    uint16_t datagram_port; /* the sender's UDP port for this link; 0 if it has none */
};

/* What a packet of messages costs its sender in credit. */
static inline uint32_t fab_credit_cost(size_t length)
{
    const uint32_t bookkeeping = 128;

    return (uint32_t) length + bookkeeping;
}

/*
 * A socket provider that cannot read the memory of a transfer drops the rest of that transfer, and
 * goes on with the next. The receiver would mistake the next transfer's bytes for the missing ones.
 * To detect that, every transfer from the application's memory ends with a known word. A push ends
 * with its region's secret, and a read with an entry of a table that every process registers under
 * FAB_TRAILER_KEY.
 */
static inline uint64_t fab_trailer(uint32_t number)
{
    return (number + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);
}

/*
 * A push and a read start with this many bytes of padding, which make the kernel's copy faster. The
 * kernel starts each of the provider's messages on a page, and the provider's header takes 16
 * bytes, so the data would lie 16 bytes further into its page than a page-aligned source. AMD's
 * processors copy three times as slowly when that distance is 1 to 31 bytes. The padding makes it
 * 64.
 */
enum {
    FAB_TRANSFER_PADDING = 48
};

enum {
    FAB_TRAILER_KEY = 1,
    FAB_TRAILER_COUNT = 1024, /* no fewer than the reads that a link can have in flight */
};

/* Each of the transport's own frame types has a row in the table in engine/frames.c. */
enum fab_frame_type {
    FAB_FRAME_MESSAGE,  /* data for the application, under `tag` */
    FAB_FRAME_FRAGMENT, /* fab_wire_fragment and part of a message */
    FAB_FRAME_PUT,      /* fab_wire_target and data */
    FAB_FRAME_GET,      /* fab_wire_get */
    FAB_FRAME_ATOMIC,   /* fab_wire_atomic */
    FAB_FRAME_REPLY,    /* data for the oldest unanswered get or atomic */
    FAB_FRAME_RETIRE,   /* fab_wire_link: the receiver is to close that link */
    FAB_FRAME_GOODBYE,
    /* fab_wire_get: the receiver is to check that memory, for writing if `tag` is 1. */
    FAB_FRAME_CHECK_MEMORY,
    FAB_FRAME_PUSH, /* fab_wire_push: what the next message on a stream will be */
    FAB_FRAME_EXIT, /* the sender's process is about to end, without a goodbye */

    FAB_FRAME_FIRST_OF_CLIENT, /* the client's types start here; see common/client.h */
};

/* Each frame starts at a multiple of FAB_FRAME_ALIGNMENT. */
struct fab_wire_frame {
    uint32_t length; /* of what follows */
    uint8_t type;
    uint8_t tag;
    uint16_t reserved;
};

struct fab_wire_fragment {
    uint32_t total;
    uint32_t offset;
};

struct fab_wire_target {
    uint64_t address;
    uint64_t secret;
    uint32_t region;
    uint32_t reserved;
};

struct fab_wire_get {
    struct fab_wire_target target;
    uint64_t length;
};

/*
 * Announces the next message on a stream. That message consists of padding, the `length` bytes
 * of a region, and the region's secret.
 */
struct fab_wire_push {
    struct fab_wire_link stream; /* the receiver's name for the stream */
    uint64_t secret;
    uint64_t length;
};

enum fab_atomic {
    FAB_ATOMIC_ADD,
    FAB_ATOMIC_AND,
    FAB_ATOMIC_OR,
    FAB_ATOMIC_XOR,
    FAB_ATOMIC_LOGICAL_AND,
    FAB_ATOMIC_LOGICAL_OR,
    FAB_ATOMIC_LOGICAL_XOR,
    FAB_ATOMIC_SWAP,
    FAB_ATOMIC_COMPARE_SWAP,
    FAB_ATOMIC_COUNT,
};

struct fab_wire_atomic {
    struct fab_wire_target target;
    uint64_t operand;
    uint64_t compare;
    uint32_t operation;
    uint32_t width; /* 4 or 8 bytes */
};

/* What a peer needs to access a registered region. The application passes it to the peer. */
struct fab_handle {
    uint64_t base;
    uint64_t length;
    uint64_t secret;
    uint32_t region;
    /*
     * Bit i is set if keys[i] is valid. Without a valid key, a peer cannot use RMA, but can still
     * access the region with PUT, GET and ATOMIC frames.
     */
    uint32_t domains;
    uint64_t keys[FAB_DOMAINS_MAX];
};

static_assert(sizeof(struct fab_wire_record) == 144, "the record has no padding");
static_assert(sizeof(struct fab_wire_hello) == 52, "verbs carries 55 bytes with a request");
static_assert(sizeof(struct fab_wire_packet) == 32, "the header has no padding");
static_assert(sizeof(struct fab_wire_frame) == FAB_FRAME_ALIGNMENT, "frame bodies are aligned");
static_assert(sizeof(struct fab_wire_atomic) == 48, "the request has no padding");
static_assert(sizeof(struct fab_handle) == 72, "osc/rdma wants a multiple of 8");

#endif
