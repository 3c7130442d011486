/* SPDX-License-Identifier: BSD-3-Clause */
/* The lookout's life, and the loops of its threads. */
#include "btl_fabric/lookout/lookout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "btl_fabric/util/list.h"
#include "btl_fabric/util/thread.h"
#include "btl_fabric/lookout/format.h"
#include "btl_fabric/lookout/state.h"
#include "btl_fabric/lookout/survey.h"

static bool descriptors_are_intact(const struct fab_lookout *lookout)
{
    return fab_descriptors_are_intact(lookout->subject.descriptors);
}

static void *run_checker(void *argument)
{
    struct fab_lookout *lookout = argument;

    (void) prctl(PR_SET_NAME, "btl-fabric-ping");
    while (!atomic_load(&lookout->finishing)) {
        if (!descriptors_are_intact(lookout)) {
            return NULL;
        }
        fab_check_liveness(lookout);
        fab_wakeup_wait(&lookout->checker.alarm, FAB_PULSE);
    }
    fab_end_liveness_checks(lookout);
    return NULL;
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
        fab_wakeup_wait(&lookout->reporter.alarm, FAB_PULSE);
    }
    fab_record_job(lookout, true);
    return NULL;
}

static void call(struct fab_lookout *lookout, struct fab_helper *helper, void *(*run)(void *) )
{
    pthread_mutex_lock(&lookout->helper_lock);
    if (atomic_load(&lookout->finishing)) {
        atomic_store(&lookout->roster_wanted, false);
    } else if (helper->started) {
        fab_wakeup_post(&helper->alarm);
    } else {
        helper->started = fab_thread_start(&helper->thread, run, lookout) == 0;
    }
    pthread_mutex_unlock(&lookout->helper_lock);
}

static void dismiss(struct fab_helper *helper)
{
    if (helper->started) {
        fab_wakeup_post(&helper->alarm);
        pthread_join(helper->thread, NULL);
        helper->started = false;
    }
}

static void *run_answerer(void *argument)
{
    struct fab_lookout *lookout = argument;
    const struct fab_subject *subject = &lookout->subject;
    fab_time pulse_at = fab_now() + FAB_PULSE;
    struct fab_name silent;

    (void) prctl(PR_SET_NAME, "btl-fabric-ask");
    while (!atomic_load(&lookout->closing) && descriptors_are_intact(lookout)) {
        fab_answer(lookout, fab_longer(pulse_at - fab_now(), 0));
        if (atomic_load(&lookout->roster_wanted) && atomic_load(&lookout->started)) {
            call(lookout, &lookout->reporter, run_reporter);
        }
        if (fab_now() < pulse_at) {
            continue;
        }
        pulse_at = fab_now() + FAB_PULSE;
        subject->take_pulse(subject->context);
        if (subject->list_silent(subject->context, &silent, 1) > 0) {
            call(lookout, &lookout->checker, run_checker);
        }
    }
    return NULL;
}

static void destroy(struct fab_lookout *lookout)
{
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

int fab_lookout_open(const struct fab_subject *subject, struct fab_lookout **lookout)
{
    const struct fab_host *host = subject->host;
    struct fab_lookout *created = calloc(1, sizeof(*created));
    int status;

    if (created == NULL) {
        return -ENOMEM;
    }
    created->subject = *subject;
    created->card = (struct fab_card){.version = FAB_CONTACT_VERSION,
                                      .job = host->name.job,
                                      .rank = host->name.rank,
                                      .size = subject->job_size,
                                      .started = (uint64_t) time(NULL),
                                      .contact.network = subject->network};
    fab_copy_name(created->card.program, subject->program, strlen(subject->program));
    memcpy(created->card.contact.host, host->host_name,
           strnlen(host->host_name, sizeof(created->card.contact.host)));
    created->card_file = -1;
    created->opened_at = fab_now();
    fab_wakeup_init(&created->last_question);
    fab_wakeup_init(&created->checker.alarm);
    fab_wakeup_init(&created->reporter.alarm);
    pthread_mutex_init(&created->helper_lock, NULL);

    status = open_sockets(created);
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

static bool keeps_report_file(const struct fab_lookout *lookout)
{
    return fab_lookout_settings(lookout)->report_file[0] != '\0';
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
    atomic_store(&lookout->started, true);
    if (records || fab_may_report_stalls(lookout)) {
        call(lookout, &lookout->reporter, run_reporter);
    }
}

void fab_lookout_finish(struct fab_lookout *lookout)
{
    pthread_mutex_lock(&lookout->helper_lock);
    atomic_store(&lookout->finishing, true);
    pthread_mutex_unlock(&lookout->helper_lock);
    dismiss(&lookout->checker);
    dismiss(&lookout->reporter);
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
