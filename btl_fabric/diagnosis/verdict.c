/* SPDX-License-Identifier: BSD-3-Clause */
/* Looks for each kind of trouble in turn, and puts what it finds into one sentence. */
#include "btl_fabric/diagnosis/verdict.h"

#include "btl_fabric/diagnosis/losses.h"
#include "btl_fabric/diagnosis/waits.h"

enum {
    SITES_LISTED = 4,
    /* Ranks that stop together notice it up to this far apart, as each checks at its own times. */
    SKEW_MILLISECONDS = 1500
};

const char *const fab_condition_names[FAB_CONDITION_COUNT] = {
    [FAB_DEAD_RANK] = "dead",
    [FAB_UNREACHABLE_HOST] = "unreachable",
    [FAB_STOPPED_RANK] = "stopped",
    [FAB_STUCK_RANK] = "stuck",
    [FAB_CUT_LINK] = "cut",
    [FAB_LOSSY_LINK] = "lossy",
    [FAB_CONGESTED_LINK] = "congested",
    [FAB_DEADLOCK] = "deadlock",
    [FAB_UNCLEAR] = "unclear",
    [FAB_COMPUTING_RANK] = "computing",
    [FAB_INCOMPLETE] = "incomplete",
    [FAB_HEALTHY] = "healthy",
};

static const struct fab_group *doing(const struct fab_diagnosis *diagnosis,
                                     enum fab_activity activity)
{
    return &diagnosis->census.by_activity[activity];
}

static struct fab_ranks ranks_doing(const struct fab_diagnosis *diagnosis,
                                    enum fab_activity activity)
{
    return fab_ranks_of(&diagnosis->census, doing(diagnosis, activity));
}

/* Adds the ranks, their hosts, and the verb that fits their number. */
static void add_subject(struct fab_text *text, const struct fab_diagnosis *diagnosis,
                        enum fab_activity activity, const char *one, const char *several)
{
    struct fab_ranks ranks = ranks_doing(diagnosis, activity);

    fab_add_ranks(text, &ranks);
    fab_text_add(text, " on ");
    fab_add_hosts(text, &ranks);
    fab_text_add(text, " %s", ranks.count == 1 ? one : several);
}

static void add_waiting_group(struct fab_text *text, const struct fab_census *census,
                              const struct fab_group *group, bool is_last)
{
    struct fab_ranks ranks = fab_ranks_of(census, group);

    fab_add_ranks(text, &ranks);
    if (is_last) {
        fab_text_add(text, ranks.count == 1 ? " waits" : " wait");
    } else {
        fab_text_add(text, ranks.count == 1 ? " is" : " are");
    }
    if (!is_last || group->site->call[0] != '\0') {
        fab_text_add(text, " in ");
        fab_add_call_site(text, group->site);
    }
}

/* Adds "rank 2 is in MPI_Finalize (a.c:9); ranks 0 and 1 wait in MPI_Recv (a.c:5)". */
static void add_waiters(struct fab_text *text, const struct fab_census *census,
                        const char *separator)
{
    const struct fab_group *groups[FAB_GROUPS_MAX];
    size_t left = census->by_activity[FAB_RANK_WAITING].count;
    size_t count = 0;

    for (size_t i = 0; i < census->group_count; i++) {
        if (census->by_site[i].activity == FAB_RANK_WAITING) {
            groups[count++] = &census->by_site[i];
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < SITES_LISTED || i + 1 == count) {
            fab_text_add(text, "%s", i > 0 ? "; " : separator);
            add_waiting_group(text, census, groups[i], i + 1 == count);
            left -= groups[i]->count;
        }
    }
    if (left > 0) {
        fab_text_add(text, "; %zu more elsewhere", left);
    }
}

static struct fab_text *add_finding(struct fab_diagnosis *diagnosis, enum fab_condition condition)
{
    struct fab_finding *finding = &diagnosis->findings[diagnosis->count++];

    finding->condition = condition;
    return &finding->text;
}

/* Ranks that do not answer */

static void find_unanswering(struct fab_diagnosis *diagnosis)
{
    /* Once some have passed the barrier of MPI_Finalize, others may have left. */
    if (doing(diagnosis, FAB_RANK_DEAD)->count > 0
        && doing(diagnosis, FAB_RANK_ENDING)->count == 0) {
        add_subject(add_finding(diagnosis, FAB_DEAD_RANK), diagnosis, FAB_RANK_DEAD,
                    "is dead: its host answers, and the process is gone",
                    "are dead: the host answers, and the processes are gone");
    }
    if (doing(diagnosis, FAB_RANK_UNREACHABLE)->count > 0) {
        struct fab_text *text = add_finding(diagnosis, FAB_UNREACHABLE_HOST);
        struct fab_ranks ranks = ranks_doing(diagnosis, FAB_RANK_UNREACHABLE);

        fab_add_hosts(text, &ranks);
        fab_text_add(text, ", with ");
        fab_add_ranks(text, &ranks);
        fab_text_add(text, ", cannot be reached");
    }
    if (doing(diagnosis, FAB_RANK_STOPPED)->count > 0) {
        add_subject(add_finding(diagnosis, FAB_STOPPED_RANK), diagnosis, FAB_RANK_STOPPED,
                    "is stopped or in a debugger", "are stopped or in a debugger");
    }
}

/* Links */

/* For how many milliseconds the link has been in `condition`, or 0 if that is too short to note. */
static uint64_t severity(const struct fab_link_status *link, enum fab_condition condition)
{
    uint64_t length = condition == FAB_CUT_LINK ? fab_max(link->silent_for, link->stuck_for)
                                                : link->congested_for;

    return length >= FAB_NOTABLE_MILLISECONDS ? length : 0;
}

static void describe_trouble(struct fab_text *text, const struct fab_link_status *link,
                             enum fab_condition condition)
{
    if (condition == FAB_CUT_LINK) {
        fab_text_add(text, " has carried %s for ",
                     link->silent_for >= FAB_NOTABLE_MILLISECONDS ? "nothing" : "no data");
        fab_add_duration(text, severity(link, condition));
        fab_text_add(text, ", though both ranks answer");
    } else {
        fab_text_add(text, " has been congested for ");
        fab_add_duration(text, link->congested_for);
        fab_text_add(text, ": it moves ");
        fab_add_bytes(text, (double) link->rate);
        fab_text_add(text, "/s, and a round trip takes %.0f ms instead of %.2f",
                     (double) link->delay_us / 1000, (double) link->round_trip_us / 1000);
    }
}

/*
 * Reports the link that has been in `condition` the longest. Skips links to a rank that does not
 * answer, because the rank explains their silence.
 */
static void find_links(struct fab_diagnosis *diagnosis, enum fab_condition condition)
{
    const struct fab_job *job = diagnosis->census.job;
    const struct fab_link_status *worst = NULL;
    size_t owner = 0;
    size_t count = 0;
    struct fab_text *text;

    for (size_t rank = 0; rank < job->size; rank++) {
        const struct fab_status *status = &job->ranks[rank];

        for (size_t i = 0; i < status->fabric.link_count && status->reply == FAB_REPLY_ANSWERED;
             i++) {
            const struct fab_link_status *link = &status->fabric.links[i];

            if (severity(link, condition) == 0 || link->peer >= job->size
                || job->ranks[link->peer].reply != FAB_REPLY_ANSWERED) {
                continue;
            }
            count++;
            if (worst == NULL || severity(link, condition) > severity(worst, condition)) {
                worst = link;
                owner = rank;
            }
        }
    }
    if (worst == NULL) {
        return;
    }
    text = add_finding(diagnosis, condition);
    fab_text_add(text, "the link from ");
    fab_add_rank(text, job, owner);
    fab_text_add(text, " to ");
    fab_add_rank(text, job, worst->peer);
    describe_trouble(text, worst, condition);
    if (count > 1) {
        fab_text_add(text, " (the worst of %zu)", count);
    }
}

static void find_losses(struct fab_diagnosis *diagnosis)
{
    struct fab_text text = {0};

    if (fab_blame_losses_of_job(diagnosis->census.job, true, &text)) {
        *add_finding(diagnosis, FAB_LOSSY_LINK) = text;
    }
}

/* Ranks that answer */

/* Adds "rank 3 on h2 has been outside MPI for 41 s, last seen in MPI_Recv (a.c:5)". */
static void describe_absence(struct fab_text *text, const struct fab_diagnosis *diagnosis,
                             enum fab_activity activity)
{
    const struct fab_census *census = &diagnosis->census;

    add_subject(text, diagnosis, activity, "has been ", "have been ");
    fab_text_add(text, "%s for ", fab_activity_names[activity]);
    fab_add_duration(text, doing(diagnosis, activity)->shortest);
    for (const struct fab_group *group = census->by_site;
         group < census->by_site + census->group_count; group++) {
        if (group->activity == activity && group->count == doing(diagnosis, activity)->count
            && group->site->call[0] != '\0') {
            fab_text_add(text, ", last seen in ");
            fab_add_call_site(text, group->site);
        }
    }
}

static bool all_finalize(const struct fab_job *job)
{
    for (size_t rank = 0; rank < job->size; rank++) {
        if (!job->ranks[rank].finalizing) {
            return false;
        }
    }
    return true;
}

static bool all_quiet_for(const struct fab_ranks *ranks, uint64_t milliseconds)
{
    for (size_t rank = 0; rank < ranks->job->size; rank++) {
        if (fab_ranks_have(ranks, rank) && ranks->job->ranks[rank].quiet_for < milliseconds) {
            return false;
        }
    }
    return true;
}

/*
 * Looks for a cycle of waiting ranks while other ranks still run. A cycle is no proof of a
 * deadlock, because it may include a receive that was posted early and is not yet waited for. A
 * young cycle is not reported, because the other ranks may be about to count as waiting too.
 */
static void find_partial_deadlock(struct fab_diagnosis *diagnosis)
{
    struct fab_ranks cycle = fab_find_closed_cycle(&diagnosis->census);

    if (cycle.count > 0 && all_quiet_for(&cycle, diagnosis->census.notable + SKEW_MILLISECONDS)) {
        struct fab_text *text = add_finding(diagnosis, FAB_UNCLEAR);

        fab_text_add(text, "cannot tell: other ranks run, but ");
        fab_add_ranks(text, &cycle);
        fab_text_add(text, cycle.count == 1 ? " seems to wait for itself"
                                            : " seem to wait for each other");
    }
}

static void find_deadlock(struct fab_diagnosis *diagnosis)
{
    const struct fab_census *census = &diagnosis->census;
    struct fab_text doubt;
    struct fab_text *text;

    if (doing(diagnosis, FAB_RANK_WAITING)->count < census->job->size) {
        find_partial_deadlock(diagnosis);
        return;
    }
    /* Ranks that are all in MPI_Finalize wait for the launcher, and not for each other. */
    if (all_finalize(census->job)) {
        return;
    }
    fab_find_doubt(census, &doubt);
    if (doubt.length == 0) {
        text = add_finding(diagnosis, FAB_DEADLOCK);
        add_waiters(text, census, "deadlock: ");
    } else if (diagnosis->count == 0) {
        text = add_finding(diagnosis, FAB_UNCLEAR);
        fab_text_add(text, "cannot tell: no message has moved for ");
        fab_add_duration(text, doing(diagnosis, FAB_RANK_WAITING)->shortest);
        fab_text_add(text, ", but %s", doubt.chars);
    }
}

/*
 * Reports ranks that compute while at least half of the job waits. It is normal for a few ranks to
 * wait for many, as a master does for its workers.
 */
static void find_straggler(struct fab_diagnosis *diagnosis)
{
    const struct fab_census *census = &diagnosis->census;
    enum fab_activity activity =
        doing(diagnosis, FAB_RANK_AWAY)->count > 0 ? FAB_RANK_AWAY : FAB_RANK_WORKING;

    if (2 * doing(diagnosis, FAB_RANK_WAITING)->count >= census->job->size
        && doing(diagnosis, activity)->count > 0
        && doing(diagnosis, activity)->shortest >= census->notable) {
        describe_absence(add_finding(diagnosis, FAB_COMPUTING_RANK), diagnosis, activity);
    }
}

static void describe_health(struct fab_diagnosis *diagnosis)
{
    const struct fab_group *groups = diagnosis->census.by_activity;
    struct fab_text *text = add_finding(diagnosis, FAB_HEALTHY);
    const char *separator = ": ";

    fab_text_add(text, "healthy");
    if (groups[FAB_RANK_ENDING].count > 0) {
        fab_text_add(text, ": the job is ending");
        return;
    }
    for (enum fab_activity activity = FAB_RANK_AWAY; activity < FAB_RANK_ENDING; activity++) {
        size_t count = groups[activity].count;

        if (count > 0) {
            fab_text_add(text, "%s%s%zu %s %s", separator,
                         count == diagnosis->census.job->size && count > 1 ? "all " : "", count,
                         count == 1 ? "rank is" : "ranks are", fab_activity_names[activity]);
            separator = ", ";
        }
    }
}

void fab_diagnose(const struct fab_job *job, uint64_t notable, struct fab_diagnosis *diagnosis)
{
    *diagnosis = (struct fab_diagnosis){0};
    fab_take_census(job, notable, &diagnosis->census);
    find_unanswering(diagnosis);
    if (doing(diagnosis, FAB_RANK_STUCK)->count > 0) {
        describe_absence(add_finding(diagnosis, FAB_STUCK_RANK), diagnosis, FAB_RANK_STUCK);
    }
    find_links(diagnosis, FAB_CUT_LINK);
    find_losses(diagnosis);
    find_links(diagnosis, FAB_CONGESTED_LINK);
    find_deadlock(diagnosis);
    find_straggler(diagnosis);
    if (doing(diagnosis, FAB_RANK_UNASKED)->count > 0) {
        struct fab_text *text = add_finding(diagnosis, FAB_INCOMPLETE);
        struct fab_ranks ranks = ranks_doing(diagnosis, FAB_RANK_UNASKED);

        fab_add_ranks(text, &ranks);
        fab_text_add(text, " could not be asked");
    }
    if (diagnosis->count == 0) {
        describe_health(diagnosis);
    } else if (diagnosis->findings[0].condition != FAB_DEADLOCK) {
        add_waiters(&diagnosis->findings[0].text, &diagnosis->census, "; ");
    }
}

bool fab_is_stall(const struct fab_diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->count && doing(diagnosis, FAB_RANK_WAITING)->count > 0; i++) {
        enum fab_condition condition = diagnosis->findings[i].condition;

        if (condition < FAB_INCOMPLETE && condition != FAB_LOSSY_LINK
            && condition != FAB_CONGESTED_LINK) {
            return true;
        }
    }
    return false;
}
