/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the report of the checks as text. */
#include <stdio.h>
#include <string.h>

#include "doctor/report.h"

enum {
    INDENT = 21,
    COLUMNS = 100,
    NARROWEST_CELL = 9
};

enum quantity {
    LATENCY,
    BANDWIDTH
};

/* The cursor must already be at column INDENT. */
static void print_wrapped(const char *text)
{
    while (strlen(text) > COLUMNS - INDENT) {
        const char *space = memrchr(text, ' ', COLUMNS - INDENT + 1);

        if (space == NULL && (space = strchr(text, ' ')) == NULL) {
            break;
        }
        printf("%.*s\n%*s", (int) (space - text), text, INDENT, "");
        text = space + 1;
    }
    puts(text);
}

void print_finding_as_text(const struct report *report, const struct finding *finding)
{
    enum {
        HOSTS_NAMED = 8
    };
    bool names_its_hosts = strcmp(finding->check, "links") == 0;
    struct fab_text text = {0};

    if (report != NULL && !names_its_hosts && finding->host_count > 0
        && finding->host_count < report->host_count) {
        for (size_t i = 0; i < fab_min(finding->host_count, HOSTS_NAMED); i++) {
            fab_text_add_once(&text, report->hosts[finding->hosts[i]]);
        }
        if (finding->host_count > HOSTS_NAMED) {
            fab_text_add(&text, " and %zu more", finding->host_count - HOSTS_NAMED);
        }
        fab_text_add(&text, ": ");
    }
    fab_text_add(&text, "%s", finding->summary);
    printf("%-8s %-12s", severity_name(finding->severity), finding->check);
    print_wrapped(text.chars);
    if (finding->remedy[0] != '\0') {
        printf("%*s", INDENT, "to mend: ");
        print_wrapped(finding->remedy);
    }
}

static void print_cell(const struct link *link, enum quantity quantity, int width)
{
    if (!link->measured.alive) {
        printf(" %*s ", width, "DEAD");
    } else if (quantity == LATENCY) {
        printf(" %*.1f%c", width, link->measured.microseconds, link->slow_latency ? '*' : ' ');
    } else {
        printf(" %*.1f%c", width, link->measured.megabytes_per_second,
               link->slow_bandwidth ? '*' : ' ');
    }
}

static void print_matrix(const struct report *report, enum quantity quantity, const char *title)
{
    int width = NARROWEST_CELL;

    for (size_t i = 0; i < report->host_count; i++) {
        width = (int) fab_max((size_t) width, strlen(report->hosts[i]));
    }
    printf("\n%s, from row to column; * marks a slow link\n%*s", title, width, "");
    for (size_t to = 0; to < report->host_count; to++) {
        printf(" %*s ", width, report->hosts[to]);
    }
    for (size_t from = 0; from < report->host_count; from++) {
        printf("\n%-*s", width, report->hosts[from]);
        for (size_t to = 0; to < report->host_count; to++) {
            if (from == to) {
                printf(" %*s ", width, "-");
            } else {
                print_cell(report_link(report, from, to), quantity, width);
            }
        }
    }
    putchar('\n');
}

void print_text(const struct report *report)
{
    size_t errors = findings_count(&report->findings, SEVERITY_ERROR);
    size_t warnings = findings_count(&report->findings, SEVERITY_WARNING);

    for (size_t i = 0; i < report->findings.count; i++) {
        print_finding_as_text(report, &report->findings.list[i]);
    }
    if (report->host_count > 1) {
        print_matrix(report, LATENCY, "Latency in microseconds");
        print_matrix(report, BANDWIDTH, "Bandwidth in MB/s");
    }
    printf("\n%zu error%s, %zu warning%s\n", errors, errors == 1 ? "" : "s", warnings,
           warnings == 1 ? "" : "s");
}
