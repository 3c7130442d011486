/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The agent: a rank's side of looking into a running job. It needs no transport. One thread takes
 * samples and answers questions, and never blocks for long, so that silence means a stopped
 * process. A second, the reporter, is started only for the roster, the stall report and the report
 * file.
 */
#ifndef FAB_AGENT_H
#define FAB_AGENT_H

#include "btl_fabric/diagnosis/agent_config.h"

struct fab_agent;

/* Returns 0 or a negative errno. */
int fab_agent_open(const struct fab_agent_config *config, struct fab_agent **agent);

const struct fab_contact *fab_agent_contact(const struct fab_agent *agent);

/* Shows the rank to the doctor, and starts the reports. Contacts can be looked up by now. */
void fab_agent_start(struct fab_agent *agent, bool with_roster);

/* Completes the report file, and looks up nothing more. Questions are still answered. */
void fab_agent_finish(struct fab_agent *agent);

void fab_agent_close(struct fab_agent *agent);

#endif
