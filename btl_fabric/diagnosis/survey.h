/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks many ranks at once. One that does not answer is a result like any other. */
#ifndef FAB_SURVEY_H
#define FAB_SURVEY_H

#include "btl_fabric/common/contact.h"
#include "btl_fabric/diagnosis/status.h"

/* Long enough for a busy host to run the answering thread, and for TCP to make up for losses. */
#define FAB_ANSWER_TIMEOUT (3 * FAB_SECOND)

struct fab_survey {
    const struct fab_contact *contacts; /* one for each status */
    struct fab_status *statuses;        /* with `rank` set; only an answer replaces the figures */
    size_t count;
    uint64_t network; /* the caller's */
    enum fab_wish wish;
    size_t descriptors;  /* the most to use at once */
    fab_time timeout;    /* with each rank */
    fab_time time_limit; /* after which no further rank is called; 0 for none */
};

/* Sets the reply of each status. */
void fab_survey(const struct fab_survey *survey);

#endif
