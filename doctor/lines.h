/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the addresses in a job's answers into source lines, from the files on this host. */
#ifndef DOCTOR_LINES_H
#define DOCTOR_LINES_H

#include "btl_fabric/diagnosis/status.h"

/*
 * Rewrites the `place` of each frame: a call site's as "heat.c:35", and that of a stack's frame as
 * "solve (heat.c:35)". Without debug information it gives "solve+0x5c". A frame stays as it is if
 * its file is missing here, or is another build.
 */
void find_source_lines(struct fab_job *job);

#endif
