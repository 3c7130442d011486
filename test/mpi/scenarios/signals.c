/* SPDX-License-Identifier: BSD-3-Clause */
/* The program's own uses of signals. */
#include "test/mpi/scenarios/scenario.h"
