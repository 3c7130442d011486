/* SPDX-License-Identifier: BSD-3-Clause */
/* The rank's card, its roster of the job's contacts, and surveys of those. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "btl_fabric/diagnosis/state.h"
#include "btl_fabric/diagnosis/survey.h"

#define INTERVAL_PER_RANK (5 * FAB_MILLISECOND)

enum {
    /* A survey takes at most so many of the program's descriptors, and one in so many. */
    DESCRIPTORS_MAX = 256,
    DESCRIPTOR_SHARE = 16
};

/* ulimit -f holds for a file in memory too, and would end the process with a signal. */
static void write_card(const struct fab_lookout *lookout, const void *bytes, size_t size,
                       size_t offset)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size <= limit.rlim_cur) {
        (void) !pwrite(lookout->card_file, bytes, size, (off_t) offset);
    }
}

void fab_show_card(struct fab_lookout *lookout)
{
    lookout->card_file = memfd_create(FAB_CARD_NAME, MFD_CLOEXEC);
    if (lookout->card_file >= 0 && fchmod(lookout->card_file, S_IRUSR) == 0) {
        write_card(lookout, &lookout->card, sizeof(lookout->card), 0);
    }
}

bool fab_fill_roster(struct fab_lookout *lookout)
{
    const struct fab_subject *subject = &lookout->subject;

    if (lookout->roster != NULL) {
        return true;
    }
    lookout->roster = calloc(lookout->card.size, sizeof(*lookout->roster));
    for (uint32_t rank = 0; lookout->roster != NULL && rank < lookout->card.size; rank++) {
        struct fab_contact *contact = &lookout->roster[rank];

        if (rank == lookout->card.rank) {
            *contact = lookout->card.contact;
        } else if (!subject->process->look_up_contact((struct fab_name){lookout->card.job, rank},
                                                      contact)) {
            *contact = (struct fab_contact){0};
        }
        write_card(lookout, contact, sizeof(*contact), fab_roster_offset(rank));
    }
    return lookout->roster != NULL;
}

void fab_survey_job(struct fab_lookout *lookout, struct fab_job *job, enum fab_wish wish)
{
    if (fab_fill_roster(lookout)) {
        fab_survey(&(struct fab_survey){
            .contacts = lookout->roster,
            .statuses = job->ranks,
            .count = job->size,
            .network = lookout->subject.network,
            .wish = wish,
            .descriptors = fab_min((size_t) getdtablesize() / DESCRIPTOR_SHARE, DESCRIPTORS_MAX),
            .timeout = FAB_ANSWER_TIMEOUT});
    }
}

fab_time fab_survey_interval(const struct fab_lookout *lookout)
{
    return fab_longer(FAB_SECOND, lookout->card.size * INTERVAL_PER_RANK);
}
