/* SPDX-License-Identifier: BSD-3-Clause */
/* The lookout's life, and the loops of its threads. */
#include "btl_fabric/diagnosis/lookout.h"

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

static bool descriptors_are_intact(const struct fab_lookout *lookout)
{
    return fab_descriptors_are_intact(lookout->subject.descriptors);
}

static void *run_reporter(void *argument)
{
    struct fab_lookout *lookout = argument;

    (void) prctl(PR_SET_NAME, "btl-fabric-note");
    while (!atomic_load(&lookout->finishing)) {
        if (atomic_exchange(&lookout->roster_wanted, false)) {
            (void) fab_fill_roster(lookout);
        }
        fab_record_job(lookout, false);
        if (fab_may_report_stalls(lookout)) {
            fab_look_for_stall(lookout);
        }
        fab_wakeup_wait(&lookout->reporter_alarm, FAB_PULSE_INTERVAL);
    }
    fab_record_job(lookout, true);
    return NULL;
}

static void call_reporter(struct fab_lookout *lookout)
{
    pthread_mutex_lock(&lookout->reporter_lock);
    if (atomic_load(&lookout->finishing)) {
        atomic_store(&lookout->roster_wanted, false);
    } else if (lookout->has_reporter) {
        fab_wakeup_post(&lookout->reporter_alarm);
    } else {
        lookout->has_reporter = fab_thread_start(&lookout->reporter, run_reporter, lookout) == 0;
    }
    pthread_mutex_unlock(&lookout->reporter_lock);
}

static void *run_answerer(void *argument)
{
    struct fab_lookout *lookout = argument;
    fab_time tick_at = 0;

    (void) prctl(PR_SET_NAME, "btl-fabric-ask");
    /* Otherwise it would mostly get the core when the program yields it, which is inside MPI. */
    fab_thread_ask_for_short_slices();
    while (!atomic_load(&lookout->closing) && descriptors_are_intact(lookout)) {
        bool has_started = atomic_load(&lookout->started);

        if (has_started && atomic_load(&lookout->roster_wanted)) {
            call_reporter(lookout);
        }
        if (fab_now() >= tick_at) {
            tick_at = fab_presence_tick(&lookout->presence, has_started);
        }
        fab_answer(lookout, fab_longer(tick_at - fab_now(), 0));
    }
    return NULL;
}

static void destroy(struct fab_lookout *lookout)
{
    fab_presence_close(&lookout->presence);
    fab_answerer_close(&lookout->answerer);
    if (lookout->card_file >= 0) {
        close(lookout->card_file);
    }
    free(lookout->recorder.job);
    free(lookout->recorder.path);
    free(lookout->roster);
    free(lookout);
}

static int open_sockets(struct fab_lookout *lookout)
{
    struct fab_answerer *answerer = &lookout->answerer;
    int listeners[FAB_LISTENERS_MAX];
    int count = fab_contact_listen(&lookout->card.contact, &lookout->subject.site, listeners);

    for (int i = 0; i < (int) FAB_COUNT(answerer->sockets); i++) {
        answerer->sockets[i] =
            (struct pollfd){.fd = i < count ? listeners[i] : -1, .events = POLLIN};
    }
    lookout->local_listener = answerer->sockets[0].fd;
    answerer->spare = fcntl(lookout->local_listener, F_DUPFD_CLOEXEC, 0);
    return count < 0 ? count : 0;
}

static bool keeps_report_file(const struct fab_lookout *lookout)
{
    return fab_lookout_settings(lookout)->report_file[0] != '\0';
}

/* As Slurm, PBS, LSF, Flux or Grid Engine calls the job. */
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

int fab_lookout_open(const struct fab_subject *subject, struct fab_lookout **lookout)
{
    const struct fab_process *process = subject->process;
    struct fab_lookout *created = calloc(1, sizeof(*created));
    int status;

    if (created == NULL) {
        return -ENOMEM;
    }
    created->subject = *subject;
    created->card = (struct fab_card){.version = FAB_CONTACT_VERSION,
                                      .job = process->name.job,
                                      .rank = process->name.rank,
                                      .size = subject->job_size,
                                      .started = (uint64_t) time(NULL),
                                      .contact.network = subject->network};
    FAB_COPY_NAME(created->card.program, subject->program);
    FAB_COPY_NAME(created->card.scheduler_job, scheduler_job());
    memcpy(created->card.contact.host, process->host_name,
           strnlen(process->host_name, sizeof(created->card.contact.host)));
    created->card_file = -1;
    created->opened_at = fab_now();
    fab_wakeup_init(&created->last_question);
    fab_wakeup_init(&created->reporter_alarm);
    pthread_mutex_init(&created->reporter_lock, NULL);

    status = open_sockets(created);
    if (!fab_presence_open(&created->presence, &created->subject, keeps_report_file(created))) {
        status = -ENOMEM;
    }
    if (status == 0) {
        status = fab_thread_start(&created->answering_thread, run_answerer, created);
    }
    if (status != 0) {
        destroy(created);
        return status;
    }
    *lookout = created;
    return 0;
}

const struct fab_contact *fab_lookout_contact(const struct fab_lookout *lookout)
{
    return &lookout->card.contact;
}

void fab_lookout_start(struct fab_lookout *lookout, bool with_roster)
{
    bool records = keeps_report_file(lookout) && lookout->card.rank == 0;

    fab_show_card(lookout);
    if (with_roster) {
        (void) fab_fill_roster(lookout);
    }
    if (records) {
        fab_recorder_open(lookout);
    }
    if (lookout->subject.thread_multiple) {
        fab_threads_note_start(&lookout->presence.threads);
    }
    atomic_store(&lookout->started, true);
    if (records || fab_may_report_stalls(lookout)) {
        call_reporter(lookout);
    }
}

void fab_lookout_finish(struct fab_lookout *lookout)
{
    bool was_finishing;

    pthread_mutex_lock(&lookout->reporter_lock);
    was_finishing = atomic_exchange(&lookout->finishing, true);
    pthread_mutex_unlock(&lookout->reporter_lock);
    if (lookout->has_reporter && !was_finishing) {
        fab_wakeup_post(&lookout->reporter_alarm);
        pthread_join(lookout->reporter, NULL);
    }
}

void fab_lookout_close(struct fab_lookout *lookout)
{
    fab_lookout_finish(lookout);
    if (keeps_report_file(lookout) && atomic_load(&lookout->started)) {
        fab_wakeup_wait(&lookout->last_question, FAB_ANSWER_TIMEOUT);
    }
    atomic_store(&lookout->closing, true);
    shutdown(lookout->local_listener, SHUT_RDWR);
    pthread_join(lookout->answering_thread, NULL);
    destroy(lookout);
}
