/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses a job, learns its ranks' contacts from one of them, and surveys them all. */
#include "doctor/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "btl_fabric/settings/values.h"
#include "btl_fabric/lookout/format.h"
#include "btl_fabric/lookout/survey.h"
#include "btl_fabric/lookout/verdict.h"
#include "doctor/cards.h"
#include "doctor/report.h"
#include "doctor/support.h"

/* With FAB_ANSWER_TIMEOUT, these keep an answer within 5 s. */
#define ROSTER_TIMEOUT (400 * FAB_MILLISECOND)
#define ROSTER_TIME FAB_SECOND
#define CALLING_TIME (1700 * FAB_MILLISECOND)

enum {
    OWN_DESCRIPTORS = 16,
    ROSTER_POLL_MICROSECONDS = 5000
};

static const char *const remedies[FAB_CONDITION_COUNT] = {
    [FAB_DEAD_RANK] = "Look in the job's output and that host's kernel log for why it ended.",
    [FAB_UNREACHABLE_HOST] =
        "Check that the host is up, and that no firewall blocks the job's ports.",
    [FAB_STOPPED_RANK] = "The job goes on once the debugger lets go, or after kill -CONT.",
    [FAB_CUT_LINK] = "Check the network between those hosts, and that they agree on the MTU.",
    [FAB_LOSSY_LINK] = "Look for drops and errors at both ends (ip -s link) and on the switches.",
    [FAB_CONGESTED_LINK] = "The job wants more than that path gives, or shares it with others.",
    [FAB_DEADLOCK] = "gdb -p PID -batch -ex bt, on a rank's host, shows which call it waits in.",
    [FAB_COMPUTING_RANK] =
        "If that is too long, gdb -p PID -batch -ex bt on its host shows where it is.",
    [FAB_INCOMPLETE] =
        "Ask again, or on another host, and check that the port range has room to spare.",
};

/* Choosing */

static void list_jobs(const struct local_ranks *ranks, bool json)
{
    fputs(json ? "{\"jobs\": [" : "JOB           RANKS  RUNNING FOR    A PID HERE  PROGRAM\n",
          stdout);
    for (size_t i = 0; i < ranks->count; i += ranks_of_job(ranks, i).count) {
        const struct fab_card *card = &ranks->list[i].card;
        uint64_t seconds = (uint64_t) fab_longer(time(NULL) - (time_t) card->started, 0);
        struct fab_text age = {0};

        if (json) {
            printf("%s{\"job\": %u, \"ranks\": %u, \"seconds\": %" PRIu64
                   ", \"pid\": %ld, \"program\": ",
                   i > 0 ? ", " : "", card->job, card->size, seconds, ranks->list[i].pid);
            print_json_string(card->program);
            putchar('}');
        } else {
            fab_add_duration(&age, seconds * 1000);
            printf("%-12u %6u  %-14s %10ld  %s\n", card->job, card->size, age.chars,
                   ranks->list[i].pid, card->program);
        }
    }
    fputs(json ? "]}\n" : "", stdout);
    fflush(stdout);
}

static bool is_chosen(const struct local_ranks *job, const char *choice)
{
    uint64_t number = 0;
    bool is_number = fab_parse_number(choice, 0, UINT32_MAX, &number);
    bool chosen = strcmp(choice, job->list->card.program) == 0;

    for (size_t i = 0; i < job->count && is_number; i++) {
        chosen |= job->list[i].card.job == number || job->list[i].pid == (long) number;
    }
    return chosen;
}

static struct local_ranks choose_job(const struct local_ranks *ranks, const char *choice, bool json)
{
    struct local_ranks chosen = {0};
    size_t count = 0;

    if (ranks->count == 0 && ranks->other_release) {
        die("the jobs on this host run another release of btl/fabric; use that one's " PROGRAM);
    }
    if (ranks->count == 0) {
        die("no job of yours uses btl/fabric on this host. Ask on a host that has one of its "
            "ranks. "
            "A job on one host uses fabric only if --mca btl names it");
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

static bool answers(const struct local_rank *rank, enum fab_wish wish, fab_time timeout)
{
    struct fab_status status = {.rank = rank->card.rank};

    fab_survey(&(struct fab_survey){.contacts = &rank->card.contact,
                                    .statuses = &status,
                                    .count = 1,
                                    .network = rank->card.contact.network,
                                    .wish = wish,
                                    .timeout = timeout});
    return status.reply == FAB_REPLY_ANSWERED;
}

/* The first rank is the likeliest to be in a debugger, so this starts with the last. */
static void fetch_roster(const struct local_ranks *local, struct fab_contact *contacts)
{
    fab_time deadline = fab_now() + ROSTER_TIME;
    size_t untried = local->count;
    bool is_coming = false;

    while (!read_rosters(local, contacts) && fab_now() < deadline) {
        if (!is_coming && untried > 0) {
            is_coming = answers(&local->list[--untried], FAB_WISH_ROSTER,
                                fab_shorter(ROSTER_TIMEOUT, deadline - fab_now()));
        } else {
            usleep(ROSTER_POLL_MICROSECONDS);
        }
    }
}

/* Printing */

static void add_span(struct fab_text *text, const struct fab_group *group)
{
    if (group->longest < FAB_NOTABLE_MILLISECONDS) {
        return;
    }
    fab_text_add(text, " for ");
    if (group->longest - group->shortest > fab_max(group->longest / 10, 1000)) {
        fab_add_duration(text, group->shortest);
        fab_text_add(text, " to ");
    }
    fab_add_duration(text, group->longest);
}

static void print_group(const struct fab_diagnosis *diagnosis, enum fab_activity activity)
{
    const struct fab_job *job = diagnosis->job;
    struct fab_text what;
    struct fab_text who = {0};

    fab_text_set(&what, "%s", fab_activity_names[activity]);
    add_span(&what, &diagnosis->groups[activity]);
    fab_add_ranks(&who, diagnosis, activity);
    fab_text_add(&who, " on ");
    fab_add_hosts(&who, diagnosis, activity);
    for (size_t rank = 0; rank < job->size; rank++) {
        const struct fab_status *status = &job->ranks[rank];

        if (fab_activity_of(status, diagnosis->notable) != activity) {
            continue;
        }
        if (status->pid != 0 && diagnosis->groups[activity].count == 1) {
            fab_text_add(&who, " (pid %" PRIu64 ")", status->pid);
        } else if (status->pid != 0) {
            fab_text_add(&who, " (rank %zu is pid %" PRIu64 ")", rank, status->pid);
        }
        break;
    }
    printf("%6zu  %-26s %s\n", diagnosis->groups[activity].count, what.chars, who.chars);
}

static void print_answer(const struct fab_diagnosis *diagnosis)
{
    const struct fab_job *job = diagnosis->job;
    const char *remedy = remedies[diagnosis->findings[0].condition];
    struct fab_text age = {0};

    for (size_t i = 0; i < diagnosis->count; i++) {
        printf("%s%s\n", i > 0 ? "also: " : "", diagnosis->findings[i].text.chars);
    }
    fab_add_duration(&age, 1000 * (uint64_t) fab_longer(time(NULL) - (time_t) job->started, 0));
    printf("\njob %" PRIu64 " (%s), %" PRIu64 " rank%s, running for %s\n", job->id, job->program,
           job->size, job->size == 1 ? "" : "s", age.chars);
    for (enum fab_activity activity = 0; activity < FAB_ACTIVITY_COUNT; activity++) {
        if (diagnosis->groups[activity].count > 0) {
            print_group(diagnosis, activity);
        }
    }
    if (remedy != NULL) {
        printf("\n%s\n", remedy);
    }
}

static void print_rank_as_json(const struct fab_status *status)
{
    printf("{\"rank\": %" PRIu64 ", \"state\": \"%s\", \"host\": ", status->rank,
           fab_activity_names[fab_activity_of(status, FAB_NOTABLE_MILLISECONDS)]);
    print_json_string(status->host);
    if (status->reply == FAB_REPLY_ANSWERED) {
        printf(", \"pid\": %" PRIu64 ", \"outside_ms\": %" PRIu64 ", \"waiting_ms\": %" PRIu64
               ", \"quiet_ms\": %" PRIu64 ", \"messages\": %" PRIu64 ", \"bytes\": %" PRIu64,
               status->pid, status->away_for, status->waiting_for, status->quiet_for,
               status->messages, status->bytes);
    }
    putchar('}');
}

/* One line, so that --watch gives a line for each answer. */
static void print_answer_as_json(const struct fab_diagnosis *diagnosis)
{
    const struct fab_job *job = diagnosis->job;

    printf("{\"version\": \"" FAB_VERSION "\", \"verdict\": \"%s\", \"findings\": [",
           fab_condition_names[diagnosis->findings[0].condition]);
    for (size_t i = 0; i < diagnosis->count; i++) {
        printf("%s{\"kind\": \"%s\", \"summary\": ", i > 0 ? ", " : "",
               fab_condition_names[diagnosis->findings[i].condition]);
        print_json_string(diagnosis->findings[i].text.chars);
        putchar('}');
    }
    printf("], \"job\": %" PRIu64 ", \"program\": ", job->id);
    print_json_string(job->program);
    printf(", \"ranks\": [");
    for (size_t rank = 0; rank < job->size; rank++) {
        fputs(rank > 0 ? ", " : "", stdout);
        print_rank_as_json(&job->ranks[rank]);
    }
    printf("]}\n");
}

static bool has_ended(const struct fab_diagnosis *diagnosis)
{
    const struct fab_group *groups = diagnosis->groups;

    return groups[FAB_RANK_DEAD].count > 0
           && groups[FAB_RANK_DEAD].count + groups[FAB_RANK_UNASKED].count == diagnosis->job->size;
}

static void start_screen(bool is_first)
{
    time_t now = time(NULL);
    char clock[16] = "";

    (void) strftime(clock, sizeof(clock), "%T", localtime(&now));
    printf("%s%s  ", isatty(STDOUT_FILENO) ? "\033[H\033[2J" : is_first ? "" : "\n", clock);
}

int ask_job(const char *choice, unsigned watch, bool json)
{
    fab_time asked_at = fab_now();
    size_t descriptors = raise_descriptor_limit();
    struct local_ranks ranks = find_local_ranks();
    struct local_ranks local = choose_job(&ranks, choice, json);
    const struct fab_card *card = &local.list->card;
    struct fab_contact *contacts = allocated(calloc(card->size, sizeof(*contacts)));
    struct fab_job *job = allocated(fab_job_create(card->size));
    struct fab_diagnosis diagnosis;
    int status = EXIT_SUCCESS;

    job->id = card->job;
    job->started = card->started;
    memcpy(job->program, card->program, sizeof(job->program));
    for (bool is_first = true; is_first || watch > 0; is_first = false) {
        if (!is_first) {
            sleep(watch);
            asked_at = fab_now();
        }
        fetch_roster(&local, contacts);
        fab_survey(&(struct fab_survey){
            .contacts = contacts,
            .statuses = job->ranks,
            .count = job->size,
            .network = card->contact.network,
            .descriptors = descriptors - fab_min(ranks.count + OWN_DESCRIPTORS, descriptors),
            .timeout = FAB_ANSWER_TIMEOUT,
            .time_limit = fab_longer(asked_at + CALLING_TIME - fab_now(), ROSTER_TIMEOUT)});
        fab_diagnose(job, FAB_NOTABLE_MILLISECONDS, &diagnosis);
        if (has_ended(&diagnosis)) {
            fputs(json ? "{\"verdict\": \"ended\"}\n" : "the job has ended\n", stdout);
            break;
        }
        if (watch > 0 && !json) {
            start_screen(is_first);
        }
        (json ? print_answer_as_json : print_answer)(&diagnosis);
        fflush(stdout);
        status = diagnosis.findings[0].condition == FAB_HEALTHY ? EXIT_SUCCESS : EXIT_FOUND_ERRORS;
    }
    free(job);
    free(contacts);
    free_local_ranks(&ranks);
    return status;
}
