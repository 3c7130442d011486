/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds this process's launcher and its place in the job, before MPI has been initialised. */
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
