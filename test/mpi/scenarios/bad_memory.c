/* SPDX-License-Identifier: BSD-3-Clause */
/* Buffers that cannot be read or written. */
#include "test/mpi/scenarios/scenario.h"
