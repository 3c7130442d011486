/* SPDX-License-Identifier: BSD-3-Clause */
/* The results of the checks of hosts and links, and their printing as text or JSON. */
#ifndef DOCTOR_REPORT_H
#define DOCTOR_REPORT_H

#include "doctor/findings.h"
#include "doctor/link_tester.h"

struct link {
    struct measurement measured;
    double loss_percent; /* of the packets in this direction */
    bool is_lossy;
    bool slow_latency;
    bool slow_bandwidth;
    char *cause; /* why it is dead; may be NULL */
};

struct report {
    size_t host_count;
    char **hosts;
    struct link *links;
    struct findings findings;
};

void report_init(struct report *report, size_t host_count);
void report_free(struct report *report);

/* The link on which data flows from host `from` to host `to`. Host `to` measured it. */
static inline struct link *report_link(const struct report *report, size_t from, size_t to)
{
    return &report->links[to * report->host_count + from];
}

/* Compares the hosts and the links with each other, and adds findings for those that stand out. */
void report_judge(struct report *report);

/* If `report` is NULL, the finding's hosts are not named. */
void print_finding_as_text(const struct report *report, const struct finding *finding);
void print_text(const struct report *report);
void print_json(const struct report *report);
void print_json_string(const char *text);
/* Prints `before`, and then a member whose value is a string. */
void print_json_field(const char *before, const char *name, const char *value);

#endif
