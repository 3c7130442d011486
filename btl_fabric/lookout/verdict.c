/* SPDX-License-Identifier: BSD-3-Clause */
/* Sorts the ranks by what they do, and puts what is wrong into words. */
#include "btl_fabric/lookout/verdict.h"

#include <inttypes.h>
#include <string.h>

#include "btl_fabric/util/list.h"

enum {
    RANGES_LISTED = 5,
    HOSTS_LISTED = 3,
    NOTABLE_LOSS_PERMILLE = 10
};

const char *const fab_activity_names[FAB_ACTIVITY_COUNT] = {
    [FAB_RANK_DEAD] = "dead",
    [FAB_RANK_UNREACHABLE] = "unreachable",
    [FAB_RANK_STOPPED] = "stopped",
    [FAB_RANK_AWAY] = "outside MPI",
    [FAB_RANK_WORKING] = "computing",
    [FAB_RANK_WAITING] = "waiting in MPI",
    [FAB_RANK_COMMUNICATING] = "running",
    [FAB_RANK_STARTING] = "starting",
    [FAB_RANK_ENDING] = "ending",
    [FAB_RANK_UNASKED] = "not asked",
};

const char *const fab_condition_names[FAB_CONDITION_COUNT] = {
    [FAB_DEAD_RANK] = "dead",        [FAB_UNREACHABLE_HOST] = "unreachable",
    [FAB_STOPPED_RANK] = "stopped",  [FAB_CUT_LINK] = "cut",
    [FAB_LOSSY_LINK] = "lossy",      [FAB_CONGESTED_LINK] = "congested",
    [FAB_DEADLOCK] = "deadlock",     [FAB_COMPUTING_RANK] = "computing",
    [FAB_INCOMPLETE] = "incomplete", [FAB_HEALTHY] = "healthy",
};

enum fab_activity fab_activity_of(const struct fab_status *status, uint64_t notable)
{
    static const enum fab_activity without_answer[FAB_REPLY_COUNT] = {
        [FAB_REPLY_UNASKED] = FAB_RANK_UNASKED,
        [FAB_REPLY_STOPPED] = FAB_RANK_STOPPED,
        [FAB_REPLY_DEAD] = FAB_RANK_DEAD,
        [FAB_REPLY_UNREACHABLE] = FAB_RANK_UNREACHABLE,
    };

    if (status->reply != FAB_REPLY_ANSWERED) {
        return without_answer[status->reply];
    }
    if (status->ending) {
        return FAB_RANK_ENDING;
    }
    if (status->starting) {
        return FAB_RANK_STARTING;
    }
    if (status->away_for >= notable) {
        return FAB_RANK_AWAY;
    }
    if (status->quiet_for < notable) {
        return FAB_RANK_COMMUNICATING;
    }
    return status->waiting_for >= notable ? FAB_RANK_WAITING : FAB_RANK_WORKING;
}

/* Words */

void fab_add_duration(struct fab_text *text, uint64_t milliseconds)
{
    uint64_t seconds = milliseconds / 1000;

    if (seconds < 600) {
        fab_text_add(text, "%" PRIu64 " s", seconds);
    } else if (seconds < 3600) {
        fab_text_add(text, "%" PRIu64 " min", seconds / 60);
    } else {
        fab_text_add(text, "%" PRIu64 " h %" PRIu64 " min", seconds / 3600, seconds / 60 % 60);
    }
}

void fab_add_bytes(struct fab_text *text, double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;

    for (; bytes >= 999.5 && unit + 1 < FAB_COUNT(units); unit++) {
        bytes /= 1000;
    }
    fab_text_add(text, "%.*f %s", unit > 0 && bytes < 9.95, bytes, units[unit]);
}

void fab_add_rank(struct fab_text *text, const struct fab_job *job, uint64_t rank)
{
    fab_text_add(text, "rank %" PRIu64, rank);
    if (rank < job->size && job->ranks[rank].host[0] != '\0') {
        fab_text_add(text, " on %s", job->ranks[rank].host);
    }
}

static bool does(const struct fab_diagnosis *diagnosis, size_t rank, enum fab_activity activity)
{
    return rank < diagnosis->job->size
           && fab_activity_of(&diagnosis->job->ranks[rank], diagnosis->notable) == activity;
}

void fab_add_ranks(struct fab_text *text, const struct fab_diagnosis *diagnosis,
                   enum fab_activity activity)
{
    size_t left = diagnosis->groups[activity].count;
    size_t first = 0;

    fab_text_add(text, left == 1 ? "rank " : "ranks ");
    for (size_t listed = 0; left > 0 && listed < RANGES_LISTED; listed++) {
        size_t length = 1;

        while (!does(diagnosis, first, activity)) {
            first++;
        }
        while (does(diagnosis, first + length, activity)) {
            length++;
        }
        length = length == 2 ? 1 : length;
        left -= length;
        fab_text_add(text, "%s%zu", listed == 0 ? "" : left > 0 ? ", " : " and ", first);
        if (length > 1) {
            fab_text_add(text, "-%zu", first + length - 1);
        }
        first += length;
    }
    if (left > 0) {
        fab_text_add(text, " and %zu more", left);
    }
}

void fab_add_hosts(struct fab_text *text, const struct fab_diagnosis *diagnosis,
                   enum fab_activity activity)
{
    const char *hosts[HOSTS_LISTED + 1];
    size_t count = 0;

    for (size_t rank = 0; rank < diagnosis->job->size && count < FAB_COUNT(hosts); rank++) {
        const char *host = diagnosis->job->ranks[rank].host;
        bool is_new = does(diagnosis, rank, activity) && host[0] != '\0';

        for (size_t i = 0; i < count; i++) {
            is_new &= strcmp(hosts[i], host) != 0;
        }
        if (is_new) {
            hosts[count++] = host;
        }
    }
    fab_text_add(text, "%s", count == 0 ? "an unknown host" : "");
    for (size_t i = 0; i < count; i++) {
        fab_text_add(text, "%s%s",
                     i == 0          ? ""
                     : i + 1 < count ? ", "
                                     : " and ",
                     i < HOSTS_LISTED ? hosts[i] : "other hosts");
    }
}

/* Adds the ranks, their hosts, and the verb that fits their number. */
static void add_subject(struct fab_text *text, const struct fab_diagnosis *diagnosis,
                        enum fab_activity activity, const char *one, const char *several)
{
    fab_add_ranks(text, diagnosis, activity);
    fab_text_add(text, " on ");
    fab_add_hosts(text, diagnosis, activity);
    fab_text_add(text, " %s", diagnosis->groups[activity].count == 1 ? one : several);
}

static void add_waiters(struct fab_text *text, const struct fab_diagnosis *diagnosis)
{
    size_t count = diagnosis->groups[FAB_RANK_WAITING].count;

    if (count > 0) {
        fab_text_add(text, "; ");
        fab_add_ranks(text, diagnosis, FAB_RANK_WAITING);
        fab_text_add(text, count == 1 ? " waits" : " wait");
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
    const struct fab_group *groups = diagnosis->groups;

    /* Once some have passed the barrier of MPI_Finalize, others may have left. */
    if (groups[FAB_RANK_DEAD].count > 0 && groups[FAB_RANK_ENDING].count == 0) {
        add_subject(add_finding(diagnosis, FAB_DEAD_RANK), diagnosis, FAB_RANK_DEAD,
                    "is dead: its host answers, and the process is gone",
                    "are dead: the host answers, and the processes are gone");
    }
    if (groups[FAB_RANK_UNREACHABLE].count > 0) {
        struct fab_text *text = add_finding(diagnosis, FAB_UNREACHABLE_HOST);

        fab_add_hosts(text, diagnosis, FAB_RANK_UNREACHABLE);
        fab_text_add(text, ", with ");
        fab_add_ranks(text, diagnosis, FAB_RANK_UNREACHABLE);
        fab_text_add(text, ", cannot be reached");
    }
    if (groups[FAB_RANK_STOPPED].count > 0) {
        add_subject(add_finding(diagnosis, FAB_STOPPED_RANK), diagnosis, FAB_RANK_STOPPED,
                    "is stopped or in a debugger", "are stopped or in a debugger");
    }
}

/* Links */

/* How badly the link suffers from the condition; 0 for not at all. */
static uint64_t severity(const struct fab_link_status *link, enum fab_condition condition)
{
    uint64_t length = condition == FAB_CUT_LINK ? fab_max(link->silent_for, link->stuck_for)
                                                : link->congested_for;

    if (condition == FAB_LOSSY_LINK) {
        return link->loss_permille >= NOTABLE_LOSS_PERMILLE ? link->loss_permille : 0;
    }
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
    } else if (condition == FAB_LOSSY_LINK) {
        fab_text_add(text, " is losing %.1f%% of its packets", (double) link->loss_permille / 10);
    } else {
        fab_text_add(text, " has been congested for ");
        fab_add_duration(text, link->congested_for);
        fab_text_add(text, ": it moves ");
        fab_add_bytes(text, (double) link->rate);
        fab_text_add(text, "/s, and a round trip takes %.0f ms instead of %.2f",
                     (double) link->delay_us / 1000, (double) link->round_trip_us / 1000);
    }
}

/* A link to a rank that does not answer is silent for that reason, and is not to blame. */
static void find_links(struct fab_diagnosis *diagnosis, enum fab_condition condition)
{
    const struct fab_job *job = diagnosis->job;
    const struct fab_link_status *worst = NULL;
    size_t owner = 0;
    size_t count = 0;
    struct fab_text *text;

    for (size_t rank = 0; rank < job->size; rank++) {
        const struct fab_status *status = &job->ranks[rank];

        for (size_t i = 0; i < status->link_count && status->reply == FAB_REPLY_ANSWERED; i++) {
            const struct fab_link_status *link = &status->links[i];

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

/* Ranks that answer */

static void find_deadlock(struct fab_diagnosis *diagnosis)
{
    const struct fab_job *job = diagnosis->job;
    bool has_unseen = false;
    bool all_finalize = true;
    struct fab_text *text;

    for (size_t rank = 0; rank < job->size; rank++) {
        if (!does(diagnosis, rank, FAB_RANK_WAITING) || job->ranks[rank].in_flight > 0) {
            return;
        }
        has_unseen |= job->ranks[rank].unseen_peers > 0;
        all_finalize &= job->ranks[rank].finalizing != 0;
    }
    /* They wait for the launcher, and not for each other. */
    if (all_finalize) {
        return;
    }
    text = add_finding(diagnosis, FAB_DEADLOCK);
    fab_text_add(text, "likely deadlock: every rank has been waiting in MPI for ");
    fab_add_duration(text, diagnosis->groups[FAB_RANK_WAITING].shortest);
    fab_text_add(text, ", with nothing in flight%s",
                 has_unseen ? " between hosts (fabric does not see messages within one)" : "");
}

/* A few ranks that wait for many is how a job with a master computes. */
static void find_straggler(struct fab_diagnosis *diagnosis)
{
    const struct fab_group *groups = diagnosis->groups;
    enum fab_activity activity = groups[FAB_RANK_AWAY].count > 0 ? FAB_RANK_AWAY : FAB_RANK_WORKING;
    struct fab_text *text;

    if (2 * groups[FAB_RANK_WAITING].count < diagnosis->job->size || groups[activity].count == 0
        || (activity == FAB_RANK_WORKING && groups[activity].shortest < diagnosis->notable)) {
        return;
    }
    text = add_finding(diagnosis, FAB_COMPUTING_RANK);
    add_subject(text, diagnosis, activity, "has been ", "have been ");
    fab_text_add(text, "%s for ", fab_activity_names[activity]);
    fab_add_duration(text, groups[activity].shortest);
}

static void describe_health(struct fab_diagnosis *diagnosis)
{
    const struct fab_group *groups = diagnosis->groups;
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
                         count == diagnosis->job->size && count > 1 ? "all " : "", count,
                         count == 1 ? "rank is" : "ranks are", fab_activity_names[activity]);
            separator = ", ";
        }
    }
}

static uint64_t duration_of(const struct fab_status *status, enum fab_activity activity)
{
    switch (activity) {
    case FAB_RANK_AWAY:
        return status->away_for;
    case FAB_RANK_WORKING:
        return status->quiet_for - fab_min(status->waiting_for, status->quiet_for);
    case FAB_RANK_WAITING:
        return status->waiting_for;
    default:
        return 0;
    }
}

static void sort_ranks(struct fab_diagnosis *diagnosis)
{
    for (size_t rank = 0; rank < diagnosis->job->size; rank++) {
        const struct fab_status *status = &diagnosis->job->ranks[rank];
        enum fab_activity activity = fab_activity_of(status, diagnosis->notable);
        struct fab_group *group = &diagnosis->groups[activity];
        uint64_t duration = duration_of(status, activity);

        group->shortest = group->count++ == 0 ? duration : fab_min(group->shortest, duration);
        group->longest = fab_max(group->longest, duration);
    }
}

void fab_diagnose(const struct fab_job *job, uint64_t notable, struct fab_diagnosis *diagnosis)
{
    *diagnosis = (struct fab_diagnosis){.job = job, .notable = notable};
    sort_ranks(diagnosis);
    find_unanswering(diagnosis);
    find_links(diagnosis, FAB_CUT_LINK);
    find_links(diagnosis, FAB_LOSSY_LINK);
    find_links(diagnosis, FAB_CONGESTED_LINK);
    find_deadlock(diagnosis);
    find_straggler(diagnosis);
    if (diagnosis->groups[FAB_RANK_UNASKED].count > 0) {
        struct fab_text *text = add_finding(diagnosis, FAB_INCOMPLETE);

        fab_add_ranks(text, diagnosis, FAB_RANK_UNASKED);
        fab_text_add(text, " could not be asked");
    }
    if (diagnosis->count == 0) {
        describe_health(diagnosis);
    } else if (diagnosis->findings[0].condition != FAB_DEADLOCK) {
        add_waiters(&diagnosis->findings[0].text, diagnosis);
    }
}

bool fab_is_stall(const struct fab_diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->count && diagnosis->groups[FAB_RANK_WAITING].count > 0; i++) {
        enum fab_condition condition = diagnosis->findings[i].condition;

        if (condition < FAB_INCOMPLETE && condition != FAB_LOSSY_LINK
            && condition != FAB_CONGESTED_LINK) {
            return true;
        }
    }
    return false;
}
