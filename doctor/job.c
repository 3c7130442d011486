/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses a job, learns its ranks' contacts from one of them, and surveys them all. */
#include "doctor/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "btl_fabric/settings/values.h"
#include "btl_fabric/diagnosis/format.h"
#include "btl_fabric/diagnosis/survey.h"
#include "doctor/local_ranks.h"
#include "doctor/launchers.h"
#include "doctor/lines.h"
#include "doctor/print_job.h"
#include "doctor/report.h"
#include "doctor/support.h"

/*
 * The doctor waits ROSTER_TIMEOUT for one local rank to answer FAB_ASK_ROSTER, and ROSTER_TIME in
 * all for the roster. It aims to have called every rank CALLING_TIME after its start, and each rank
 * then has FAB_ANSWER_TIMEOUT to answer. Without --stacks, the verdict thus comes within 5 s.
 */
#define ROSTER_TIMEOUT (400 * FAB_MILLISECOND)
#define ROSTER_TIME FAB_SECOND
#define CALLING_TIME (1700 * FAB_MILLISECOND)

enum {
    OWN_DESCRIPTORS = 16,
    ROSTER_POLL_MICROSECONDS = 5000,
    STACK_MICROSECONDS = 400000
};

/* Choosing */

static void list_jobs(const struct local_ranks *ranks, bool json)
{
    fputs(json ? "{\"jobs\": [" : "JOB           RANKS  RUNNING FOR    A PID HERE  PROGRAM\n",
          stdout);
    for (size_t i = 0; i < ranks->count; i += ranks_of_job(ranks, i).count) {
        const struct fab_rank_info *rank_info = &ranks->list[i].rank_info;
        uint64_t seconds = (uint64_t) fab_longer(time(NULL) - (time_t) rank_info->started, 0);
        struct fab_text age = {0};

        if (json) {
            printf("%s{\"job\": %u, \"ranks\": %u, \"seconds\": %" PRIu64
                   ", \"pid\": %ld, \"program\": ",
                   i > 0 ? ", " : "", rank_info->job, rank_info->size, seconds, ranks->list[i].pid);
            print_json_string(rank_info->program);
            putchar('}');
        } else {
            fab_add_duration(&age, seconds * 1000);
            printf("%-12u %6u  %-14s %10ld  %s\n", rank_info->job, rank_info->size, age.chars,
                   ranks->list[i].pid, rank_info->program);
        }
    }
    fputs(json ? "]}\n" : "", stdout);
    fflush(stdout);
}

static bool is_chosen(const struct local_ranks *job, const char *choice)
{
    uint64_t number = 0;
    bool is_number = fab_parse_number(choice, 0, UINT32_MAX, &number);
    bool chosen = strcmp(choice, job->list->rank_info.program) == 0
                  || (choice[0] != '\0' && strcmp(choice, job->list->rank_info.scheduler_job) == 0);

    for (size_t i = 0; i < job->count && is_number; i++) {
        chosen |= job->list[i].rank_info.job == number || job->list[i].pid == (long) number;
    }
    return chosen;
}

_Noreturn static void explain_no_ranks(void)
{
    struct fab_text hosts = hosts_of_launchers();

    if (hosts.length > 0) {
        die("your job was launched here, but has no rank on this host. Run this on one of: %s",
            hosts.chars);
    }
    die("no job of yours uses btl/fabric on this host. Ask on a host that has one of its ranks. "
        "The job must have the plugin installed, use pml ob1, and not set btl_fabric_unasked=0");
}

static struct local_ranks choose_job(const struct local_ranks *ranks, const char *choice, bool json)
{
    struct local_ranks chosen = {0};
    size_t count = 0;

    if (ranks->count == 0 && ranks->other_release) {
        die("the jobs on this host run another release of btl/fabric; use that one's " PROGRAM);
    }
    if (ranks->count == 0) {
        explain_no_ranks();
    }
    for (size_t i = 0; i < ranks->count; i += ranks_of_job(ranks, i).count) {
        struct local_ranks job = ranks_of_job(ranks, i);

        if (choice == NULL || is_chosen(&job, choice)) {
            chosen = job;
            count++;
        }
    }
    if (count != 1) {
        list_jobs(ranks, json);
    }
    if (count == 0) {
        die("--job: \"%s\" is not the number, program or a process of any of these jobs", choice);
    }
    if (count > 1) {
        die("%zu jobs run on this host; choose one with --job JOB", count);
    }
    return chosen;
}

/* Asking */

static size_t raise_descriptor_limit(void)
{
    struct rlimit limit = {0};

    (void) getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    (void) setrlimit(RLIMIT_NOFILE, &limit);
    return (size_t) getdtablesize();
}

static bool answers(const struct local_rank *rank, enum fab_question_kind kind, fab_time timeout)
{
    struct fab_status status = {.rank = rank->rank_info.rank};

    fab_survey(&(struct fab_survey){.contacts = &rank->rank_info.contact,
                                    .statuses = &status,
                                    .count = 1,
                                    .network = rank->rank_info.contact.network,
                                    .kind = kind,
                                    .timeout = timeout});
    return status.reply == FAB_REPLY_ANSWERED;
}

/*
 * Asks the local ranks in turn to publish the roster of contacts, and waits for it. Starts with the
 * last rank, because the first is the most likely to be stopped in a debugger.
 */
static void fetch_roster(const struct local_ranks *local, struct fab_contact *contacts)
{
    fab_time deadline = fab_now() + ROSTER_TIME;
    size_t untried = local->count;
    bool is_coming = false;

    while (!read_rosters(local, contacts) && fab_now() < deadline) {
        if (!is_coming && untried > 0) {
            is_coming = answers(&local->list[--untried], FAB_ASK_ROSTER,
                                fab_shorter(ROSTER_TIMEOUT, deadline - fab_now()));
        } else {
            usleep(ROSTER_POLL_MICROSECONDS);
        }
    }
}

/*
 * A rank records its stack only at the sample after the first FAB_ASK_STACK, so this function
 * surveys the job again. It skips the ranks that did not answer the first time, by leaving their
 * contacts zeroed. That would mark them FAB_REPLY_UNASKED, so each status's `reply` is restored
 * afterwards.
 */
static void fetch_stacks(struct fab_survey survey)
{
    struct fab_contact *contacts = allocated(calloc(survey.count, sizeof(*contacts)));
    enum fab_reply *replies = allocated(calloc(survey.count, sizeof(*replies)));

    for (size_t i = 0; i < survey.count; i++) {
        replies[i] = survey.statuses[i].reply;
        if (replies[i] == FAB_REPLY_ANSWERED) {
            contacts[i] = survey.contacts[i];
        }
    }
    usleep(STACK_MICROSECONDS);
    survey.contacts = contacts;
    fab_survey(&survey);
    for (size_t i = 0; i < survey.count; i++) {
        survey.statuses[i].reply = replies[i];
    }
    free(replies);
    free(contacts);
}

static bool has_ended(const struct fab_diagnosis *diagnosis)
{
    const struct fab_group *groups = diagnosis->census.by_activity;

    return groups[FAB_RANK_DEAD].count > 0
           && groups[FAB_RANK_DEAD].count + groups[FAB_RANK_UNASKED].count
                  == diagnosis->census.job->size;
}

static void start_screen(bool is_first)
{
    time_t now = time(NULL);
    char clock[16] = "";

    (void) strftime(clock, sizeof(clock), "%T", localtime(&now));
    printf("%s%s  ", isatty(STDOUT_FILENO) ? "\033[H\033[2J" : is_first ? "" : "\n", clock);
}

static int exit_status_of(enum fab_condition verdict)
{
    return verdict == FAB_HEALTHY   ? EXIT_SUCCESS
           : verdict == FAB_UNCLEAR ? EXIT_UNCLEAR
                                    : EXIT_FOUND_ERRORS;
}

int ask_job(const char *choice, unsigned watch, bool json, bool stacks)
{
    fab_time asked_at = fab_now();
    size_t descriptors = raise_descriptor_limit();
    struct local_ranks ranks = find_local_ranks();
    struct local_ranks local = choose_job(&ranks, choice, json);
    const struct fab_rank_info *rank_info = &local.list->rank_info;
    struct fab_contact *contacts = allocated(calloc(rank_info->size, sizeof(*contacts)));
    struct fab_job *job = allocated(fab_job_create(rank_info->size));
    struct fab_diagnosis diagnosis;
    int status = EXIT_SUCCESS;

    job->id = rank_info->job;
    job->started = rank_info->started;
    memcpy(job->program, rank_info->program, sizeof(job->program));
    FAB_COPY_NAME(job->scheduler_job, rank_info->scheduler_job);
    for (bool is_first = true; is_first || watch > 0; is_first = false) {
        struct fab_survey survey = {
            .contacts = contacts,
            .statuses = job->ranks,
            .count = job->size,
            .network = rank_info->contact.network,
            .kind = stacks ? FAB_ASK_STACK : FAB_ASK_STATUS,
            .descriptors = descriptors - fab_min(ranks.count + OWN_DESCRIPTORS, descriptors),
            .timeout = FAB_ANSWER_TIMEOUT};

        if (!is_first) {
            sleep(watch);
            asked_at = fab_now();
        }
        fetch_roster(&local, contacts);
        survey.time_limit = fab_longer(asked_at + CALLING_TIME - fab_now(), ROSTER_TIMEOUT);
        fab_survey(&survey);
        if (stacks) {
            fetch_stacks(survey);
        }
        find_source_lines(job);
        fab_diagnose(job, FAB_NOTABLE_MILLISECONDS, &diagnosis);
        if (has_ended(&diagnosis)) {
            fputs(json ? "{\"verdict\": \"ended\"}\n" : "the job has ended\n", stdout);
            break;
        }
        if (watch > 0 && !json) {
            start_screen(is_first);
        }
        if (json) {
            print_job_as_json(&diagnosis);
        } else {
            print_job(&diagnosis, stacks);
        }
        fflush(stdout);
        status = exit_status_of(diagnosis.findings[0].condition);
    }
    free(job);
    free(contacts);
    free_local_ranks(&ranks);
    return status;
}
