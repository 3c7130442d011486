/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Providers set signal handlers as they open, and put older ones back as they close. shm's removes
 * its files even if the process goes on, or is only a forked child. Signals belong to the program.
 */
#ifndef FAB_SIGNALS_H
#define FAB_SIGNALS_H

#include <signal.h>

struct fab_signals {
    struct sigaction actions[NSIG];
};

void fab_signals_save(struct fab_signals *saved);

/* Undoes every change since fab_signals_save. */
void fab_signals_restore(const struct fab_signals *saved);

#endif
