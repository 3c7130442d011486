/* SPDX-License-Identifier: BSD-3-Clause */
/* Exit statuses, fatal errors and the watchdog. */
#ifndef DOCTOR_SUPPORT_H
#define DOCTOR_SUPPORT_H

#include "btl_fabric/util/basics.h"

#define PROGRAM "btl-fabric-doctor"

enum {
    EXIT_FOUND_ERRORS = 1,
    EXIT_TROUBLE = 2, /* the examination itself could not be done */
    EXIT_UNCLEAR = 3  /* a job may or may not be in a deadlock */
};

_Noreturn void die(const char *format, ...) FAB_PRINTF(1, 2);

/* Returns `memory`, or ends the process if it is NULL. */
void *allocated(void *memory);

/* Ends the process unless stop_waiting follows in time, even from inside a call that hangs. */
void start_waiting(unsigned seconds, const char *format, ...) FAB_PRINTF(2, 3);
void stop_waiting(void);

#endif
