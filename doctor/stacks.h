/* SPDX-License-Identifier: BSD-3-Clause */
/* Merges the ranks' stacks into one tree, for --stacks. */
#ifndef DOCTOR_STACKS_H
#define DOCTOR_STACKS_H

#include "btl_fabric/diagnosis/activity.h"

void print_stacks(const struct fab_census *census);

#endif
