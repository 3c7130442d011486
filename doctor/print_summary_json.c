/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Prints the summary for --report --json, with plain numbers where the tables have formatted text.
 * The manual page lists the fields.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "doctor/print_job.h"
#include "doctor/report.h"
#include "doctor/sites.h"
#include "doctor/summary.h"

static void print_number(const char *name, uint64_t value)
{
    printf(", \"%s\": %" PRIu64, name, value);
}

static void print_sites(const struct fab_job *job, bool by_place)
{
    size_t count;
    struct site_sum *sums = sum_sites(job, by_place, &count);

    printf(",\n  \"%s\": [", by_place ? "sites" : "calls");
    for (size_t i = 0; i < count; i++) {
        print_json_field(i > 0 ? ",\n    {" : "\n    {", "call", sums[i].call);
        if (by_place) {
            print_json_field(", ", "place", sums[i].place);
        }
        printf(", \"ms\": %.0f}", sums[i].milliseconds);
    }
    putchar(']');
    free(sums);
}

static void print_link(const struct fab_link_status *link)
{
    printf("{\"peer\": %" PRIu64, link->peer);
    print_number("bytes", link->bytes);
    printf(", \"bytes_per_second\": %.0f", rate_of(link));
    print_number("shortest_round_trip_us", link->round_trip_us);
    print_number("congested_ms", link->congested);
    print_number("segments", link->segments);
    print_number("retransmitted", link->retransmitted);
    putchar('}');
}

static void print_rank(const struct fab_status *rank)
{
    const struct fab_transport_status *fabric = &rank->fabric;

    printf("\n    {\"rank\": %" PRIu64, rank->rank);
    print_json_field(", ", "host", rank->host);
    print_number("elapsed_ms", rank->elapsed);
    print_number("in_mpi_ms", rank->inside);
    print_number("messages", fabric->messages);
    print_number("bytes", fabric->bytes);
    print_number("packets", fabric->packets);
    print_number("resent", fabric->resent);
    print_number("links_lost", fabric->links_lost);
    print_number("segments", fabric->segments);
    print_number("retransmitted", fabric->retransmitted);
    printf(", \"links\": [");
    for (size_t i = 0; i < fabric->link_count; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        print_link(&fabric->links[i]);
    }
    printf("]}");
}

void print_summary_as_json(const struct summary *summary)
{
    const struct fab_job *job = summary->job;

    printf("{\n  \"version\": \"" FAB_VERSION "\"");
    print_number("job", job->id);
    print_json_field(", ", "program", job->program);
    print_json_field(", ", "scheduler_job", job->scheduler_job);
    print_number("started", job->started);
    printf(", \"ended\": %s, \"cut_short\": %s,\n  ", job->ended ? "true" : "false",
           job->cut_short ? "true" : "false");
    if (summary->has_diagnosis) {
        print_findings_as_json(&summary->diagnosis);
        printf(",\n  ");
    }
    printf("\"advice\": [");
    for (size_t i = 0; summary->advice != NULL && i < summary->advice->row_count; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        print_json_string(summary->advice->cells[i][0].chars);
    }
    putchar(']');
    print_sites(job, false);
    print_sites(job, true);
    printf(",\n  \"ranks\": [");
    for (size_t rank = 0; rank < job->size; rank++) {
        fputs(rank > 0 ? "," : "", stdout);
        print_rank(&job->ranks[rank]);
    }
    printf("]\n}\n");
}
