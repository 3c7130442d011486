/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs the checks. The first rank on each host, its examiner, checks that host, tests the link to
 * each other host in turn, and sends the results to rank 0.
 */
#include "doctor/examine.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor/board.h"
#include "doctor/checks.h"
#include "doctor/support.h"

enum {
    BASE_TIMEOUT = 120, /* seconds */
    /*
     * Testing one pair of hosts takes less than this many times the value of --timeout. The board's
     * timeout allows that much for each round, because a rank may wait through all of them.
     */
    TIMEOUTS_PER_ROUND = 4
};

struct examination {
    const struct options *options;
    char host_name[HOST_NAME_MAX + 1];
    struct fab_process process;
    enum launcher launcher;
    unsigned job_size;
    int *examiners; /* a rank for each host, ascending */
    size_t host_count;
    struct findings findings;
    struct link_tester *link_tester;
    void *test_info;
    size_t info_size;
};

static void examine_host(struct examination *self)
{
    fab_time timeout = self->options->timeout * FAB_SECOND;
    struct fab_settings settings;
    struct fab_transport *transport;

    check_install(&self->findings, &settings);
    settings.peer_timeout = timeout;
    settings.adaptive_wait = false;
    settings.progress_thread = false;

    self->link_tester = link_tester_create(&self->process, timeout);
    transport = check_providers(&self->findings, &settings, &self->process);
    if (transport != NULL) {
        check_locality(&self->findings, transport);
    }
    check_limits(&self->findings, transport, self->job_size, self->process.local_size);
    if (self->launcher == LAUNCHER_SRUN_WITHOUT_PMIX) {
        found_fault(&self->findings, SEVERITY_WARNING, "links", "Give srun --mpi=pmix.",
                    "the tasks cannot find each other, so this one checks only %s",
                    self->host_name);
    }
    self->test_info = link_tester_start(self->link_tester, transport, &self->info_size);
}

/*
 * Every rank posts a host name, which is empty unless the rank is an examiner. Rank 0 builds the
 * list of examiners from these names, and posts it.
 */
static void find_examiners(struct examination *self)
{
    size_t size;

    board_post("name", self->host_name,
               self->process.local_rank == 0 ? strlen(self->host_name) : 0);
    board_share();
    if (self->process.name.rank == 0) {
        int *ranks = allocated(calloc(self->job_size, sizeof(int)));
        size_t count = 0;

        for (int rank = 0; rank < (int) self->job_size; rank++) {
            free(board_read(rank, "name", &size));
            if (size > 0) {
                ranks[count++] = rank;
            }
        }
        board_post("examiners", ranks, count * sizeof(int));
        free(ranks);
    }
    board_share();
    self->examiners = board_read(0, "examiners", &size);
    self->host_count = size / sizeof(int);
}

static struct fab_text topic_about(const char *topic, int rank)
{
    struct fab_text text;

    fab_text_set(&text, "%s-%d", topic, rank);
    return text;
}

static struct measurement meet(struct examination *self, int rank)
{
    struct fab_text cause = {0};
    struct measurement result;
    size_t info_size;
    void *test_info = board_read(rank, "link test", &info_size);

    result = link_tester_measure(self->link_tester, rank, test_info, info_size, &cause);
    if (!result.alive) {
        board_post(topic_about("cause", rank).chars, cause.chars, cause.length);
    }
    free(test_info);
    return result;
}

/*
 * In each round, two hosts test their link if their indices add up to the round's number, modulo
 * the number of hosts. No host is then in two pairs at once.
 */
static void measure_links(struct examination *self)
{
    size_t count = self->host_count;
    struct measurement *results = allocated(calloc(count, sizeof(*results)));
    size_t own = 0;

    while (own < count && self->examiners[own] != (int) self->process.name.rank) {
        own++;
    }
    for (size_t round = 0; round < count; round++) {
        size_t other = (round + count - own) % count;
        int partner = own < count && other != own ? self->examiners[other] : BOARD_NOBODY;

        board_start_round(partner);
        if (partner != BOARD_NOBODY) {
            results[other] = meet(self, partner);
        }
    }
    if (own < count) {
        board_post("links", results, count * sizeof(*results));
    }
    free(results);
}

static void post_findings(const struct examination *self)
{
    size_t size;
    char *packed = findings_pack(&self->findings, &size);

    board_post("findings", packed, size);
    free(packed);
}

static void collect_host(const struct examination *self, size_t host, struct report *report)
{
    int rank = self->examiners[host];
    size_t size;
    char *packed = board_read(rank, "findings", &size);
    struct measurement *results;

    findings_merge(&report->findings, host, packed, size);
    free(packed);
    report->hosts[host] = board_read(rank, "name", &size);

    results = board_read(rank, "links", &size);
    if (size != self->host_count * sizeof(*results)) {
        die("%s runs another release of this command", report->hosts[host]);
    }
    for (size_t from = 0; from < self->host_count; from++) {
        struct link *link = report_link(report, from, host);

        link->measured = results[from];
        if (from != host && !link->measured.alive) {
            link->cause =
                board_read(rank, topic_about("cause", self->examiners[from]).chars, &size);
        }
    }
    free(results);
}

static int conclude(struct report *report, const struct options *options)
{
    bool has_errors;

    report_judge(report);
    (options->json ? print_json : print_text)(report);
    if (fflush(stdout) != 0) {
        die("cannot write the report: %s", strerror(errno));
    }
    has_errors = findings_count(&report->findings, SEVERITY_ERROR) > 0;
    report_free(report);
    return has_errors ? EXIT_FOUND_ERRORS : EXIT_SUCCESS;
}

static int report_alone(const struct examination *self)
{
    struct report report;
    size_t size;
    char *packed = findings_pack(&self->findings, &size);

    report_init(&report, 1);
    report.hosts[0] = allocated(strdup(self->host_name));
    findings_merge(&report.findings, 0, packed, size);
    free(packed);
    return conclude(&report, self->options);
}

static int report_together(struct examination *self)
{
    int status = EXIT_SUCCESS;

    board_open(self->launcher);
    if (self->process.local_rank == 0) {
        board_post("link test", self->test_info, self->info_size);
    }
    find_examiners(self);
    board_set_timeout(BASE_TIMEOUT
                      + (unsigned) self->host_count * TIMEOUTS_PER_ROUND
                            * (self->options->timeout + 1));
    measure_links(self);
    if (self->process.local_rank == 0) {
        post_findings(self);
    }
    board_share();
    if (self->process.name.rank == 0) {
        struct report report;

        report_init(&report, self->host_count);
        for (size_t host = 0; host < self->host_count; host++) {
            collect_host(self, host, &report);
        }
        status = conclude(&report, self->options);
    }
    board_close();
    free(self->examiners);
    return status;
}

int examine(const struct options *options)
{
    const struct placement place = find_placement();
    struct examination self = {
        .options = options,
        .process = {.name.rank = place.rank,
                    .host_name = self.host_name,
                    .local_rank = place.local_rank,
                    .local_size = place.local_size,
                    .needs_shm = true,
                    .verbosity = options->verbose ? FAB_LOG_LINKS : FAB_LOG_ALWAYS},
        .launcher = place.launcher,
        .job_size = place.size,
    };
    int status;

    gethostname(self.host_name, sizeof(self.host_name) - 1);
    if (self.process.local_rank == 0 || self.job_size == 1) {
        examine_host(&self);
    }
    status = self.job_size > 1 ? report_together(&self) : report_alone(&self);
    if (self.link_tester != NULL) {
        link_tester_destroy(self.link_tester);
    }
    findings_free(&self.findings);
    free(self.test_info);
    return status;
}
