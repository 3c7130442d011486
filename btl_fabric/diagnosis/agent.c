/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens and closes the agent, and holds the loops of its two threads. */
#include "btl_fabric/diagnosis/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "btl_fabric/util/list.h"
#include "btl_fabric/util/thread.h"
#include "btl_fabric/diagnosis/format.h"
#include "btl_fabric/diagnosis/state.h"
#include "btl_fabric/diagnosis/survey.h"

static bool descriptors_are_intact(const struct fab_agent *agent)
{
    return fab_descriptors_are_intact(agent->config.descriptors);
}

static void *run_reporter(void *argument)
{
    struct fab_agent *agent = argument;

    (void) prctl(PR_SET_NAME, "btl-fabric-note");
    while (!atomic_load(&agent->finishing)) {
        if (atomic_exchange(&agent->roster_wanted, false)) {
            (void) fab_fill_roster(agent);
        }
        fab_record_job(agent, false);
        if (fab_may_report_stalls(agent)) {
            fab_look_for_stall(agent);
        }
        fab_wakeup_wait(&agent->reporter_alarm, FAB_CHECK_INTERVAL);
    }
    fab_record_job(agent, true);
    return NULL;
}

static void call_reporter(struct fab_agent *agent)
{
    pthread_mutex_lock(&agent->reporter_lock);
    if (atomic_load(&agent->finishing)) {
        atomic_store(&agent->roster_wanted, false);
    } else if (agent->has_reporter) {
        fab_wakeup_post(&agent->reporter_alarm);
    } else {
        agent->has_reporter = fab_thread_start(&agent->reporter, run_reporter, agent) == 0;
    }
    pthread_mutex_unlock(&agent->reporter_lock);
}

static void *run_answerer(void *argument)
{
    struct fab_agent *agent = argument;
    fab_time tick_at = 0;

    (void) prctl(PR_SET_NAME, "btl-fabric-ask");
    /*
     * Without short time slices, this thread would mostly get the core when the program yields it.
     * The program yields inside MPI, so the samples would overstate its time there.
     */
    fab_thread_ask_for_short_slices();
    while (!atomic_load(&agent->closing) && descriptors_are_intact(agent)) {
        bool has_started = atomic_load(&agent->started);

        if (has_started && atomic_load(&agent->roster_wanted)) {
            call_reporter(agent);
        }
        if (fab_now() >= tick_at) {
            tick_at = fab_tracker_tick(&agent->tracker, has_started);
        }
        fab_answer(agent, fab_longer(tick_at - fab_now(), 0));
    }
    return NULL;
}

static void destroy(struct fab_agent *agent)
{
    fab_tracker_close(&agent->tracker);
    /* If the program has closed our descriptors, their numbers may be its own files by now. */
    if (descriptors_are_intact(agent)) {
        fab_answerer_close(&agent->answerer);
        if (agent->info_file >= 0) {
            close(agent->info_file);
        }
    }
    free(agent->recorder.job);
    free(agent->recorder.path);
    free(agent->roster);
    free(agent);
}

static int open_sockets(struct fab_agent *agent)
{
    struct fab_answerer *answerer = &agent->answerer;
    int listeners[FAB_LISTENERS_MAX];
    int count = fab_contact_listen(&agent->rank_info.contact, &agent->config.site, listeners);

    for (int i = 0; i < (int) FAB_COUNT(answerer->sockets); i++) {
        answerer->sockets[i] =
            (struct pollfd){.fd = i < count ? listeners[i] : -1, .events = POLLIN};
    }
    agent->local_listener = answerer->sockets[0].fd;
    answerer->spare = fcntl(agent->local_listener, F_DUPFD_CLOEXEC, 0);
    return count < 0 ? count : 0;
}

static bool keeps_report_file(const struct fab_agent *agent)
{
    return fab_agent_settings(agent)->report_file[0] != '\0';
}

/* The job's id under Slurm, PBS, LSF, Flux or Grid Engine, or an empty string. */
static const char *scheduler_job(void)
{
    static const char *const names[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID",
                                        "JOB_ID"};
    const char *value = NULL;

    for (size_t i = 0; i < FAB_COUNT(names) && value == NULL; i++) {
        value = getenv(names[i]);
    }
    return value != NULL ? value : "";
}

int fab_agent_open(const struct fab_agent_config *config, struct fab_agent **agent)
{
    const struct fab_process *process = config->process;
    struct fab_agent *created = calloc(1, sizeof(*created));
    int status;

    if (created == NULL) {
        return -ENOMEM;
    }
    created->config = *config;
    created->rank_info = (struct fab_rank_info){.version = FAB_CONTACT_VERSION,
                                                .job = process->name.job,
                                                .rank = process->name.rank,
                                                .size = config->job_size,
                                                .started = (uint64_t) time(NULL),
                                                .contact.network = config->network};
    FAB_COPY_NAME(created->rank_info.program, config->program);
    FAB_COPY_NAME(created->rank_info.scheduler_job, scheduler_job());
    memcpy(created->rank_info.contact.host, process->host_name,
           strnlen(process->host_name, sizeof(created->rank_info.contact.host)));
    created->info_file = -1;
    created->opened_at = fab_now();
    fab_wakeup_init(&created->last_question);
    fab_wakeup_init(&created->reporter_alarm);
    pthread_mutex_init(&created->reporter_lock, NULL);

    status = open_sockets(created);
    if (!fab_tracker_open(&created->tracker, &created->config, keeps_report_file(created))) {
        status = -ENOMEM;
    }
    if (status == 0) {
        status = fab_thread_start(&created->answering_thread, run_answerer, created);
    }
    if (status != 0) {
        destroy(created);
        return status;
    }
    *agent = created;
    return 0;
}

const struct fab_contact *fab_agent_contact(const struct fab_agent *agent)
{
    return &agent->rank_info.contact;
}

void fab_agent_start(struct fab_agent *agent, bool with_roster)
{
    bool records = keeps_report_file(agent) && agent->rank_info.rank == 0;

    fab_publish_rank_info(agent);
    if (with_roster) {
        (void) fab_fill_roster(agent);
    }
    if (records) {
        fab_recorder_open(agent);
    }
    if (agent->config.thread_multiple) {
        fab_threads_note_start(&agent->tracker.threads);
    }
    atomic_store(&agent->started, true);
    if (records || fab_may_report_stalls(agent)) {
        call_reporter(agent);
    }
}

void fab_agent_finish(struct fab_agent *agent)
{
    bool was_finishing;

    pthread_mutex_lock(&agent->reporter_lock);
    was_finishing = atomic_exchange(&agent->finishing, true);
    pthread_mutex_unlock(&agent->reporter_lock);
    if (agent->has_reporter && !was_finishing) {
        fab_wakeup_post(&agent->reporter_alarm);
        pthread_join(agent->reporter, NULL);
    }
}

void fab_agent_close(struct fab_agent *agent)
{
    fab_agent_finish(agent);
    if (keeps_report_file(agent) && atomic_load(&agent->started)) {
        fab_wakeup_wait(&agent->last_question, FAB_ANSWER_TIMEOUT);
    }
    atomic_store(&agent->closing, true);
    if (descriptors_are_intact(agent)) {
        shutdown(agent->local_listener, SHUT_RDWR);
    }
    pthread_join(agent->answering_thread, NULL);
    destroy(agent);
}
