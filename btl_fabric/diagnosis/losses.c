/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds the host or path that is to blame for lost packets. It starts from the flow that has lost
 * the most. The suspects are the sets of flows that one faulty NIC or switch port at either end of
 * that flow would affect. The first suspect that fits the losses is blamed.
 */
#include "btl_fabric/diagnosis/losses.h"

#include <stdlib.h>
#include <string.h>

#include "btl_fabric/util/list.h"

/*
 * A host is blamed only if its flows have at least this share of the `notably_lost` packets of all
 * flows.
 */
#define MOST_LOSSES 0.8
/*
 * A faulty NIC loses packets with all other hosts, and a faulty path only between its two. So if at
 * least the share ENOUGH_PACKETS of a suspect's packets are outside the pair of hosts of the worst
 * flow, the suspect is blamed only if their loss rate is at least LIKE_RATE times the loss rate
 * within that pair.
 */
#define LIKE_RATE 0.3
#define ENOUGH_PACKETS 0.2
/* Losses below these limits are put down to ordinary congestion. */
#define NOTABLE_SHARE 0.01
#define NOTABLE_LOSSES 20

/* Selects the flows that leave `from` or arrive at `to`. With `both`, a flow must do both. */
struct suspect {
    const char *from; /* either host may be NULL */
    const char *to;
    bool both;
};

struct sum {
    double packets;
    double lost;
    double notably_lost; /* lost in flows whose own loss rate is at least half the limit */
};

static bool is_host(const char *host, const char *wanted)
{
    return wanted != NULL && strcmp(host, wanted) == 0;
}

/* Sums the flows that `suspect` selects, or all flows if it is NULL. */
static struct sum add_up(const struct fab_flow *flows, size_t count, const struct suspect *suspect,
                         double limit)
{
    struct sum sum = {0};

    for (const struct fab_flow *flow = flows; flow < flows + count; flow++) {
        if (suspect == NULL
            || is_host(flow->from, suspect->from) + is_host(flow->to, suspect->to)
                   > (int) suspect->both) {
            sum.packets += flow->packets;
            sum.lost += flow->lost;
            sum.notably_lost += flow->lost >= flow->packets * limit / 2 ? flow->lost : 0;
        }
    }
    return sum;
}

static double share_of(struct sum sum)
{
    return sum.packets > 0 ? sum.lost / sum.packets : 0;
}

static const struct fab_flow *find_worst(const struct fab_flow *flows, size_t count, double limit)
{
    const struct fab_flow *worst = NULL;

    for (const struct fab_flow *flow = flows; flow < flows + count; flow++) {
        if (flow->lost > (worst != NULL ? worst->lost : 0) && flow->lost >= flow->packets * limit) {
            worst = flow;
        }
    }
    return worst;
}

/*
 * Whether a suspect explains the losses. `own` sums all its flows, and `known` those between the
 * worst flow's two hosts. With `needs_others`, it must also have enough traffic with other hosts.
 */
static bool fits(struct sum own, struct sum known, struct sum all, bool needs_others)
{
    struct sum others = {.packets = own.packets - known.packets, .lost = own.lost - known.lost};
    bool has_others = others.packets >= ENOUGH_PACKETS * own.packets;

    return own.notably_lost >= MOST_LOSSES * all.notably_lost
           && (has_others ? share_of(others) >= LIKE_RATE * share_of(known) : !needs_others);
}

const char *fab_blame_losses(const struct fab_flow *flows, size_t count,
                             struct fab_loss_limits limits, struct fab_text *text)
{
    const struct fab_flow *worst = find_worst(flows, count, limits.share);
    const char *from = worst != NULL ? worst->from : NULL;
    const char *to = worst != NULL ? worst->to : NULL;
    const struct suspect suspects[] = {
        {.to = to}, {.from = from}, {to, to, false}, {from, from, false}};
    struct sum path = add_up(flows, count, &(struct suspect){from, to, true}, limits.share);
    struct sum back = add_up(flows, count, &(struct suspect){to, from, true}, limits.share);
    struct sum pair = {path.packets + back.packets, path.lost + back.lost,
                       path.notably_lost + back.notably_lost};
    struct sum all = add_up(flows, count, NULL, limits.share);

    if (worst == NULL || path.lost < limits.least || share_of(path) < limits.share) {
        return NULL;
    }
    for (const struct suspect *suspect = suspects; suspect < suspects + FAB_COUNT(suspects);
         suspect++) {
        struct sum own = add_up(flows, count, suspect, limits.share);
        bool either_way = suspect->from != NULL && suspect->to != NULL;
        const char *host = suspect->to != NULL ? suspect->to : suspect->from;

        if (fits(own, either_way ? pair : path, all, suspect != suspects)) {
            fab_text_add(text, "%s loses %.1f%% of the packets %s", host, 100 * share_of(own),
                         either_way            ? "sent to it and by it"
                         : suspect->to != NULL ? "sent to it"
                                               : "that it sends");
            return host;
        }
    }
    fab_text_add(text, "the path from %s to %s loses %.1f%% of its packets", from, to,
                 100 * share_of(path));
    if (path.notably_lost < MOST_LOSSES * all.notably_lost) {
        fab_text_add(text, pair.notably_lost < MOST_LOSSES * all.notably_lost
                               ? ", and other paths lose some too"
                               : ", and the way back loses some too");
    }
    return to;
}

bool fab_blame_losses_of_job(const struct fab_job *job, bool lately, struct fab_text *text)
{
    struct fab_flow *flows = calloc(job->size * FAB_LINKS_REPORTED, sizeof(*flows));
    size_t count = 0;
    bool has_losses;

    for (size_t rank = 0; flows != NULL && rank < job->size; rank++) {
        const struct fab_status *status = &job->ranks[rank];

        for (const struct fab_link_status *link = status->fabric.links;
             link < status->fabric.links + status->fabric.link_count; link++) {
            double packets = (double) link->segments;

            /*
             * Skip links within a host, which use no NIC. For recent losses, also skip links with a
             * rank that does not answer, because that alone makes them lose packets.
             */
            if (link->peer >= job->size || is_host(job->ranks[link->peer].host, status->host)
                || (lately
                    && (status->reply != FAB_REPLY_ANSWERED
                        || job->ranks[link->peer].reply != FAB_REPLY_ANSWERED))) {
                continue;
            }
            flows[count++] =
                (struct fab_flow){status->host, job->ranks[link->peer].host, packets,
                                  lately ? packets * (double) link->loss_permille / 1000
                                         : (double) link->retransmitted};
        }
    }
    /*
     * With `lately`, no minimum number of lost packets is applied here, because a rank already
     * leaves `loss_permille` at 0 if the link has lost only a few (see peer/history.c).
     */
    has_losses =
        fab_blame_losses(flows, count,
                         (struct fab_loss_limits){NOTABLE_SHARE, lately ? 0 : NOTABLE_LOSSES}, text)
        != NULL;
    free(flows);
    return has_losses;
}
