/* SPDX-License-Identifier: BSD-3-Clause */
/* --job: asks every rank of a running job, and prints the verdict. */
#ifndef DOCTOR_JOB_H
#define DOCTOR_JOB_H

#include <stdbool.h>

/*
 * `choice` selects the job, and may be NULL. Unless `watch` is 0, the job is asked again every
 * `watch` seconds. Returns the exit status.
 */
int ask_job(const char *choice, unsigned watch, bool json, bool stacks);

#endif
