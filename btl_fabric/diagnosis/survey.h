/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks many ranks for their status at once. A failure to answer is recorded as a result too. */
#ifndef FAB_SURVEY_H
#define FAB_SURVEY_H

#include "btl_fabric/common/contact.h"
#include "btl_fabric/diagnosis/status.h"

/* Long enough for a busy host to run the answering thread, and for TCP to make up for losses. */
#define FAB_ANSWER_TIMEOUT (3 * FAB_SECOND)

struct fab_survey {
    const struct fab_contact *contacts; /* one for each status */
    /*
     * The caller must set each status's `rank`. An answer replaces the whole status. Without one,
     * only `reply` and an empty `host` are set, so the figures of an earlier survey remain.
     */
    struct fab_status *statuses;
    size_t count;
    uint64_t network; /* identifies the caller's network stack */
    enum fab_question_kind kind;
    size_t descriptors;  /* the most to use at once */
    fab_time timeout;    /* for each rank */
    fab_time time_limit; /* no further rank is called after this long; 0 for no limit */
};

/* Sets the reply of each status. */
void fab_survey(const struct fab_survey *survey);

#endif
