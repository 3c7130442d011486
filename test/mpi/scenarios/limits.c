/* SPDX-License-Identifier: BSD-3-Clause */
/* Limits of the process that change while it runs. */
#include "test/mpi/scenarios/scenario.h"
