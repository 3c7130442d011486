/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds a job's hosts from a host that runs its launcher but none of its ranks. */
#ifndef DOCTOR_LAUNCHERS_H
#define DOCTOR_LAUNCHERS_H

#include "btl_fabric/util/text.h"

/* Lists a few hosts that the user's mpirun or srun is connected to. Empty if none runs here. */
struct fab_text hosts_of_launchers(void);

#endif
