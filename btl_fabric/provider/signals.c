/* SPDX-License-Identifier: BSD-3-Clause */
/* Saves and restores the process's signal handlers. */
#include "btl_fabric/provider/signals.h"

#include <stddef.h>

void fab_signals_save(struct fab_signals *saved)
{
    *saved = (struct fab_signals){0};
    for (int number = 1; number < NSIG; number++) {
        (void) sigaction(number, NULL, &saved->actions[number]);
    }
}

void fab_signals_restore(const struct fab_signals *saved)
{
    for (int number = 1; number < NSIG; number++) {
        const struct sigaction *before = &saved->actions[number];
        struct sigaction now;

        /* Setting even the same action again can discard a pending signal. */
        if (sigaction(number, NULL, &now) == 0
            && (now.sa_handler != before->sa_handler || now.sa_flags != before->sa_flags)) {
            (void) sigaction(number, before, NULL);
        }
    }
}
