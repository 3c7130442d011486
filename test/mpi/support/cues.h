/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Named signals between the ranks and a script on the launcher. The script's side is in hosts.sh.
 */
#ifndef TEST_CUES_H
#define TEST_CUES_H

#include <stdbool.h>

void give_cue(const char *name);
bool has_cue(const char *name);

/* Keeps MPI progressing while it waits. */
void await_cue(const char *name);

/* Lets the script send signals to this rank. */
void introduce_rank(void);

/* Collective: gives the cue "ready" once all have arrived, and awaits "go". */
void pause_for_script(void);

#endif
