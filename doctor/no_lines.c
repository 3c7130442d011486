/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes the place of lines.c in a build without libdw. The ranks' own names for places then stay.
 */
#include "doctor/lines.h"

void find_source_lines(struct fab_job *job)
{
    (void) job;
}
