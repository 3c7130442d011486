/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The agent is the part of a rank that lets others inspect the running job. It needs no transport.
 * Its answering thread takes samples and answers questions. That thread never blocks for long, so a
 * rank that does not answer must be stopped. A second thread, the reporter, is started only to
 * build the roster (the list of all ranks' contacts), to report stalls or to write the report file.
 */
#ifndef FAB_AGENT_H
#define FAB_AGENT_H

#include "btl_fabric/diagnosis/agent_config.h"

struct fab_agent;

/* Returns 0 or a negative errno. */
int fab_agent_open(const struct fab_agent_config *config, struct fab_agent **agent);

const struct fab_contact *fab_agent_contact(const struct fab_agent *agent);

/*
 * Makes the rank visible to the doctor, and starts the reports. The other ranks' contacts must be
 * available for look-up. With `with_roster`, they are all looked up before this call returns.
 */
void fab_agent_start(struct fab_agent *agent, bool with_roster);

/*
 * Writes the report file for the last time, and ends the reporter, so that look_up_contact is not
 * called after this returns. The answering thread runs on until fab_agent_close.
 */
void fab_agent_finish(struct fab_agent *agent);

void fab_agent_close(struct fab_agent *agent);

#endif
