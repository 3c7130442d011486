/* SPDX-License-Identifier: BSD-3-Clause */
/* Replaces lines.c in a build without libdw. Each `place` stays as the rank named it. */
#include "doctor/lines.h"

void find_source_lines(struct fab_job *job)
{
    (void) job;
}
