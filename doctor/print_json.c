/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints the report of the checks as JSON. The manual page describes its fields. */
#include <stdio.h>

#include "btl_fabric/util/text.h"
#include "doctor/report.h"

/* Paths and parameters can hold any bytes. Those that are not UTF-8 are taken for Latin-1. */
void print_json_string(const char *text)
{
    putchar('"');
    for (const unsigned char *at = (const unsigned char *) text; *at != '\0'; at++) {
        uint32_t code;
        size_t length = fab_utf8_decode((const char *) at, &code);

        if (length > 1) {
            fwrite(at, 1, length, stdout);
            at += length - 1;
        } else if (*at == '"' || *at == '\\') {
            printf("\\%c", *at);
        } else if (*at < ' ' || *at > '~') {
            printf("\\u%04x", *at);
        } else {
            putchar(*at);
        }
    }
    putchar('"');
}

void print_json_field(const char *before, const char *name, const char *value)
{
    printf("%s\"%s\": ", before, name);
    print_json_string(value);
}

static void print_finding(const struct report *report, const struct finding *finding)
{
    print_json_field("\n    {", "severity", severity_name(finding->severity));
    print_json_field(", ", "check", finding->check);
    printf(", \"hosts\": [");
    for (size_t i = 0; i < finding->host_count; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        print_json_string(report->hosts[finding->hosts[i]]);
    }
    print_json_field("], ", "summary", finding->summary);
    if (finding->remedy[0] != '\0') {
        print_json_field(", ", "remedy", finding->remedy);
    }
    putchar('}');
}

static void print_link(const struct report *report, size_t from, size_t to)
{
    const struct link *link = report_link(report, from, to);

    print_json_field("\n    {", "from", report->hosts[from]);
    print_json_field(", ", "to", report->hosts[to]);
    if (link->measured.alive) {
        print_json_field(", ", "state",
                         link->is_lossy                               ? "lossy"
                         : link->slow_latency || link->slow_bandwidth ? "slow"
                                                                      : "ok");
        printf(", \"loss_percent\": %.2f", link->loss_percent);
        printf(", \"latency_us\": %.2f, \"bandwidth_mb_s\": %.2f", link->measured.microseconds,
               link->measured.megabytes_per_second);
    } else {
        print_json_field(", ", "state", "dead");
        print_json_field(", ", "cause", link->cause);
    }
    putchar('}');
}

void print_json(const struct report *report)
{
    const char *separator = "";

    print_json_field("{\n  ", "version", FAB_VERSION);
    printf(",\n  \"errors\": %zu,\n  \"warnings\": %zu,\n  \"hosts\": [",
           findings_count(&report->findings, SEVERITY_ERROR),
           findings_count(&report->findings, SEVERITY_WARNING));
    for (size_t i = 0; i < report->host_count; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        print_json_string(report->hosts[i]);
    }
    printf("],\n  \"findings\": [");
    for (size_t i = 0; i < report->findings.count; i++) {
        fputs(i > 0 ? "," : "", stdout);
        print_finding(report, &report->findings.list[i]);
    }
    printf("\n  ],\n  \"links\": [");
    for (size_t from = 0; from < report->host_count; from++) {
        for (size_t to = 0; to < report->host_count; to++) {
            if (from != to) {
                fputs(separator, stdout);
                print_link(report, from, to);
                separator = ",";
            }
        }
    }
    printf("\n  ]\n}\n");
}
