/* SPDX-License-Identifier: BSD-3-Clause */
/* How to put a question to a rank: where it listens, and the key that it wants to see. */
#ifndef FAB_CONTACT_H
#define FAB_CONTACT_H

#include <assert.h>

#include "btl_fabric/settings/settings.h"
#include "btl_fabric/util/ip.h"

enum {
    FAB_CONTACT_VERSION = 2, /* of the structures here and in diagnosis/rank_info.h */
    FAB_ANSWER_MAX = 64 * 1024,
    FAB_KEY_SIZE = 16,
    FAB_CONTACT_ADDRESSES = 4,
    FAB_LISTENERS_MAX = FAB_CONTACT_ADDRESSES + 1,
};

struct fab_contact_address {
    struct fab_ip ip;
    uint16_t port;
    uint16_t idle_port; /* most likely closed, and treated by a firewall as `port` is */
};

/* Published in the modex. All zeroes stands for a rank whose contact is not known. */
struct fab_contact {
    uint32_t version;
    uint32_t address_count;
    uint64_t network;    /* equal where two processes share a network stack */
    uint64_t local_name; /* of an abstract Unix socket, for those */
    uint8_t key[FAB_KEY_SIZE];
    struct fab_contact_address addresses[FAB_CONTACT_ADDRESSES];
    char host[64]; /* need not end with a zero */
};

enum fab_wish {
    FAB_WISH_STATUS,
    FAB_WISH_ROSTER, /* also put every rank's contact on your card */
    FAB_WISH_LAST,   /* for the report file's final entry, which a rank awaits before it ends */
    FAB_WISH_STACK,  /* also take whole stacks for a while, for a later answer */
};

/* The answer is text; see diagnosis/format.h. */
struct fab_question {
    uint8_t key[FAB_KEY_SIZE];
    uint32_t wish;
};

static_assert(sizeof(struct fab_contact) == 192, "a contact has no padding");

/* Where a rank may listen. */
struct fab_site_of_rank {
    const struct fab_settings *settings;
    const struct fab_ip *addresses; /* the best first */
    size_t address_count;
    unsigned local_rank;
    unsigned local_size;
};

/* Fills in all but `network` and `host`. Returns the number of listeners, or a negative errno. */
int fab_contact_listen(struct fab_contact *contact, const struct fab_site_of_rank *site,
                       int listeners[FAB_LISTENERS_MAX]);

/* The number of ways to the rank from the network stack `network`. */
size_t fab_contact_ways(const struct fab_contact *contact, uint64_t network);

/* Starts to connect by one of them. Returns a descriptor, or a negative errno. */
int fab_contact_connect(const struct fab_contact *contact, uint64_t network, size_t way);

/*
 * A stopped rank accepts nothing, so questions fill its listener's queue. Its host then ignores a
 * connect, just as a host that is down does. To tell the two apart, fab_contact_knock connects to
 * the idle port: whether that is refused or accepted, the host is up. Returns a descriptor, or a
 * negative errno. fab_contact_knock_was_answered takes either, and closes a descriptor.
 */
int fab_contact_knock(const struct fab_contact *contact, uint64_t network, size_t way);
bool fab_contact_knock_was_answered(int knock);

/* For a descriptor that has become writable. Returns 0, or a negative errno of the connect. */
int fab_contact_ask(const struct fab_contact *contact, int descriptor, enum fab_wish wish);

#endif
