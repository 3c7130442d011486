/* SPDX-License-Identifier: BSD-3-Clause */
/* The HTML page's heat map of the traffic between ranks. */
#ifndef DOCTOR_HEAT_MAP_H
#define DOCTOR_HEAT_MAP_H

#include <stdio.h>

#include "btl_fabric/diagnosis/status.h"

void print_heat_map(FILE *file, const struct fab_job *job);

#endif
