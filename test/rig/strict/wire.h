/* SPDX-License-Identifier: BSD-3-Clause */
/* Reliable, ordered packets between strict endpoints, over a software provider. */

#ifndef STRICT_WIRE_H
#define STRICT_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

/* Also the start of the opaque address that clients see. */
struct wire_address {
    uint16_t mark; /* WIRE_MARK, which is no socket address family */
    uint16_t port;
    uint32_t host;
};
#define WIRE_MARK 0xfab5

enum packet_kind {
    PACKET_SEND,
    PACKET_WRITE,
    PACKET_READ,
    PACKET_REPLY
};

struct packet_header {
    struct wire_address source;
    uint32_t kind;
    uint32_t wants_reply;
    uint64_t operation; /* the initiator's serial number */
    uint64_t key;
    uint64_t address;
    uint64_t length; /* of the payload, or of what a read asks for */
};

struct packet {
    TAILQ_ENTRY(packet) link;
    uint64_t due;                /* for the receiver's use */
    size_t route;                /* for the wire's use */
    struct packet_header header; /* only the header and the payload are sent */
    unsigned char payload[];
};
TAILQ_HEAD(packet_list, packet);

struct wire_events {
    void *owner;
    void (*sent)(void *owner, const struct packet_header *header, bool failed);
    void (*arrived)(void *owner, struct packet *packet); /* hands the packet over */
};

/* A packet with room for the header's payload, which is copied in unless it is NULL. */
struct packet *packet_new(const struct packet_header *header, const void *payload);
void packet_list_free(struct packet_list *list);

struct wire *wire_open(const char *interface, size_t max_payload, struct wire_events events);
void wire_close(struct wire *wire);
struct wire_address wire_address(const struct wire *wire);
bool wire_same_address(struct wire_address a, struct wire_address b);

/*
 * Takes ownership of the packet, and never fails. A packet that the provider cannot take yet is
 * retried at a later poll.
 */
void wire_send(struct wire *wire, struct wire_address to, struct packet *packet);
void wire_poll(struct wire *wire);

#endif
