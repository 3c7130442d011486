/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the scenarios named on the command line in one job, then checks what finalize left. */
#include "test/mpi/scenarios/scenario.h"
#include "test/mpi/support/resources.h"

static struct scenario *scenarios;

void scenario_register(struct scenario *scenario)
{
    scenario->next = scenarios;
    scenarios = scenario;
}

static const struct scenario *find_scenario(const char *name)
{
    const struct scenario *scenario = scenarios;

    while (scenario && strcmp(scenario->name, name) != 0) {
        scenario = scenario->next;
    }
    CHECK(scenario, "there is no scenario %s", name);
    return scenario;
}

static bool is_routed(enum path path)
{
    return job.route[SAME_PROCESS] == path || job.route[SAME_HOST] == path
           || job.route[OTHER_HOST] == path;
}

static void run_and_prove(const struct scenario *scenario, const struct pair *pair)
{
    bool one_sided = scenario->traits & ONE_SIDED;

    describe_step("%s", scenario->name);
    counters_restart();
    meet();
    if (pair) {
        scenario->run_on_pair(pair);
    } else {
        scenario->run_on_job();
    }
    if (scenario->traits & FINAL) {
        return;
    }
    meet();
    describe_step("counters after %s", scenario->name);
    for (enum path path = 0; path < PATHS; path++) {
        if (pair && !one_sided ? path != pair->path : !is_routed(path)) {
            check_unused(path, one_sided);
        }
    }
    check_claims();
}

/* The last rank is the far end, because osc/rdma treats the first rank of a host specially. */
static void run_on_pairs(const struct scenario *scenario)
{
    const int far_end[DISTANCES] = {0, 1, job.size - 1};
    const bool exists[DISTANCES] = {true, job.ranks_per_host > 1, job.size > job.ranks_per_host};

    for (enum distance distance = 0; distance < DISTANCES; distance++) {
        struct pair pair = {.from = 0,
                            .to = far_end[distance],
                            .sends = job.rank == 0,
                            .receives = job.rank == far_end[distance],
                            .distance = distance,
                            .path = job.route[distance]};

        if (exists[distance]) {
            run_and_prove(scenario, &pair);
        }
    }
}

static void run(const struct scenario *scenario)
{
    if (job.rank == 0) {
        tell_runner("starting %s", scenario->name);
    }
    if (scenario->run_on_pair) {
        run_on_pairs(scenario);
    } else {
        run_and_prove(scenario, NULL);
    }
}

static void check_leftovers(long shm_files_before)
{
    describe_step("after MPI_Finalize");
    CHECK(plugin_thread_count() == 0, "a thread of the plugin is still running");
    measure("threads_left", thread_count());
    measure("descriptors_left", descriptor_count());
    meet_outside_mpi();
    CHECK(plugin_shm_file_count() <= shm_files_before, "the plugin left a file in /dev/shm");
}

int main(int argc, char **argv)
{
    long shm_files_before = plugin_shm_file_count();
    MPI_Comm parent = MPI_COMM_NULL;
    int wanted = MPI_THREAD_SINGLE;
    int provided = 0;

    for (int i = 1; i < argc; i++) {
        if (find_scenario(argv[i])->traits & THREADED) {
            wanted = MPI_THREAD_MULTIPLE;
        }
    }
    MPI_Init_thread(NULL, NULL, wanted, &provided);
    CHECK(provided >= wanted, "thread level %d is not available", wanted);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        serve_parent(parent);
        return MPI_Finalize();
    }

    job_join(argv[0]);
    counters_open();
    for (int i = 1; i < argc; i++) {
        run(find_scenario(argv[i]));
    }
    counters_close();
    MPI_Finalize();
    check_leftovers(shm_files_before);
    tell_runner("rank %d finished", job.rank);
    return EXIT_SUCCESS;
}
