/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps providers from changing the program's signal handlers. Providers install handlers as they
 * open, and put older ones back as they close. The shm provider's handler removes its files even if
 * the process survives the signal, or is only a forked child.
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
