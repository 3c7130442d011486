/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Implements btl_fabric_stall_report. Rank 0 surveys the job once its own messages have not moved
 * for the time that the parameter gives. Because rank 0 may itself be stopped or dead, up to
 * DEPUTIES ranks, the deputies, watch for a stall, and rank 0 is the first of them. A deputy
 * surveys the job only if none of the earlier deputies answers.
 */
#include <stdlib.h>

#include "btl_fabric/common/log.h"
#include "btl_fabric/diagnosis/state.h"
#include "btl_fabric/diagnosis/survey.h"
#include "btl_fabric/diagnosis/verdict.h"
#include "btl_fabric/diagnosis/waits.h"

#define LONGEST_BACK_OFF (60 * FAB_SECOND)

enum {
    DEPUTIES = 4,
    WAITS_PRINTED = 4
};

/*
 * Returns the rank of the deputy with index `place`. The deputies are spread over the ranks, so
 * that some are on other hosts. In a small job, several indices give the same rank.
 */
static uint32_t deputy(const struct fab_agent *agent, size_t place)
{
    uint32_t last = agent->rank_info.size - 1;

    return (uint32_t[DEPUTIES]){0, last > 0, (last + 1) / 2, last}[place];
}

bool fab_may_report_stalls(const struct fab_agent *agent)
{
    for (size_t place = 0; place < DEPUTIES; place++) {
        if (deputy(agent, place) == agent->rank_info.rank) {
            return fab_agent_settings(agent)->stall_report > 0;
        }
    }
    return false;
}

/*
 * Returns whether an earlier deputy is in charge. Also copies whether that deputy has reported the
 * stall, so that this rank does not report it again if that deputy is stopped later.
 */
static bool has_senior(struct fab_agent *agent)
{
    const struct fab_agent_config *config = &agent->config;
    struct fab_contact contacts[DEPUTIES] = {0};
    struct fab_status statuses[DEPUTIES] = {0};
    struct fab_survey survey = {.contacts = contacts,
                                .statuses = statuses,
                                .network = config->network,
                                .descriptors = (size_t) 2 * DEPUTIES,
                                .timeout = FAB_ANSWER_TIMEOUT};

    if (!fab_fill_roster(agent)) {
        return true;
    }
    for (; deputy(agent, survey.count) != agent->rank_info.rank; survey.count++) {
        statuses[survey.count].rank = deputy(agent, survey.count);
        contacts[survey.count] = agent->roster[deputy(agent, survey.count)];
    }
    fab_survey(&survey);
    for (size_t i = 0; i < survey.count; i++) {
        if (statuses[i].reply == FAB_REPLY_ANSWERED) {
            atomic_store(&agent->stall.reported, statuses[i].stall_reported != 0);
        }
        /* A deputy that cannot be asked is probably running, so leave the report to it. */
        if (statuses[i].reply == FAB_REPLY_ANSWERED || statuses[i].reply == FAB_REPLY_UNASKED) {
            return true;
        }
    }
    return false;
}

static void print_stall(const struct fab_process *process, const struct fab_diagnosis *diagnosis)
{
    struct fab_text waits[WAITS_PRINTED];
    size_t count = fab_describe_waits(&diagnosis->census, waits, WAITS_PRINTED);

    fab_log(process, FAB_LOG_ALWAYS, "stall: %s", diagnosis->findings[0].text.chars);
    for (size_t i = 0; i < count; i++) {
        fab_log(process, FAB_LOG_ALWAYS, "  %s", waits[i].chars);
    }
}

static void examine(struct fab_agent *agent, struct fab_job *job, uint64_t limit)
{
    struct fab_stall *stall = &agent->stall;
    struct fab_diagnosis diagnosis;
    uint64_t moves = 0;
    bool reported = false;

    fab_survey_job(agent, job, FAB_ASK_STATUS);
    fab_diagnose(job, limit, &diagnosis);
    for (size_t rank = 0; rank < job->size; rank++) {
        moves += job->ranks[rank].moves;
        reported |= job->ranks[rank].stall_reported != 0;
    }
    if (!fab_is_stall(&diagnosis)) {
        if (moves != stall->moves) {
            atomic_store(&stall->reported, false);
        }
        return;
    }
    if (!atomic_exchange(&stall->reported, true) && !reported) {
        print_stall(agent->config.process, &diagnosis);
    }
    stall->moves = moves;
}

void fab_look_for_stall(struct fab_agent *agent)
{
    struct fab_stall *stall = &agent->stall;
    fab_time limit = fab_agent_settings(agent)->stall_report;
    fab_time interval =
        fab_shorter(fab_longer(limit / 4, fab_survey_interval(agent)), LONGEST_BACK_OFF);
    uint64_t own_moves = atomic_load(&agent->tracker.moves);
    struct fab_job *job;

    if (atomic_load(&agent->tracker.quiet_for) < limit) {
        /*
         * Allow a new report only once this rank's own messages have moved, which proves that the
         * stall is over.
         */
        if (own_moves != stall->own_moves) {
            atomic_store(&stall->reported, false);
        }
        stall->own_moves = own_moves;
        stall->due_at = 0;
        return;
    }
    if (fab_now() < stall->due_at) {
        return;
    }
    if (!has_senior(agent) && (job = fab_job_create(agent->rank_info.size)) != NULL) {
        examine(agent, job, fab_milliseconds(limit));
        free(job);
    }
    stall->back_off = atomic_load(&stall->reported)
                          ? fab_shorter(2 * stall->back_off + interval, LONGEST_BACK_OFF)
                          : 0;
    stall->due_at = fab_now() + fab_longer(interval, stall->back_off);
}
