/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the result of --job, as text or as JSON. */
#ifndef DOCTOR_PRINT_JOB_H
#define DOCTOR_PRINT_JOB_H

#include "btl_fabric/diagnosis/verdict.h"

void print_job(const struct fab_diagnosis *diagnosis, bool with_stacks);

/* Prints a single line, so that --watch gives one line for each survey. */
void print_job_as_json(const struct fab_diagnosis *diagnosis);

/* Prints the members "verdict", "findings" and "waits" of a JSON object. */
void print_findings_as_json(const struct fab_diagnosis *diagnosis);

#endif
