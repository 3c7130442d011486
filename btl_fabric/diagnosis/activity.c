/* SPDX-License-Identifier: BSD-3-Clause */
/* Works out each rank's activity from that rank's status alone, and groups the ranks. */
#include "btl_fabric/diagnosis/activity.h"

#include <stdlib.h>
#include <string.h>

#include "btl_fabric/util/list.h"

const char *const fab_activity_names[FAB_ACTIVITY_COUNT] = {
    [FAB_RANK_DEAD] = "dead",
    [FAB_RANK_UNREACHABLE] = "unreachable",
    [FAB_RANK_STOPPED] = "stopped",
    [FAB_RANK_STUCK] = "stuck in fabric",
    [FAB_RANK_AWAY] = "outside MPI",
    [FAB_RANK_WORKING] = "computing",
    [FAB_RANK_WAITING] = "waiting in MPI",
    [FAB_RANK_COMMUNICATING] = "running",
    [FAB_RANK_STARTING] = "starting",
    [FAB_RANK_ENDING] = "ending",
    [FAB_RANK_UNASKED] = "not asked",
};

static bool starts_with_any(const char *name, const char *const *starts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strncmp(name, starts[i], strlen(starts[i])) == 0) {
            return true;
        }
    }
    return false;
}

/* The list leaves out window locks and file calls, because they can complete without a message. */
bool fab_call_blocks(const struct fab_call_site *site)
{
    static const char *const starts[] = {
        "MPI_All",       "MPI_Barrier",    "MPI_Bcast",      "MPI_Cart_",        "MPI_Comm_create",
        "MPI_Comm_dup",  "MPI_Comm_split", "MPI_Dist_",      "MPI_Exscan",       "MPI_Finalize",
        "MPI_Gather",    "MPI_Graph_",     "MPI_Intercomm_", "MPI_Mprobe",       "MPI_Neighbor_",
        "MPI_Probe",     "MPI_Recv",       "MPI_Reduce",     "MPI_Rsend",        "MPI_Sca",
        "MPI_Send",      "MPI_Ssend",      "MPI_Wait",       "MPI_Win_allocate", "MPI_Win_create",
        "MPI_Win_fence", "MPI_Win_free"};

    return starts_with_any(site->call, starts, FAB_COUNT(starts));
}

bool fab_call_polls(const struct fab_call_site *site)
{
    static const char *const starts[] = {"MPI_Improbe",  "MPI_Iprobe",
                                         "MPI_Parrived", "MPI_Request_get_status",
                                         "MPI_Test",     "MPI_Win_test"};

    return starts_with_any(site->call, starts, FAB_COUNT(starts));
}

/*
 * A rank that loops over MPI_Test and a sleep is seldom inside MPI, but is waiting all the same. If
 * the rank has been outside MPI for half of its idle time or more, it has probably left the loop.
 */
static bool polls_slowly(const struct fab_status *status, uint64_t notable)
{
    uint64_t calm_for = fab_min(status->idle_for, status->quiet_for);

    return fab_call_polls(&status->last_seen) && calm_for >= notable
           && status->away_for < calm_for / 2;
}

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
    if (status->locked_for >= notable) {
        return FAB_RANK_STUCK;
    }
    if (polls_slowly(status, notable)) {
        return FAB_RANK_WAITING;
    }
    if (status->away_for >= notable) {
        return FAB_RANK_AWAY;
    }
    if (status->quiet_for < notable) {
        return FAB_RANK_COMMUNICATING;
    }
    return status->waiting_for >= notable ? FAB_RANK_WAITING : FAB_RANK_WORKING;
}

static uint64_t duration_of(const struct fab_status *status, enum fab_activity activity,
                            uint64_t notable)
{
    switch (activity) {
    case FAB_RANK_STUCK:
        return status->locked_for;
    case FAB_RANK_AWAY:
        return status->away_for;
    case FAB_RANK_WORKING:
        return status->quiet_for - fab_min(status->waiting_for, status->quiet_for);
    case FAB_RANK_WAITING:
        return status->waiting_for >= notable ? status->waiting_for
                                              : fab_min(status->idle_for, status->quiet_for);
    default:
        return 0;
    }
}

static bool is_at(const struct fab_status *status, const struct fab_call_site *site)
{
    return site == NULL
           || (strcmp(status->last_seen.call, site->call) == 0
               && strcmp(status->last_seen.caller.place, site->caller.place) == 0);
}

struct fab_ranks fab_ranks_of(const struct fab_census *census, const struct fab_group *group)
{
    struct fab_ranks ranks = {.job = census->job};

    for (size_t rank = 0; rank < census->job->size; rank++) {
        const struct fab_status *status = &census->job->ranks[rank];

        if (fab_activity_of(status, census->notable) == group->activity
            && is_at(status, group->site)) {
            fab_ranks_put(&ranks, rank);
        }
    }
    return ranks;
}

static void join(struct fab_group *group, const struct fab_status *status, uint64_t notable)
{
    uint64_t duration = duration_of(status, group->activity, notable);

    if (group->count++ == 0) {
        group->first_rank = status->rank;
        group->shortest = duration;
    }
    group->shortest = fab_min(group->shortest, duration);
    group->longest = fab_max(group->longest, duration);
}

/*
 * Only ranks that are stuck, outside MPI, computing or waiting are grouped by call site. For a rank
 * that is communicating, the call in which it was last seen is a matter of chance.
 */
static void join_by_site(struct fab_census *census, const struct fab_status *status,
                         enum fab_activity activity)
{
    struct fab_group *group = census->by_site;
    bool has_site = activity >= FAB_RANK_STUCK && activity <= FAB_RANK_WAITING;

    while (group < census->by_site + census->group_count
           && !(group->activity == activity && is_at(status, group->site))) {
        group++;
    }
    if (group == census->by_site + FAB_GROUPS_MAX) {
        return;
    }
    if (group->count == 0) {
        *group = (struct fab_group){activity, .site = has_site ? &status->last_seen : NULL};
        census->group_count++;
    }
    join(group, status, census->notable);
}

static int smallest_first(const void *left, const void *right)
{
    const struct fab_group *a = left;
    const struct fab_group *b = right;

    if (a->count != b->count) {
        return a->count < b->count ? -1 : 1;
    }
    if (a->activity != b->activity) {
        return a->activity < b->activity ? -1 : 1;
    }
    return (a->first_rank > b->first_rank) - (a->first_rank < b->first_rank);
}

void fab_take_census(const struct fab_job *job, uint64_t notable, struct fab_census *census)
{
    *census = (struct fab_census){.job = job, .notable = notable};
    for (enum fab_activity activity = 0; activity < FAB_ACTIVITY_COUNT; activity++) {
        census->by_activity[activity].activity = activity;
    }
    for (const struct fab_status *status = job->ranks; status < job->ranks + job->size; status++) {
        enum fab_activity activity = fab_activity_of(status, notable);

        join(&census->by_activity[activity], status, notable);
        join_by_site(census, status, activity);
    }
    qsort(census->by_site, census->group_count, sizeof(census->by_site[0]), smallest_first);
}
