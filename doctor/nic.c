/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Implements --nic. Output is printed line by line, so that a crash in a provider loses none of the
 * earlier results.
 */
#include "doctor/nic.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "btl_fabric/util/list.h"
#include "doctor/checks.h"
#include "doctor/nic_trials.h"
#include "doctor/placement.h"
#include "doctor/support.h"

enum {
    RANKS = 2,
    STEP_TIMEOUT = 120, /* seconds, for each step */
    MOST_FACTS = 64 << 10
};

static const char *const traffic[] = {"network_immediate_bytes", "network_batched_bytes",
                                      "network_zero_copy_bytes", "network_put_bytes",
                                      "network_get_bytes",       "network_atomic_bytes"};
static const char *const events[] = {"packets_sent", "packets_resent", "links_lost", "rdma_posts",
                                     "post_retries"};

/* One host's name and packed findings. */
struct facts {
    char host_name[HOST_NAME_MAX + 1];
    size_t size;
    char packed[MOST_FACTS];
};

struct run {
    const struct options *options;
    struct placement place;
    struct findings findings; /* complete only on rank 0 */
    MPI_T_pvar_session session;
    MPI_T_pvar_handle traffic[FAB_COUNT(traffic)];
    MPI_T_pvar_handle events[FAB_COUNT(events)];
};

static void print_latest(const struct run *run)
{
    if (run->place.rank == 0) {
        print_finding_as_text(NULL, &run->findings.list[run->findings.count - 1]);
    }
}

static void examine_here(const struct run *run, struct facts *facts)
{
    struct fab_process process = {.name.rank = run->place.rank,
                                  .host_name = facts->host_name,
                                  .local_rank = run->place.local_rank,
                                  .local_size = run->place.local_size,
                                  .needs_shm = true,
                                  .verbosity =
                                      run->options->verbose ? FAB_LOG_LINKS : FAB_LOG_ALWAYS};
    struct findings findings = {0};
    struct fab_settings settings;
    struct fab_transport *transport;
    char *packed;

    check_install(&findings, &settings);
    check_hardware(&findings);
    transport = check_providers(&findings, &settings, &process);
    check_limits(&findings, transport, RANKS, process.local_size);
    if (transport != NULL) {
        check_locality(&findings, transport);
        fab_close(transport);
    }
    packed = findings_pack(&findings, &facts->size);
    if (facts->size > sizeof(facts->packed)) {
        die("this host's description is longer than %zu bytes", sizeof(facts->packed));
    }
    memcpy(facts->packed, packed, facts->size);
    free(packed);
    findings_free(&findings);
}

/*
 * Runs the host's checks in a child process, because they open libfabric. In this process,
 * libfabric then starts as it does in any job: once, and after Open MPI has installed the hooks
 * through which it sees memory being released.
 */
static struct facts *gather_facts(const struct run *run)
{
    struct facts *facts =
        mmap(NULL, sizeof(*facts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status;
    pid_t child;

    allocated(facts != MAP_FAILED ? facts : NULL);
    gethostname(facts->host_name, sizeof(facts->host_name) - 1);
    child = fork();
    if (child == 0) {
        examine_here(run, facts);
        _exit(EXIT_SUCCESS);
    }
    start_waiting(2 * STEP_TIMEOUT, "the checks of %s", facts->host_name);
    if (child < 0 || waitpid(child, &status, 0) != child) {
        die("cannot check %s: %s", facts->host_name, strerror(errno));
    }
    stop_waiting();
    if (status != 0) {
        die("the checks of %s %s; try --verbose, and FI_LOG_LEVEL=warn", facts->host_name,
            WIFSIGNALED(status) ? "crashed" : "did not end");
    }
    return facts;
}

/* Merges a host's findings, and prints those that no earlier host had. */
static void add_facts(struct run *run, size_t host, const struct facts *facts)
{
    printf("\nHost %s%s\n", facts->host_name, host > 0 ? ", where it differs" : "");
    findings_merge(&run->findings, host, facts->packed, facts->size);
    for (size_t i = 0; i < run->findings.count; i++) {
        if (run->findings.list[i].hosts[0] == host) {
            print_finding_as_text(NULL, &run->findings.list[i]);
        }
    }
}

static void open_counters(struct run *run, const char *const *names, size_t count,
                          MPI_T_pvar_handle *handles)
{
    for (size_t i = 0; i < count; i++) {
        struct fab_text name;
        int index;
        int values;

        fab_text_set(&name, "btl_fabric_%s", names[i]);
        if (MPI_T_pvar_get_index(name.chars, MPI_T_PVAR_CLASS_COUNTER, &index) != MPI_SUCCESS
            || MPI_T_pvar_handle_alloc(run->session, index, NULL, &handles[i], &values)
                   != MPI_SUCCESS) {
            die("the plugin has no counter %s; install it from this release", name.chars);
        }
    }
}

static uint64_t read_counters(const struct run *run, const MPI_T_pvar_handle *handles, size_t count)
{
    uint64_t total = 0;

    for (size_t i = 0; i < count; i++) {
        unsigned long long value = 0;

        MPI_T_pvar_read(run->session, handles[i], &value);
        total += value;
    }
    return total;
}

static uint64_t add_up(uint64_t own)
{
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return own;
}

static void start_mpi(struct run *run)
{
    int level;

    start_waiting(STEP_TIMEOUT, "MPI to start");
    MPI_Init(NULL, NULL);
    stop_waiting();
    if (MPI_T_init_thread(MPI_THREAD_SINGLE, &level) != MPI_SUCCESS
        || MPI_T_pvar_session_create(&run->session) != MPI_SUCCESS) {
        die("MPI's tool interface does not start");
    }
    open_counters(run, traffic, FAB_COUNT(traffic), run->traffic);
    open_counters(run, events, FAB_COUNT(events), run->events);
}

static void end_mpi(struct run *run)
{
    start_waiting(STEP_TIMEOUT, "MPI to end");
    MPI_T_pvar_session_free(&run->session);
    MPI_T_finalize();
    MPI_Finalize();
    stop_waiting();
}

static void run_trial(struct run *run, const struct trial *trial)
{
    struct findings *findings = &run->findings;
    uint64_t before = read_counters(run, run->traffic, FAB_COUNT(traffic));
    struct tally tally = {0};
    uint64_t carried;

    start_waiting(STEP_TIMEOUT, "%s: %s", trial->check, trial->title);
    trial->run((int) run->place.rank, &tally);
    tally.moved = add_up(tally.moved);
    tally.wrong = add_up(tally.wrong);
    carried = add_up(read_counters(run, run->traffic, FAB_COUNT(traffic)) - before);
    stop_waiting();

    if (tally.wrong > 0) {
        found_fault(findings, SEVERITY_ERROR, trial->check,
                    "Do not use the plugin on this network. btl_fabric_provider=tcp may serve.",
                    "%s: %" PRIu64 " of %" PRIu64 " bytes arrived wrong", trial->title, tally.wrong,
                    tally.moved);
    } else if (carried < tally.moved) {
        found_fault(
            findings, SEVERITY_ERROR, trial->check,
            "Put the ranks on two hosts, or name the NIC's provider in btl_fabric_provider.",
            "%s: only %" PRIu64 " of %" PRIu64 " bytes went over fabric's network", trial->title,
            carried, tally.moved);
    } else {
        found_ok(findings, trial->check, "%s: %" PRIu64 " bytes, all right", trial->title,
                 tally.moved);
    }
    print_latest(run);
}

static void add_figures(struct run *run)
{
    struct fab_text text;

    start_waiting(STEP_TIMEOUT, "the measurements");
    measure_speed((int) run->place.rank, &text);
    found_ok(&run->findings, "speed", "%s", text.chars);
    print_latest(run);
    fab_text_clear(&text);
    for (size_t i = 0; i < FAB_COUNT(events); i++) {
        fab_text_add(&text, "%s%s %" PRIu64, i > 0 ? ", " : "", events[i],
                     add_up(read_counters(run, &run->events[i], 1)));
    }
    found_ok(&run->findings, "counters", "%s", text.chars);
    print_latest(run);
    stop_waiting();
}

static void run_job(struct run *run, struct facts *facts)
{
    start_mpi(run);
    start_waiting(STEP_TIMEOUT, "the first message; run this command without --nic");
    MPI_Bcast(facts, sizeof(*facts), MPI_BYTE, 1, MPI_COMM_WORLD);
    stop_waiting();
    if (run->place.rank == 0) {
        add_facts(run, 1, facts);
        puts("\nA job over btl/fabric");
    }
    for (size_t i = 0; i < trial_count; i++) {
        run_trial(run, &trials[i]);
    }
    add_figures(run);
    end_mpi(run);
}

static int conclude(const struct run *run)
{
    bool failed = findings_count(&run->findings, SEVERITY_ERROR) > 0;

    printf("\n%s. Please send all of this text to btl/fabric's maintainers.\n",
           failed ? "FAILED" : "PASSED");
    if (fflush(stdout) != 0) {
        die("cannot write the result: %s", strerror(errno));
    }
    return failed ? EXIT_FOUND_ERRORS : EXIT_SUCCESS;
}

static bool has_errors(const struct facts *facts)
{
    struct findings findings = {0};
    size_t errors;

    findings_merge(&findings, 0, facts->packed, facts->size);
    errors = findings_count(&findings, SEVERITY_ERROR);
    findings_free(&findings);
    return errors > 0;
}

int try_nic(const struct options *options)
{
    struct run run = {.options = options, .place = find_placement()};
    struct facts *facts;
    bool can_start;
    int status = EXIT_SUCCESS;

    if (options->json) {
        die("--nic prints only text; leave out --json");
    }
    if (run.place.size != RANKS) {
        die("--nic needs two ranks, one on each host: mpirun -np 2 --map-by node " PROGRAM
            " --nic, or srun -N 2 -n 2 --mpi=pmix " PROGRAM " --nic");
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    /* On a host with a fast NIC, Open MPI would otherwise prefer components that use no BTL. */
    setenv("OMPI_MCA_pml", "ob1", 1);
    setenv("OMPI_MCA_btl", "fabric", 1);
    setenv("OMPI_MCA_osc", "^ucx,pt2pt", 0);

    facts = gather_facts(&run);
    can_start = !has_errors(facts);
    if (run.place.rank == 0 || !can_start) {
        add_facts(&run, 0, facts);
    }
    if (can_start) {
        run_job(&run, facts);
    }
    if (run.place.rank == 0 || !can_start) {
        status = conclude(&run);
    }
    findings_free(&run.findings);
    munmap(facts, sizeof(*facts));
    return status;
}
