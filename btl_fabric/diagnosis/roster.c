/* SPDX-License-Identifier: BSD-3-Clause */
/* Publishes the rank info, builds the roster of the job's contacts, and surveys those ranks. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "btl_fabric/diagnosis/state.h"
#include "btl_fabric/diagnosis/survey.h"

#define INTERVAL_PER_RANK (5 * FAB_MILLISECOND)

enum {
    /*
     * A survey uses at most DESCRIPTORS_MAX descriptors, and at most 1/DESCRIPTOR_SHARE of the
     * process's limit.
     */
    DESCRIPTORS_MAX = 256,
    DESCRIPTOR_SHARE = 16
};

/* Skips a write beyond ulimit -f, which applies to a file in memory too and would raise SIGXFSZ. */
static void write_info(const struct fab_agent *agent, const void *bytes, size_t size, size_t offset)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size <= limit.rlim_cur) {
        (void) !pwrite(agent->info_file, bytes, size, (off_t) offset);
    }
}

void fab_publish_rank_info(struct fab_agent *agent)
{
    agent->info_file = memfd_create(FAB_RANK_INFO_NAME, MFD_CLOEXEC);
    if (agent->info_file >= 0 && fchmod(agent->info_file, S_IRUSR) == 0) {
        write_info(agent, &agent->rank_info, sizeof(agent->rank_info), 0);
    }
}

bool fab_fill_roster(struct fab_agent *agent)
{
    const struct fab_agent_config *config = &agent->config;

    if (agent->roster != NULL) {
        return true;
    }
    agent->roster = calloc(agent->rank_info.size, sizeof(*agent->roster));
    for (uint32_t rank = 0; agent->roster != NULL && rank < agent->rank_info.size; rank++) {
        struct fab_contact *contact = &agent->roster[rank];

        if (rank == agent->rank_info.rank) {
            *contact = agent->rank_info.contact;
        } else if (!config->process->look_up_contact((struct fab_name){agent->rank_info.job, rank},
                                                     contact)) {
            *contact = (struct fab_contact){0};
        }
        write_info(agent, contact, sizeof(*contact), fab_roster_offset(rank));
    }
    return agent->roster != NULL;
}

void fab_survey_job(struct fab_agent *agent, struct fab_job *job, enum fab_question_kind kind)
{
    if (fab_fill_roster(agent)) {
        fab_survey(&(struct fab_survey){
            .contacts = agent->roster,
            .statuses = job->ranks,
            .count = job->size,
            .network = agent->config.network,
            .kind = kind,
            .descriptors = fab_min((size_t) getdtablesize() / DESCRIPTOR_SHARE, DESCRIPTORS_MAX),
            .timeout = FAB_ANSWER_TIMEOUT});
    }
}

fab_time fab_survey_interval(const struct fab_agent *agent)
{
    return fab_longer(FAB_SECOND, agent->rank_info.size * INTERVAL_PER_RANK);
}
