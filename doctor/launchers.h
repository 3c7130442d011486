/* SPDX-License-Identifier: BSD-3-Clause */
/* For a host on which a job was launched, but has no rank. */
#ifndef DOCTOR_LAUNCHERS_H
#define DOCTOR_LAUNCHERS_H

#include "btl_fabric/util/text.h"

/* Lists a few hosts that the user's mpirun or srun is connected to. Empty if none runs here. */
struct fab_text hosts_of_launchers(void);

#endif
