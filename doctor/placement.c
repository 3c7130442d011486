/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the variables that mpirun and srun set. */
#include "doctor/placement.h"

#include <stdlib.h>
#include <string.h>

static unsigned read_number(const char *variable, unsigned otherwise)
{
    const char *value = getenv(variable);

    return value != NULL ? (unsigned) strtoul(value, NULL, 10) : otherwise;
}

/* Slurm writes "2(x3),1" for three hosts with two tasks each, and then a host with one. */
static unsigned count_local_tasks(void)
{
    unsigned long host = read_number("SLURM_NODEID", 0);

    for (char *at = getenv("SLURM_STEP_TASKS_PER_NODE"); at != NULL; at = strchr(at, ',')) {
        unsigned long tasks = strtoul(at + (*at == ','), &at, 10);
        unsigned long hosts = strncmp(at, "(x", 2) == 0 ? strtoul(at + 2, NULL, 10) : 1;

        if (host < hosts) {
            return (unsigned) tasks;
        }
        host -= hosts;
    }
    return 1;
}

struct placement find_placement(void)
{
    unsigned tasks = read_number("SLURM_STEP_NUM_TASKS", 1);

    /*
     * Check mpirun's variables first. Within a Slurm allocation, mpirun starts its daemons with
     * srun, so the ranks have Slurm's variables too.
     */
    if (getenv("OMPI_COMM_WORLD_SIZE") != NULL) {
        return (struct placement){.launcher = LAUNCHER_MPIRUN,
                                  .rank = read_number("OMPI_COMM_WORLD_RANK", 0),
                                  .size = read_number("OMPI_COMM_WORLD_SIZE", 1),
                                  .local_rank = read_number("OMPI_COMM_WORLD_LOCAL_RANK", 0),
                                  .local_size = read_number("OMPI_COMM_WORLD_LOCAL_SIZE", 1)};
    }
    if (tasks > 1 && getenv("PMIX_NAMESPACE") != NULL) {
        return (struct placement){.launcher = LAUNCHER_SRUN,
                                  .rank = read_number("SLURM_PROCID", 0),
                                  .size = tasks,
                                  .local_rank = read_number("SLURM_LOCALID", 0),
                                  .local_size = count_local_tasks()};
    }
    return (struct placement){.launcher = tasks > 1 ? LAUNCHER_SRUN_WITHOUT_PMIX : LAUNCHER_NONE,
                              .size = 1,
                              .local_size = 1};
}
