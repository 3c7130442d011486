/* SPDX-License-Identifier: BSD-3-Clause */
/* Asking a rank for its status. A contact says where the rank listens, and the key it requires. */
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
    /*
     * For fab_contact_knock: a port on which probably nothing listens. It is from the same range as
     * `port`, so that a firewall lets both through or neither.
     */
    uint16_t idle_port;
};

/* Published in the modex. A zeroed struct stands for a rank whose contact is not known. */
struct fab_contact {
    uint32_t version;
    uint32_t address_count;
    uint64_t network;    /* equal where two processes share a network stack */
    uint64_t local_name; /* of the abstract Unix socket for callers on the same network stack */
    uint8_t key[FAB_KEY_SIZE];
    struct fab_contact_address addresses[FAB_CONTACT_ADDRESSES];
    char host[64]; /* need not be null-terminated */
};

enum fab_question_kind {
    FAB_ASK_STATUS,
    /* Also append every rank's contact to this rank's file; see diagnosis/rank_info.h. */
    FAB_ASK_ROSTER,
    FAB_ASK_LAST,  /* for the report file's final entry; a rank waits for it before ending */
    FAB_ASK_STACK, /* also record full stack traces for a while, for a later answer */
};

/* The answer is text; see diagnosis/format.h. */
struct fab_question {
    uint8_t key[FAB_KEY_SIZE];
    uint32_t kind;
};

static_assert(sizeof(struct fab_contact) == 192, "a contact has no padding");

/* Where a rank may listen. */
struct fab_listen_options {
    const struct fab_settings *settings;
    const struct fab_ip *addresses; /* the best first */
    size_t address_count;
    unsigned local_rank;
    unsigned local_size;
};

/*
 * Opens the listeners, and fills in all of `contact` but `network` and `host`. Returns the number
 * of listeners, or a negative errno.
 */
int fab_contact_listen(struct fab_contact *contact, const struct fab_listen_options *site,
                       int listeners[FAB_LISTENERS_MAX]);

/* The number of addresses at which the rank can be tried from the network stack `network`. */
size_t fab_contact_count_routes(const struct fab_contact *contact, uint64_t network);

/* Starts to connect to the address with index `route`. Returns a descriptor, or a negative errno.
 */
int fab_contact_connect(const struct fab_contact *contact, uint64_t network, size_t route);

/*
 * A stopped rank accepts no connection, so questions fill its listener's queue. Its host then
 * ignores a connect, just as a host that is down does. To tell the two apart, fab_contact_knock
 * connects to `idle_port`: whether that connect is refused or accepted, the host is up. It returns
 * a descriptor or a negative errno. fab_contact_knock_was_answered takes either result, and closes
 * the descriptor.
 */
int fab_contact_knock(const struct fab_contact *contact, uint64_t network, size_t route);
bool fab_contact_knock_was_answered(int knock);

/*
 * Sends the question, once `descriptor` has become writable. Returns 0, or a negative errno if the
 * connect has failed.
 */
int fab_contact_ask(const struct fab_contact *contact, int descriptor, enum fab_question_kind kind);

#endif
