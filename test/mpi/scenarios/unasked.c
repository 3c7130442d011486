/* SPDX-License-Identifier: BSD-3-Clause */
/* Jobs that did not name fabric. */
#include "test/mpi/scenarios/scenario.h"
