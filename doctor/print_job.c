/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the result of --job: the verdict, what the ranks wait for, and where they are. */
#include "doctor/print_job.h"

#include <inttypes.h>
#include <stdio.h>

#include "btl_fabric/diagnosis/waits.h"
#include "doctor/report.h"
#include "doctor/stacks.h"

enum {
    /* These limits make the output fit on one screen. */
    WAITS_PRINTED = 6,
    GROUPS_PRINTED = 8
};

static const char *const remedies[FAB_CONDITION_COUNT] = {
    [FAB_DEAD_RANK] = "Look in the job's output and that host's kernel log for why it ended.",
    [FAB_UNREACHABLE_HOST] =
        "Check that the host is up, and that no firewall blocks the job's ports.",
    [FAB_STOPPED_RANK] = "The job goes on once the debugger lets go, or after kill -CONT.",
    [FAB_CUT_LINK] = "Check the network between those hosts, and that they agree on the MTU.",
    [FAB_LOSSY_LINK] = "Look for drops and errors at both ends (ip -s link) and on the switches.",
    [FAB_CONGESTED_LINK] = "The job wants more than that path gives, or shares it with others.",
    [FAB_STUCK_RANK] =
        "Run gdb -p PID -batch -ex 'thread apply all bt' on its host, for a bug report.",
    [FAB_DEADLOCK] = "The job cannot go on. --stacks shows how the ranks got there.",
    [FAB_UNCLEAR] = "If that lasts longer than the program should wait, it is a deadlock.",
    [FAB_COMPUTING_RANK] =
        "If that is too long, gdb -p PID -batch -ex bt on its host shows where it is.",
    [FAB_INCOMPLETE] =
        "Ask again, or on another host, and check that the port range has room to spare.",
};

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

static void print_group(const struct fab_census *census, const struct fab_group *group)
{
    struct fab_ranks ranks = fab_ranks_of(census, group);
    uint64_t pid = census->job->ranks[group->first_rank].pid;
    bool has_site = group->site != NULL && group->site->call[0] != '\0';
    struct fab_text what = {0};
    struct fab_text who = {0};

    if (group->activity == FAB_RANK_WAITING && has_site) {
        fab_text_add(&what, "waiting in ");
        fab_add_call_site(&what, group->site);
    } else {
        fab_text_add(&what, "%s", fab_activity_names[group->activity]);
    }
    add_span(&what, group);
    if (group->activity != FAB_RANK_WAITING && has_site) {
        fab_text_add(&what, ", last seen in ");
        fab_add_call_site(&what, group->site);
    }
    fab_add_ranks(&who, &ranks);
    fab_text_add(&who, " on ");
    fab_add_hosts(&who, &ranks);
    if (pid != 0 && group->count == 1) {
        fab_text_add(&who, " (pid %" PRIu64 ")", pid);
    } else if (pid != 0) {
        fab_text_add(&who, " (rank %zu is pid %" PRIu64 ")", group->first_rank, pid);
    }
    printf("%6zu  %s: %s\n", group->count, what.chars, who.chars);
}

static void print_groups(const struct fab_census *census)
{
    size_t left = census->job->size;

    for (size_t i = 0; i < census->group_count; i++) {
        if (i + 1 < GROUPS_PRINTED || i + 1 == census->group_count) {
            print_group(census, &census->by_site[i]);
            left -= census->by_site[i].count;
        }
    }
    if (left > 0) {
        printf("%6zu  elsewhere; --json lists every rank\n", left);
    }
}

/* Describes no waits for a healthy job, in which some ranks are always waiting for something. */
static size_t describe_waits(const struct fab_diagnosis *diagnosis, struct fab_text *lines)
{
    return diagnosis->findings[0].condition == FAB_HEALTHY
               ? 0
               : fab_describe_waits(&diagnosis->census, lines, WAITS_PRINTED);
}

void print_job(const struct fab_diagnosis *diagnosis, bool with_stacks)
{
    const struct fab_job *job = diagnosis->census.job;
    const char *remedy = remedies[diagnosis->findings[0].condition];
    struct fab_text waits[WAITS_PRINTED];
    size_t wait_count = describe_waits(diagnosis, waits);
    struct fab_text age = {0};

    for (size_t i = 0; i < diagnosis->count; i++) {
        printf("%s%s\n", i > 0 ? "also: " : "", diagnosis->findings[i].text.chars);
    }
    for (size_t i = 0; i < wait_count; i++) {
        printf("  %s\n", waits[i].chars);
    }
    fab_add_duration(&age, 1000 * (uint64_t) fab_longer(time(NULL) - (time_t) job->started, 0));
    printf("\njob %" PRIu64 " (%s%s%s), %" PRIu64 " rank%s, running for %s\n", job->id,
           job->program, job->scheduler_job[0] != '\0' ? ", the scheduler's job " : "",
           job->scheduler_job, job->size, job->size == 1 ? "" : "s", age.chars);
    print_groups(&diagnosis->census);
    if (with_stacks) {
        print_stacks(&diagnosis->census);
    } else if (remedy != NULL) {
        printf("\n%s\n", remedy);
    }
}

/* JSON */

static void print_peer_or_tag(const char *name, uint64_t value, const char *other)
{
    if (value < FAB_ANY) {
        printf("\"%s\": %" PRIu64, name, value);
    } else {
        printf("\"%s\": \"%s\"", name, value == FAB_ANY ? "any" : other);
    }
}

static void print_envelopes(const char *name, const struct fab_queues *queues, bool arrived)
{
    const char *separator = "";

    printf(", \"%s\": [", name);
    for (const struct fab_envelope *envelope = queues->envelopes;
         envelope < queues->envelopes + queues->count; envelope++) {
        if ((envelope->has_arrived != 0) == arrived) {
            printf("%s{", separator);
            print_peer_or_tag("source", envelope->peer, "another job");
            printf(", ");
            print_peer_or_tag("tag", envelope->tag, "collective");
            printf(", \"communicator\": %" PRIu64 "}", envelope->communicator);
            separator = ", ";
        }
    }
    putchar(']');
}

static void print_rank_as_json(const struct fab_status *status)
{
    printf("{\"rank\": %" PRIu64 ", \"state\": \"%s\"", status->rank,
           fab_activity_names[fab_activity_of(status, FAB_NOTABLE_MILLISECONDS)]);
    print_json_field(", ", "host", status->host);
    if (status->reply == FAB_REPLY_ANSWERED) {
        printf(", \"pid\": %" PRIu64 ", \"outside_ms\": %" PRIu64 ", \"waiting_ms\": %" PRIu64
               ", \"quiet_ms\": %" PRIu64 ", \"messages\": %" PRIu64 ", \"bytes\": %" PRIu64,
               status->pid, status->away_for, status->waiting_for, status->quiet_for,
               status->fabric.messages, status->fabric.bytes);
        print_json_field(", ", "call", status->last_seen.call);
        print_json_field(", ", "place", status->last_seen.caller.place);
        print_envelopes("unmatched_receives", &status->queues, false);
        print_envelopes("unmatched_messages", &status->queues, true);
    }
    for (size_t i = 0; i < status->frame_count; i++) {
        fputs(i > 0 ? ", " : ", \"stack\": [", stdout);
        print_json_string(status->stack[i].place);
    }
    fputs(status->frame_count > 0 ? "]}" : "}", stdout);
}

void print_findings_as_json(const struct fab_diagnosis *diagnosis)
{
    struct fab_text waits[WAITS_PRINTED];
    size_t wait_count = describe_waits(diagnosis, waits);

    printf("\"verdict\": \"%s\", \"findings\": [",
           fab_condition_names[diagnosis->findings[0].condition]);
    for (size_t i = 0; i < diagnosis->count; i++) {
        print_json_field(i > 0 ? ", {" : "{", "kind",
                         fab_condition_names[diagnosis->findings[i].condition]);
        print_json_field(", ", "summary", diagnosis->findings[i].text.chars);
        putchar('}');
    }
    printf("], \"waits\": [");
    for (size_t i = 0; i < wait_count; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        print_json_string(waits[i].chars);
    }
    putchar(']');
}

void print_job_as_json(const struct fab_diagnosis *diagnosis)
{
    const struct fab_job *job = diagnosis->census.job;

    printf("{\"version\": \"" FAB_VERSION "\", ");
    print_findings_as_json(diagnosis);
    printf(", \"job\": %" PRIu64, job->id);
    print_json_field(", ", "program", job->program);
    print_json_field(", ", "scheduler_job", job->scheduler_job);
    printf(", \"ranks\": [");
    for (size_t rank = 0; rank < job->size; rank++) {
        fputs(rank > 0 ? ", " : "", stdout);
        print_rank_as_json(&job->ranks[rank]);
    }
    printf("]}\n");
}
