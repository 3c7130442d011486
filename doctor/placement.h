/* SPDX-License-Identifier: BSD-3-Clause */
/* Who started this process, and its place in the job, before MPI is there to ask. */
#ifndef DOCTOR_PLACEMENT_H
#define DOCTOR_PLACEMENT_H

enum launcher {
    LAUNCHER_NONE,
    LAUNCHER_MPIRUN,
    LAUNCHER_SRUN,
    LAUNCHER_SRUN_WITHOUT_PMIX /* its tasks cannot find each other, so each is a job of one */
};

struct placement {
    enum launcher launcher;
    unsigned rank;
    unsigned size;
    unsigned local_rank;
    unsigned local_size;
};

struct placement find_placement(void);

#endif
