/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The handshake, which decides who may open a link. The rules are the same for every kind of link;
 * only the way in which the hellos travel differs.
 */
#include "btl_fabric/peer/handshake.h"

#include <string.h>

#include "btl_fabric/peer/failover.h"
#include "btl_fabric/peer/session.h"

/*
 * A session number less than this far behind the peer's latest is stale. A restarted process counts
 * from a random number, which almost never falls in that range.
 */
enum {
    RECENT_SESSIONS = 256
};

/* Compares in constant time, so that timing reveals nothing about the token. */
static bool same_token(const uint8_t *a, const uint8_t *b)
{
    unsigned difference = 0;

    for (size_t i = 0; i < FAB_TOKEN_SIZE; i++) {
        difference |= a[i] ^ b[i];
    }
    return difference == 0;
}

/*
 * The secret that a link's packets carry in one direction. The listener's token makes it
 * unguessable. The rank and the session keep a late packet from being accepted on a link of another
 * peer or session that has reused the slot.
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
    const struct fab_peer *peer = fab_peer_of_link(link);

    link->local_secret = secret_of(link, peer->name, peer->session);
    link->remote_secret = secret_of(link, peer->all->context->process.name, peer->remote_session);
}

static void write_hello(struct fab_link *link, enum fab_verdict verdict, const uint8_t *token)
{
    const struct fab_peer *peer = fab_peer_of_link(link);

    link->hello = (struct fab_wire_hello){
        .version = FAB_WIRE_VERSION,
        .verdict = (uint8_t) verdict,
        .rail = link->rail->index,
        .domain = link->domain->index,
        .interface = link->rail->nic.interface,
        .role = (uint8_t) link->role,
        .link_epoch = link->local.epoch,
        .link_slot = link->local.slot,
        .session = peer->session,
        .peer_session = peer->remote_session,
        .from = peer->all->context->process.name,
        .to = peer->name,
    };
    memcpy(link->hello.token, token, FAB_TOKEN_SIZE);
    derive_secrets(link);
}

void fab_write_request(struct fab_link *link)
{
    write_hello(link, FAB_REQUEST, fab_peer_of_link(link)->record->token);
}

/* The listener */

static enum fab_verdict check_identity(const struct fab_peers *peers,
                                       const struct fab_wire_hello *request)
{
    struct fab_name own = peers->context->process.name;

    if (!same_token(request->token, peers->providers->record->token)) {
        return FAB_WRONG_PROCESS;
    }
    if (request->version != FAB_WIRE_VERSION) {
        return FAB_WRONG_VERSION;
    }
    if (request->verdict != FAB_REQUEST || !fab_name_equal(request->to, own)
        || fab_name_equal(request->from, own) || request->domain >= FAB_DOMAINS_MAX
        || request->interface >= FAB_RAILS_MAX || request->session == 0
        || request->role >= FAB_LINK_ROLE_COUNT) {
        return FAB_WRONG_PROCESS;
    }
    return FAB_ACCEPTED;
}

/*
 * Whether `session` is an earlier session of the peer's. A request can be delayed on one rail while
 * whole sessions pass on another.
 */
static bool is_stale(const struct fab_peer *peer, uint32_t session)
{
    uint32_t latest =
        peer->remote_session != 0 ? peer->remote_session : peer->former_remote_session;

    return latest != 0 && session != peer->remote_session && latest - session < RECENT_SESSIONS;
}

/*
 * Opens, replaces or confirms the session that a request belongs to. Both ends must agree on the
 * session, because sequence numbers are valid only within one.
 */
static enum fab_verdict join_session(struct fab_peer *peer, const struct fab_wire_hello *request)
{
    if (fab_channel_has_failed(&peer->channel)) {
        return peer->channel.fault.cause == FAB_CAUSE_BAD_LOCAL_BUFFER ? FAB_BAD_ADDRESS
                                                                       : FAB_GIVEN_UP;
    }
    if (is_stale(peer, request->session)) {
        return FAB_FORGOTTEN;
    }
    if (peer->remote_session != 0 && request->session != peer->remote_session) {
        fab_peer_move(peer, FAB_SESSION_REPLACED);
    }
    if (peer->state == FAB_PEER_IDLE) {
        if (request->peer_session != 0 || peer->all->draining) {
            return FAB_FORGOTTEN;
        }
        fab_peer_move(peer, FAB_SESSION_OPENS);
    }
    if (request->peer_session != 0 && request->peer_session != peer->session) {
        return FAB_FORGOTTEN;
    }
    peer->remote_session = request->session;
    return FAB_ACCEPTED;
}

/* A peer that has moved from shared memory to the network does not move back. */
static enum fab_verdict agree_on_path(struct fab_peer *peer, const struct fab_rail *rail)
{
    enum fab_path path = fab_domain_path(rail->domain);

    if (path < peer->channel.path) {
        return FAB_BUSY;
    }
    if (path != peer->channel.path) {
        fab_peer_set_path(peer, path);
    }
    return FAB_ACCEPTED;
}

static bool name_is_lower(struct fab_name a, struct fab_name b)
{
    return a.job != b.job ? a.job < b.job : a.rank < b.rank;
}

/*
 * A pair of rails has only one main link, so either the request or an existing link (the rival)
 * must give way. If two requests cross, that of the process with the lower name wins. Otherwise the
 * link with the later epoch wins.
 */
static enum fab_verdict displace_rival(struct fab_peer *peer, const struct fab_rail *rail,
                                       const struct fab_wire_hello *request)
{
    struct fab_context *context = peer->all->context;
    struct fab_link *rival = fab_bundle_find(&peer->channel.bundle, rail->index, request->rail);

    if (rival == NULL) {
        return FAB_ACCEPTED;
    }
    if (rival->state == FAB_LINK_CONNECTING) {
        fab_count_event(context, FAB_CONNECTS_CROSSED);
        if (name_is_lower(context->process.name, peer->name) && rival->error == 0) {
            return FAB_CROSSED;
        }
    } else if ((int16_t) (request->link_epoch - rival->remote.epoch) <= 0) {
        return FAB_CROSSED;
    }
    fab_peer_lose_link(peer, rival, rival->state == FAB_LINK_UP ? -FI_ECONNRESET : -FI_EALREADY);
    return FAB_ACCEPTED;
}

/*
 * Whether to accept an extra connection or a stream. These can only join an existing session, and
 * never replace another link.
 */
static bool has_room_for_extra(const struct fab_peer *peer, const struct fab_rail *rail,
                               const struct fab_wire_hello *request)
{
    unsigned extras = 0;

    FAB_BUNDLE_EACH (link, &peer->channel.bundle) {
        extras += link->role != FAB_LINK_MAIN && !link->requested;
    }
    return request->peer_session != 0 && fab_link_kind_of(rail->domain)->replaceable
           && extras < FAB_DOMAINS_MAX * FAB_CONNECTIONS_MAX
           && fab_peers_can_afford(peer->all, request->role)
           && (request->role != FAB_LINK_STREAM
               || (rail->domain->traits->parks && fab_domain_open_streams(rail->domain)));
}

/* Sets `link` if the verdict is FAB_ACCEPTED. */
static enum fab_verdict judge(struct fab_peers *peers, struct fab_rail *rail,
                              const struct fab_wire_hello *request, struct fab_link **link)
{
    enum fab_verdict verdict = check_identity(peers, request);
    struct fab_peer *peer;

    if (verdict != FAB_ACCEPTED) {
        fab_count_event(peers->context, FAB_CALLERS_REFUSED);
        return verdict;
    }
    peer = fab_peer_find_or_create(peers, request->from);
    verdict = peer != NULL && fab_peer_prepare(peer) ? join_session(peer, request) : FAB_BUSY;
    if (verdict == FAB_ACCEPTED) {
        verdict = agree_on_path(peer, rail);
    }
    if (verdict == FAB_ACCEPTED && request->role != FAB_LINK_MAIN) {
        verdict = has_room_for_extra(peer, rail, request) ? FAB_ACCEPTED : FAB_BUSY;
    } else if (verdict == FAB_ACCEPTED) {
        verdict = displace_rival(peer, rail, request);
    }
    if (verdict == FAB_ACCEPTED) {
        *link = fab_link_create(peers->links, rail, &peer->channel.bundle, FAB_LINK_ACCEPTING,
                                request->role);
        verdict = *link != NULL ? FAB_ACCEPTED : FAB_BUSY;
    }
    return verdict;
}

FAB_COLD void fab_peers_on_request(struct fab_peers *peers, const struct fab_link_event *request)
{
    const struct fab_wire_hello *hello = &request->hello;
    struct fab_link *link = NULL;
    enum fab_verdict verdict = judge(peers, request->rail, hello, &link);

    if (link == NULL) {
        /* The caller may be unauthorised, so the refusal reveals nothing that it did not send. */
        struct fab_wire_hello refusal = {.version = FAB_WIRE_VERSION,
                                         .verdict = (uint8_t) verdict,
                                         .from = hello->to,
                                         .to = hello->from};

        memcpy(refusal.token, hello->token, FAB_TOKEN_SIZE);
        request->kind->reject(peers->links, request, &refusal);
        return;
    }
    link->remote = (struct fab_wire_link){.slot = hello->link_slot, .epoch = hello->link_epoch};
    link->remote_rail = hello->rail;
    link->remote_domain = hello->domain;
    link->remote_interface = hello->interface;
    write_hello(link, FAB_ACCEPTED, hello->token);
    link->kind->accept(link, request);
}

/* The requester */

static void hear_acceptance(struct fab_peer *peer, struct fab_link *link,
                            const struct fab_wire_hello *answer)
{
    if (answer->peer_session != peer->session || answer->session == 0
        || (peer->remote_session != 0 && answer->session != peer->remote_session)) {
        fab_link_break(link, -FI_ECONNABORTED);
        return;
    }
    peer->remote_session = answer->session;
    link->remote = (struct fab_wire_link){.slot = answer->link_slot, .epoch = answer->link_epoch};
    derive_secrets(link);
    fab_link_establish(link);
}

static enum fab_verdict verdict_of(const struct fab_link *link, const struct fab_wire_hello *answer)
{
    if (!same_token(answer->token, link->hello.token)
        || !fab_name_equal(answer->from, link->hello.to) || answer->verdict == FAB_WRONG_PROCESS
        || answer->verdict >= FAB_VERDICT_COUNT) {
        return FAB_WRONG_PROCESS;
    }
    return answer->version == FAB_WIRE_VERSION ? answer->verdict : FAB_WRONG_VERSION;
}

FAB_COLD void fab_peers_on_answer(const struct fab_link_event *answer)
{
    static const enum fab_cause final_refusals[FAB_VERDICT_COUNT] = {
        [FAB_GIVEN_UP] = FAB_CAUSE_GIVEN_UP,
        [FAB_BAD_ADDRESS] = FAB_CAUSE_BAD_REMOTE_BUFFER,
        [FAB_WRONG_VERSION] = FAB_CAUSE_VERSION,
    };
    struct fab_link *link = answer->link;
    struct fab_peer *peer = fab_peer_of_link(link);
    enum fab_verdict verdict = verdict_of(link, &answer->hello);

    FAB_ASSERT(link->state == FAB_LINK_CONNECTING);
    if (verdict == FAB_ACCEPTED) {
        hear_acceptance(peer, link, &answer->hello);
    } else if (verdict == FAB_FORGOTTEN) {
        /* A peer that refuses a new session is draining, and will accept no more messages. */
        fab_peer_move(peer, peer->remote_session == 0 ? FAB_SESSION_ABANDONED : FAB_SESSION_ENDS);
    } else if (verdict == FAB_CROSSED) {
        fab_link_break(link, -FI_EALREADY);
    } else {
        fab_link_break(link, verdict == FAB_BUSY ? -FI_EBUSY : -FI_ECONNREFUSED);
    }
    if (final_refusals[verdict] != FAB_CAUSE_NONE) {
        fab_channel_fail(&peer->channel, final_refusals[verdict], 0);
    }
}
