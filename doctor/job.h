/* SPDX-License-Identifier: BSD-3-Clause */
/* --job: asks every rank of a running job, and prints the verdict. */
#ifndef DOCTOR_JOB_H
#define DOCTOR_JOB_H

#include <stdbool.h>

/* `choice` may be NULL. With `watch` it asks every so many seconds. Returns the exit status. */
int ask_job(const char *choice, unsigned watch, bool json, bool stacks);

#endif
