/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Works out which rank waits for which. A rank's own queues show the receives that it waits for. A
 * blocked send shows only at the receiver, as an unmatched message with `holds_sender` set.
 */
#include "btl_fabric/diagnosis/waits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NO_RANK UINT32_MAX

enum {
    CYCLE_LISTED = 6
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `envelope` is declared */
#define EACH_ENVELOPE(envelope, status)                                    \
    for (const struct fab_envelope *envelope = (status)->queues.envelopes; \
         (envelope) < (status)->queues.envelopes + (status)->queues.count; (envelope)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool waits(const struct fab_census *census, uint64_t rank)
{
    return rank < census->job->size
           && fab_activity_of(&census->job->ranks[rank], census->notable) == FAB_RANK_WAITING;
}

/* Doubts */

/* Why the rank may leave its call although no message comes, or NULL. */
static const char *own_doubt(const struct fab_census *census, const struct fab_status *status)
{
    if (status->fabric.in_flight > 0) {
        return "has data on its way";
    }
    if (status->last_seen.call[0] == '\0' || !status->queues.are_known) {
        return "does not show what it waits for";
    }
    if (fab_call_polls(&status->last_seen)) {
        return "only polls, and may stop by itself";
    }
    if (!fab_call_blocks(&status->last_seen)) {
        return "is in a call that needs no message";
    }
    if (status->in_call_for < census->notable / 2) {
        return "goes from call to call";
    }
    EACH_ENVELOPE (envelope, status) {
        if (!envelope->has_arrived && envelope->peer == FAB_OF_ANOTHER_JOB) {
            return "waits for another job";
        }
    }
    return status->threads_may_wake ? "has other threads that may wake" : NULL;
}

void fab_find_doubt(const struct fab_census *census, struct fab_text *doubt)
{
    const struct fab_job *job = census->job;
    struct fab_ranks explained = {.job = job};
    bool none_omitted = true;

    fab_text_clear(doubt);
    for (const struct fab_status *status = job->ranks; status < job->ranks + job->size; status++) {
        const char *reason = own_doubt(census, status);

        if (reason != NULL) {
            fab_text_set(doubt, "rank %" PRIu64 " %s", status->rank, reason);
            return;
        }
        EACH_ENVELOPE (envelope, status) {
            fab_ranks_put(&explained, envelope->has_arrived ? NO_RANK : status->rank);
            fab_ranks_put(&explained, envelope->holds_sender ? envelope->peer : NO_RANK);
        }
        fab_ranks_put(&explained, status->finalizing ? status->rank : NO_RANK);
        none_omitted &= status->queues.untold == 0;
    }
    /*
     * A rank that is not in `explained` shows no receive or send that it waits for. That is a doubt
     * if no rank has left envelopes out of its answer. If one has, the missing envelope may be
     * among those, so only a rank in one of the MPI_Wait functions is a doubt: it may wait for file
     * I/O, or for a request that the program completes itself.
     */
    for (size_t rank = 0; rank < job->size && doubt->length == 0; rank++) {
        const char *call = job->ranks[rank].last_seen.call;

        if (!fab_ranks_have(&explained, rank)
            && (none_omitted || strncmp(call, "MPI_Wait", strlen("MPI_Wait")) == 0)) {
            fab_text_set(doubt, "rank %zu waits for something else than a message", rank);
        }
    }
}

/* Cycles */

struct node {
    uint32_t next;    /* a waiting rank that this one waits for, or NO_RANK */
    uint32_t edges;   /* the number of messages that this rank waits for */
    uint32_t visitor; /* one more than the rank from which the search first reached it */
};

static void add_edge(const struct fab_census *census, struct node *nodes, uint64_t from,
                     uint64_t to)
{
    if (waits(census, from)) {
        nodes[from].edges++;
        if (nodes[from].next == NO_RANK && waits(census, to)) {
            nodes[from].next = (uint32_t) to;
        }
    }
}

/*
 * Returns a node for each rank, which the caller must free, or NULL. Sets `*member` to a rank on a
 * cycle of `next` pointers, or to NO_RANK.
 */
static struct node *find_cycle(const struct fab_census *census, uint32_t *member)
{
    const struct fab_job *job = census->job;
    struct node *nodes = calloc(job->size, sizeof(*nodes));

    *member = NO_RANK;
    for (size_t rank = 0; nodes != NULL && rank < job->size; rank++) {
        nodes[rank].next = NO_RANK;
    }
    for (size_t rank = 0; nodes != NULL && rank < job->size; rank++) {
        EACH_ENVELOPE (envelope, &job->ranks[rank]) {
            if (!envelope->has_arrived) {
                add_edge(census, nodes, rank, envelope->peer);
            } else if (envelope->holds_sender) {
                add_edge(census, nodes, envelope->peer, rank);
            }
        }
    }
    for (uint32_t start = 0; nodes != NULL && start < job->size && *member == NO_RANK; start++) {
        uint32_t rank = start;

        for (; rank != NO_RANK && nodes[rank].visitor == 0; rank = nodes[rank].next) {
            nodes[rank].visitor = start + 1;
        }
        *member = rank != NO_RANK && nodes[rank].visitor == start + 1 ? rank : NO_RANK;
    }
    return nodes;
}

struct fab_ranks fab_find_closed_cycle(const struct fab_census *census)
{
    struct fab_ranks cycle = {.job = census->job};
    uint32_t rank;
    struct node *nodes = find_cycle(census, &rank);

    for (; rank != NO_RANK && !fab_ranks_have(&cycle, rank); rank = nodes[rank].next) {
        if (nodes[rank].edges > 1 || own_doubt(census, &census->job->ranks[rank]) != NULL) {
            cycle = (struct fab_ranks){.job = census->job};
            break;
        }
        fab_ranks_put(&cycle, rank);
    }
    free(nodes);
    return cycle;
}

static bool describe_cycle(const struct fab_census *census, struct fab_text *line)
{
    uint32_t first;
    struct node *nodes = find_cycle(census, &first);
    size_t length = 0;

    for (uint32_t rank = first; first != NO_RANK && (length == 0 || rank != first);
         rank = nodes[rank].next, length++) {
        if (length == 0) {
            fab_text_set(line, "a cycle: rank %u waits for rank %u", rank, nodes[rank].next);
        } else if (length < CYCLE_LISTED) {
            fab_text_add(line, ", %s%u for %u", nodes[rank].next == first ? "and " : "", rank,
                         nodes[rank].next);
        }
    }
    if (length > CYCLE_LISTED) {
        fab_text_add(line, ", and so on through %zu ranks", length);
    }
    free(nodes);
    return length > 0;
}

/* Sentences */

/* How informative an envelope is to the user, the most informative first. */
enum interest {
    MISMATCH, /* a receive whose source has sent a message that does not match it */
    STRAY_MESSAGE,
    WAIT_FOR_THE_ODD_ONE, /* a receive whose source is elsewhere in the program */
    PLAIN_WAIT,
    NO_INTEREST
};

/*
 * If `own` is a message, returns a receive that it may have been meant for. If `own` is a receive,
 * returns such a message. Returns NULL if there is none.
 */
static const struct fab_envelope *counterpart(const struct fab_status *status,
                                              const struct fab_envelope *own)
{
    EACH_ENVELOPE (other, status) {
        if (!other->has_arrived != !own->has_arrived
            && (other->peer == own->peer || other->peer == FAB_ANY || own->peer == FAB_ANY)) {
            return other;
        }
    }
    return NULL;
}

static bool is_elsewhere(const struct fab_census *census, const struct fab_status *status,
                         uint64_t peer)
{
    return peer < census->job->size
           && (!waits(census, peer)
               || strcmp(census->job->ranks[peer].last_seen.call, status->last_seen.call) != 0);
}

/* A collective's unmatched messages are of no interest: any rank that runs ahead leaves some. */
static enum interest interest_of(const struct fab_census *census, const struct fab_status *status,
                                 const struct fab_envelope *envelope)
{
    const struct fab_envelope *other = counterpart(status, envelope);
    bool is_programs = envelope->tag != FAB_OF_A_COLLECTIVE;

    if (envelope->has_arrived) {
        return other == NULL && is_programs ? STRAY_MESSAGE : NO_INTEREST;
    }
    if (other != NULL && other->tag != FAB_OF_A_COLLECTIVE) {
        return MISMATCH;
    }
    if (is_elsewhere(census, status, envelope->peer)) {
        return WAIT_FOR_THE_ODD_ONE;
    }
    return is_programs || other != NULL ? PLAIN_WAIT : NO_INTEREST;
}

static void add_tag(struct fab_text *line, uint64_t tag)
{
    if (tag < FAB_ANY) {
        fab_text_add(line, "tag %" PRIu64, tag);
    } else {
        fab_text_add(line, tag == FAB_ANY ? "any tag" : "a collective's message");
    }
}

static void add_envelope(struct fab_text *line, const struct fab_envelope *envelope)
{
    add_tag(line, envelope->tag);
    if (envelope->peer < FAB_ANY) {
        fab_text_add(line, " from rank %" PRIu64, envelope->peer);
    } else {
        fab_text_add(line, envelope->peer == FAB_ANY ? " from any rank" : " from another job");
    }
}

static void describe_envelope(const struct fab_census *census, const struct fab_status *status,
                              const struct fab_envelope *envelope, struct fab_text *line)
{
    const struct fab_envelope *other = counterpart(status, envelope);

    fab_text_set(line, "rank %" PRIu64 " %s ", status->rank,
                 envelope->has_arrived ? "has no receive for" : "waits for");
    add_envelope(line, envelope);
    if (envelope->has_arrived) {
        fab_text_add(line, "%s", envelope->holds_sender ? ", whose send waits for one" : "");
    } else if (other != NULL) {
        fab_text_add(line, envelope->peer == other->peer ? ", which has sent " : ", and has got ");
        if (envelope->peer != other->peer) {
            add_envelope(line, other);
        } else if (envelope->tag == FAB_OF_A_COLLECTIVE && other->tag == FAB_OF_A_COLLECTIVE) {
            fab_text_add(line, "another collective's");
        } else {
            add_tag(line, other->tag);
        }
        fab_text_add(line, "%s",
                     other->communicator != envelope->communicator ? " on another communicator"
                                                                   : "");
    } else if (is_elsewhere(census, status, envelope->peer)) {
        const struct fab_status *peer = &census->job->ranks[envelope->peer];

        fab_text_add(line, ", which is ");
        if (waits(census, peer->rank)) {
            fab_text_add(line, "in %s", peer->last_seen.call);
        } else {
            fab_text_add(line, "%s", fab_activity_names[fab_activity_of(peer, census->notable)]);
        }
    }
}

size_t fab_describe_waits(const struct fab_census *census, struct fab_text *lines, size_t most)
{
    const struct fab_job *job = census->job;
    size_t count = most > 0 && describe_cycle(census, lines);

    for (enum interest interest = 0; interest < NO_INTEREST; interest++) {
        for (size_t rank = 0; rank < job->size; rank++) {
            EACH_ENVELOPE (envelope, &job->ranks[rank]) {
                if (count < most && waits(census, rank)
                    && interest_of(census, &job->ranks[rank], envelope) == interest) {
                    describe_envelope(census, &job->ranks[rank], envelope, &lines[count++]);
                }
            }
        }
    }
    return count;
}
