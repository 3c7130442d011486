/* SPDX-License-Identifier: BSD-3-Clause */
/* The agent's state, and the functions that its source files share. */
#ifndef FAB_AGENT_STATE_H
#define FAB_AGENT_STATE_H

#include <limits.h>
#include <poll.h>
#include <pthread.h>

#include "btl_fabric/util/wakeup.h"
#include "btl_fabric/diagnosis/rank_info.h"
#include "btl_fabric/diagnosis/tracker.h"

enum {
    FAB_CALLERS_MAX = 16
};

/* The state that only the answering thread uses. */
struct fab_answerer {
    struct pollfd sockets[FAB_LISTENERS_MAX + FAB_CALLERS_MAX]; /* -1 where there is none */
    fab_time accepted_at[FAB_CALLERS_MAX];
    bool answered[FAB_CALLERS_MAX];
    int spare; /* closed to make room for a caller when the process has no descriptors left */
};

struct fab_stall {
    atomic_bool reported;
    uint64_t moves; /* the sum of the ranks' `moves` when the stall was last seen */
    uint64_t own_moves;
    fab_time due_at;
    fab_time back_off;
};

struct fab_recorder {
    char *path; /* NULL if there is nothing to write */
    bool warned;
    struct fab_job *job;
    fab_time due_at;
    uint64_t moment_gap;
};

struct fab_agent {
    struct fab_agent_config config;
    struct fab_rank_info rank_info;
    int info_file;
    fab_time opened_at;
    atomic_bool started;
    atomic_bool finishing;
    atomic_bool closing;
    atomic_bool roster_wanted;
    struct fab_wakeup last_question;
    int local_listener; /* shutting it down wakes the answering thread */
    pthread_t answering_thread;
    struct fab_answerer answerer;
    struct fab_tracker tracker;

    /* The reporter is a thread for work that may block. It is started when first needed. */
    pthread_mutex_t reporter_lock; /* keeps the reporter's start from racing with `finishing` */
    bool has_reporter;
    pthread_t reporter;
    struct fab_wakeup reporter_alarm;
    /*
     * Once the reporter has started, only it uses the fields below, except that the answering
     * thread reads `stall.reported`. Before that, fab_agent_start may set up `roster` and
     * `recorder`.
     */
    struct fab_contact *roster;
    struct fab_stall stall;
    struct fab_recorder recorder;
};

/* answer.c. fab_answer waits up to `timeout` for callers, and serves them. */
void fab_answer(struct fab_agent *agent, fab_time timeout);
void fab_answerer_close(struct fab_answerer *answerer);

/* roster.c */
void fab_publish_rank_info(struct fab_agent *agent);
/* Looks up every rank's contact, on the first call only. Returns false if out of memory. */
bool fab_fill_roster(struct fab_agent *agent);
void fab_survey_job(struct fab_agent *agent, struct fab_job *job, enum fab_question_kind kind);
/* The least time between two surveys. It grows with the job, to keep their cost low. */
fab_time fab_survey_interval(const struct fab_agent *agent);

/* stall.c */
bool fab_may_report_stalls(const struct fab_agent *agent);
void fab_look_for_stall(struct fab_agent *agent);

/* recorder.c */
void fab_recorder_open(struct fab_agent *agent);
void fab_record_job(struct fab_agent *agent, bool is_last);

static inline const struct fab_settings *fab_agent_settings(const struct fab_agent *agent)
{
    return agent->config.site.settings;
}

#endif
