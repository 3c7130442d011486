/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The lookout: a rank's side of looking into a running job. It needs no transport. One thread takes
 * samples and answers questions, and never blocks for long, so that silence means a stopped
 * process. A second, the reporter, is started only for the roster, the stall report and the report
 * file.
 */
#ifndef FAB_LOOKOUT_H
#define FAB_LOOKOUT_H

#include "btl_fabric/diagnosis/subject.h"

struct fab_lookout;

/* Returns 0 or a negative errno. */
int fab_lookout_open(const struct fab_subject *subject, struct fab_lookout **lookout);

const struct fab_contact *fab_lookout_contact(const struct fab_lookout *lookout);

/* Shows the rank to the doctor, and starts the reports. Contacts can be looked up by now. */
void fab_lookout_start(struct fab_lookout *lookout, bool with_roster);

/* Completes the report file, and looks up nothing more. Questions are still answered. */
void fab_lookout_finish(struct fab_lookout *lookout);

void fab_lookout_close(struct fab_lookout *lookout);

#endif
