/* SPDX-License-Identifier: BSD-3-Clause */
/* The call and the answer. */
#include "btl_fabric/peer/handshake.h"

#include <string.h>

#include "btl_fabric/peer/peer.h"

/* A process that starts anew counts from a random number, which is all but never this near. */
enum {
    RECENT_SESSIONS = 256
};

/* Takes as long for a near miss as for any other. */
static bool same_token(const uint8_t *a, const uint8_t *b)
{
    unsigned difference = 0;

    for (size_t i = 0; i < FAB_TOKEN_SIZE; i++) {
        difference |= a[i] ^ b[i];
    }
    return difference == 0;
}

static struct fab_wire_hello hello_on(const struct fab_link *link, enum fab_verdict verdict,
                                      const uint8_t *token)
{
    struct fab_wire_hello hello = {
        .version = FAB_WIRE_VERSION,
        .verdict = (uint8_t) verdict,
        .rail = link->rail->index,
        .domain = link->domain->index,
        .interface = link->rail->nic.interface,
        .link_epoch = link->local.epoch,
        .link_slot = link->local.slot,
        .session = link->peer->session,
        .peer_session = link->peer->peer_session,
        .from = link->domain->transport->host.name,
        .to = link->peer->name,
    };

    memcpy(hello.token, token, FAB_TOKEN_SIZE);
    return hello;
}

/*
 * The listener's token makes it unguessable. The rest keeps a late packet from passing for that of
 * another peer or session, which may have been given its link's slot.
 */
static uint64_t secret_of(const struct fab_link *link, struct fab_name sender,
                          uint32_t receivers_session)
{
    uint64_t halves[FAB_TOKEN_SIZE / sizeof(uint64_t)];

    memcpy(halves, link->hello.token, sizeof(halves));
    return halves[0] ^ halves[1] ^ ((uint64_t) receivers_session << 32 | sender.rank);
}

static void derive_secrets(struct fab_link *link)
{
    const struct fab_peer *peer = link->peer;

    link->local_secret = secret_of(link, peer->name, peer->session);
    link->remote_secret = secret_of(link, peer->transport->host.name, peer->peer_session);
}

void fab_write_call(struct fab_link *link)
{
    link->hello = hello_on(link, FAB_REQUEST, link->peer->record->token);
    derive_secrets(link);
}

static enum fab_verdict check_identity(const struct fab_transport *transport,
                                       const struct fab_wire_hello *call)
{
    struct fab_name own = transport->host.name;

    if (!same_token(call->token, transport->record->token)) {
        return FAB_WRONG_PROCESS;
    }
    if (call->version != FAB_WIRE_VERSION) {
        return FAB_WRONG_VERSION;
    }
    if (call->verdict != FAB_REQUEST || !fab_name_equal(call->to, own)
        || fab_name_equal(call->from, own) || call->domain >= FAB_DOMAINS_MAX
        || call->interface >= FAB_RAILS_MAX || call->session == 0) {
        return FAB_WRONG_PROCESS;
    }
    return FAB_ACCEPTED;
}

/* A call may be held up on one rail while whole sessions pass on another. */
static bool is_from_the_past(const struct fab_peer *peer, uint32_t session)
{
    uint32_t latest = peer->peer_session != 0 ? peer->peer_session : peer->former_peer_session;

    return latest != 0 && session != peer->peer_session && latest - session < RECENT_SESSIONS;
}

/* Sequence numbers mean something only while both ends are in the same session. */
static enum fab_verdict join_session(struct fab_peer *peer, const struct fab_wire_hello *call)
{
    if (peer->failure.cause != FAB_CAUSE_NONE) {
        return peer->failure.cause == FAB_CAUSE_LOCAL_ADDRESS ? FAB_BAD_ADDRESS : FAB_GIVEN_UP;
    }
    if (is_from_the_past(peer, call->session)) {
        return FAB_FORGOTTEN;
    }
    if (peer->peer_session != 0 && call->session != peer->peer_session) {
        fab_peer_end_session(peer);
    }
    if (peer->state == FAB_PEER_IDLE) {
        if (call->peer_session != 0 || peer->transport->draining) {
            return FAB_FORGOTTEN;
        }
        fab_peer_begin_session(peer);
    }
    if (call->peer_session != 0 && call->peer_session != peer->session) {
        return FAB_FORGOTTEN;
    }
    peer->peer_session = call->session;
    return FAB_ACCEPTED;
}

static enum fab_verdict agree_on_path(struct fab_peer *peer, const struct fab_rail *rail)
{
    enum fab_path path = fab_domain_path(rail->domain);

    if (path < peer->path) {
        return FAB_BUSY;
    }
    if (path != peer->path) {
        fab_peer_set_path(peer, path);
    }
    return FAB_ACCEPTED;
}

/* Two rails have one link between them. Of two calls that cross, the lower name's stands. */
static enum fab_verdict make_room(struct fab_peer *peer, const struct fab_rail *rail,
                                  const struct fab_wire_hello *call)
{
    struct fab_transport *transport = peer->transport;
    struct fab_link *rival = fab_link_between(peer, rail->index, call->rail);

    if (rival == NULL) {
        return FAB_ACCEPTED;
    }
    if (rival->state == FAB_LINK_CONNECTING) {
        fab_count_event(transport, FAB_CONNECTS_CROSSED);
        if (fab_name_before(transport->host.name, peer->name) && rival->error == 0) {
            return FAB_CROSSED;
        }
    } else if ((int16_t) (call->link_epoch - rival->remote.epoch) <= 0) {
        return FAB_CROSSED;
    }
    fab_peer_lose_link(peer, rival, rival->state == FAB_LINK_UP ? -FI_ECONNRESET : -FI_EALREADY);
    return FAB_ACCEPTED;
}

static enum fab_verdict judge(struct fab_rail *rail, const struct fab_wire_hello *call,
                              struct fab_link **link)
{
    struct fab_transport *transport = rail->domain->transport;
    enum fab_verdict verdict = check_identity(transport, call);
    struct fab_peer *peer;

    if (verdict != FAB_ACCEPTED) {
        fab_count_event(transport, FAB_CALLERS_REFUSED);
        return verdict;
    }
    peer = fab_peer_find_or_create(transport, call->from);
    verdict = peer != NULL ? join_session(peer, call) : FAB_BUSY;
    if (verdict == FAB_ACCEPTED) {
        verdict = agree_on_path(peer, rail);
    }
    if (verdict == FAB_ACCEPTED) {
        verdict = make_room(peer, rail, call);
    }
    if (verdict == FAB_ACCEPTED) {
        *link = fab_link_create(rail, peer, FAB_LINK_ACCEPTING);
        verdict = *link != NULL ? FAB_ACCEPTED : FAB_BUSY;
    }
    return verdict;
}

struct fab_link *fab_admit(struct fab_rail *rail, const void *bytes, size_t length,
                           struct fab_wire_hello *answer)
{
    struct fab_wire_hello call = {0};
    struct fab_link *link = NULL;
    enum fab_verdict verdict;

    if (length >= sizeof(call)) {
        memcpy(&call, bytes, sizeof(call));
    }
    verdict = judge(rail, &call, &link);
    if (link == NULL) {
        /* A refusal tells a stranger nothing that it did not send. */
        *answer = (struct fab_wire_hello){.version = FAB_WIRE_VERSION,
                                          .verdict = (uint8_t) verdict,
                                          .from = call.to,
                                          .to = call.from};
        memcpy(answer->token, call.token, FAB_TOKEN_SIZE);
        return NULL;
    }
    link->remote = (struct fab_wire_link){.slot = call.link_slot, .epoch = call.link_epoch};
    link->remote_rail = call.rail;
    link->remote_domain = call.domain;
    link->remote_interface = call.interface;
    link->hello = hello_on(link, FAB_ACCEPTED, call.token);
    derive_secrets(link);
    *answer = link->hello;
    return link;
}

static void hear_acceptance(struct fab_link *link, const struct fab_wire_hello *answer)
{
    struct fab_peer *peer = link->peer;

    if (answer->peer_session != peer->session || answer->session == 0
        || (peer->peer_session != 0 && answer->session != peer->peer_session)) {
        fab_link_break(link, -FI_ECONNABORTED);
        return;
    }
    peer->peer_session = answer->session;
    link->remote = (struct fab_wire_link){.slot = answer->link_slot, .epoch = answer->link_epoch};
    derive_secrets(link);
    fab_link_up(link);
}

static void hear_final_refusal(struct fab_link *link, enum fab_cause cause)
{
    fab_link_break(link, -FI_ECONNREFUSED);
    fab_peer_fail(link->peer, cause, 0);
}

void fab_hear_answer(struct fab_link *link, const void *bytes, size_t length)
{
    struct fab_peer *peer = link->peer;
    struct fab_wire_hello answer = {0};

    if (length >= sizeof(answer)) {
        memcpy(&answer, bytes, sizeof(answer));
    }
    if (!same_token(answer.token, link->hello.token) || !fab_name_equal(answer.from, peer->name)) {
        answer.verdict = FAB_WRONG_PROCESS;
    } else if (answer.version != FAB_WIRE_VERSION && answer.verdict != FAB_WRONG_PROCESS) {
        answer.verdict = FAB_WRONG_VERSION;
    }
    switch (answer.verdict) {
    case FAB_ACCEPTED:
        hear_acceptance(link, &answer);
        break;
    case FAB_CROSSED:
        fab_link_break(link, -FI_EALREADY);
        break;
    case FAB_BUSY:
        fab_link_break(link, -FI_EBUSY);
        break;
    case FAB_FORGOTTEN:
        if (peer->peer_session == 0) {
            fab_peer_let_go(peer);
        } else {
            peer->departed = true;
            fab_peer_end_session(peer);
        }
        break;
    case FAB_GIVEN_UP:
        hear_final_refusal(link, FAB_CAUSE_GIVEN_UP);
        break;
    case FAB_BAD_ADDRESS:
        hear_final_refusal(link, FAB_CAUSE_REMOTE_ADDRESS);
        break;
    case FAB_WRONG_VERSION:
        hear_final_refusal(link, FAB_CAUSE_VERSION);
        break;
    default:
        fab_link_break(link, -FI_ECONNREFUSED);
        break;
    }
}
