/* SPDX-License-Identifier: BSD-3-Clause */
/* The lookout's state, and what its files offer each other. */
#ifndef FAB_LOOKOUT_STATE_H
#define FAB_LOOKOUT_STATE_H

#include <limits.h>
#include <poll.h>
#include <pthread.h>

#include "btl_fabric/util/wakeup.h"
#include "btl_fabric/lookout/card.h"
#include "btl_fabric/lookout/subject.h"

enum {
    FAB_CALLERS_MAX = 16,
    FAB_LIVENESS_CHECKS_MAX = 256
};

/* The answering thread's. */
struct fab_answerer {
    struct pollfd sockets[FAB_LISTENERS_MAX + FAB_CALLERS_MAX]; /* -1 where there is none */
    fab_time accepted_at[FAB_CALLERS_MAX];
    bool answered[FAB_CALLERS_MAX];
    int spare; /* a descriptor to give up for a caller, once the process has run out */
};

/* A question to a silent peer, which stays open for as long as its host holds it. */
struct fab_liveness_check {
    struct fab_name peer;
    struct fab_contact contact;
    int descriptor; /* -1 between attempts */
    unsigned attempts;
    bool held;
    bool told;
    fab_time since; /* of the attempt, or of its end */
};

struct fab_stall {
    atomic_bool reported;
    uint64_t messages; /* of the job, when it was */
    uint64_t own_messages;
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

/* A thread for work that may block. It is started at the first need, and ends with `finishing`. */
struct fab_helper {
    bool started;
    pthread_t thread;
    struct fab_wakeup alarm;
};

struct fab_lookout {
    struct fab_subject subject;
    struct fab_card card;
    int card_file;
    fab_time opened_at;
    atomic_bool started;
    atomic_bool finishing;
    atomic_bool closing;
    atomic_bool roster_wanted;
    struct fab_wakeup last_question;
    int local_listener; /* shutting it down wakes the answering thread */
    pthread_t answering_thread;
    struct fab_answerer answerer;

    pthread_mutex_t helper_lock; /* for starting one, against finishing */
    struct fab_helper checker;   /* runs the liveness checks */
    struct fab_liveness_check *checks;
    size_t check_count;
    struct fab_helper reporter; /* has all that follows */
    struct fab_contact *roster;
    struct fab_stall stall;
    struct fab_recorder recorder;
};

/* answer.c. Waits up to `timeout`, and serves the callers. */
void fab_answer(struct fab_lookout *lookout, fab_time timeout);
void fab_answerer_close(struct fab_answerer *answerer);

/* roster.c */
void fab_show_card(struct fab_lookout *lookout);
/* False for want of memory. */
bool fab_fill_roster(struct fab_lookout *lookout);
void fab_survey_job(struct fab_lookout *lookout, struct fab_job *job, enum fab_wish wish);
/* The least time between two of them, so that a large job spends little on it. */
fab_time fab_survey_interval(const struct fab_lookout *lookout);

/* liveness.c */
void fab_check_liveness(struct fab_lookout *lookout);
void fab_end_liveness_checks(struct fab_lookout *lookout);

/* stall.c */
bool fab_may_report_stalls(const struct fab_lookout *lookout);
void fab_look_for_stall(struct fab_lookout *lookout);

/* recorder.c */
void fab_recorder_open(struct fab_lookout *lookout);
void fab_record_job(struct fab_lookout *lookout, bool is_last);

static inline const struct fab_settings *fab_lookout_settings(const struct fab_lookout *lookout)
{
    return lookout->subject.site.settings;
}

#endif
