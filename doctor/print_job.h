/* SPDX-License-Identifier: BSD-3-Clause */
/* The answer of --job, for people and for programs. */
#ifndef DOCTOR_PRINT_JOB_H
#define DOCTOR_PRINT_JOB_H

#include "btl_fabric/diagnosis/verdict.h"

void print_job(const struct fab_diagnosis *diagnosis, bool with_stacks);

/* On one line, so that --watch gives a line for each answer. */
void print_job_as_json(const struct fab_diagnosis *diagnosis);

/* The members "verdict", "findings" and "waits" of a JSON object. */
void print_findings_as_json(const struct fab_diagnosis *diagnosis);

#endif
