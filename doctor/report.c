/* SPDX-License-Identifier: BSD-3-Clause */
/* Picks out the dead links, the slow ones, and hosts that differ. */
#include "doctor/report.h"

#include <stdlib.h>
#include <string.h>

#include "btl_fabric/diagnosis/losses.h"
#include "doctor/support.h"

static const struct fab_loss_limits loss_limits = {.share = 0.005, .least = 10};

/*
 * A link is slow if it is worse than the better quartile by one of these factors. Latency has the
 * larger factor because it varies more with the load on a host.
 */
enum {
    BANDWIDTH_FACTOR = 3,
    LATENCY_FACTOR = 8
};

enum health {
    HEALTHY,
    SLOW,
    DEAD
};

static const struct {
    const char *word;
    enum severity severity;
    const char *remedy;
} verdicts[] = {
    [SLOW] = {"slow", SEVERITY_WARNING,
              "Check the cables, the switch ports and the negotiated speed (ethtool, ibstat), and "
              "that nothing else loads the hosts."},
    [DEAD] = {"dead", SEVERITY_ERROR,
              "Check the cables, routes, MTU and firewalls. btl_fabric_if_include chooses the "
              "interfaces, and btl_fabric_port_range the ports to open."},
};

void report_init(struct report *report, size_t host_count)
{
    *report = (struct report){
        .host_count = host_count,
        .hosts = allocated(calloc(host_count, sizeof(char *))),
        .links = allocated(calloc(host_count * host_count, sizeof(struct link))),
    };
}

void report_free(struct report *report)
{
    for (size_t to = 0; to < report->host_count; to++) {
        for (size_t from = 0; from < report->host_count; from++) {
            free(report_link(report, from, to)->cause);
        }
        free(report->hosts[to]);
    }
    free((void *) report->hosts);
    free(report->links);
    findings_free(&report->findings);
}

static int compare_numbers(const void *left, const void *right)
{
    double a = *(const double *) left;
    double b = *(const double *) right;

    return (a > b) - (a < b);
}

/*
 * Compares each link with the better quartile and not the median, because among three hosts one bad
 * NIC slows most of the links.
 */
static void mark_slow_links(struct report *report)
{
    size_t total = report->host_count * report->host_count;
    double *latencies = allocated(calloc(total, sizeof(double)));
    double *rates = allocated(calloc(total, sizeof(double)));
    size_t count = 0;

    for (size_t i = 0; i < total; i++) {
        if (report->links[i].measured.alive) {
            latencies[count] = report->links[i].measured.microseconds;
            rates[count++] = report->links[i].measured.megabytes_per_second;
        }
    }
    qsort(latencies, count, sizeof(double), compare_numbers);
    qsort(rates, count, sizeof(double), compare_numbers);
    for (struct link *link = report->links; link < report->links + total; link++) {
        if (link->measured.alive) {
            link->slow_latency =
                link->measured.microseconds > LATENCY_FACTOR * latencies[count / 4];
            link->slow_bandwidth = BANDWIDTH_FACTOR * link->measured.megabytes_per_second
                                   < rates[count - 1 - count / 4];
        }
    }
    free(latencies);
    free(rates);
}

/*
 * Losses slow a link down in both directions, so a lossy link is reported as lossy and not as slow.
 * Returns true if no host or path is blamed for losses.
 */
static bool judge_losses(struct report *report)
{
    size_t total = report->host_count * report->host_count;
    struct fab_flow *flows = allocated(calloc(total, sizeof(*flows)));
    struct fab_text text = {0};
    const char *blamed;

    for (size_t i = 0; i < total; i++) {
        size_t from = i / report->host_count;
        size_t to = i % report->host_count;
        struct link *link = report_link(report, from, to);
        struct link *back = report_link(report, to, from);
        double sent = back->measured.alive ? back->measured.segments_sent : 0;
        double lost =
            sent > 0 && back->measured.segments_lost > 0 ? back->measured.segments_lost : 0;

        flows[i] = (struct fab_flow){report->hosts[from], report->hosts[to], sent, lost};
        link->loss_percent = sent > 0 ? 100 * lost / sent : 0;
        link->is_lossy = lost >= loss_limits.least && lost >= loss_limits.share * sent;
        if (link->is_lossy) {
            link->slow_latency = link->slow_bandwidth = false;
            back->slow_latency = back->slow_bandwidth = false;
        }
    }
    blamed = fab_blame_losses(flows, total, loss_limits, &text);
    for (size_t host = 0; host < report->host_count; host++) {
        if (report->hosts[host] == blamed) {
            finding_add_host(
                found_fault(&report->findings, SEVERITY_WARNING, "links",
                            "Look for drops and errors there (ip -s link, ethtool -S), "
                            "and on the switch.",
                            "%s", text.chars),
                host);
        }
    }
    free(flows);
    return blamed == NULL;
}

static enum health pair_health(const struct report *report, size_t a, size_t b)
{
    const struct link *there = report_link(report, a, b);
    const struct link *back = report_link(report, b, a);

    if (!there->measured.alive || !back->measured.alive) {
        return DEAD;
    }
    if (there->slow_latency || there->slow_bandwidth || back->slow_latency
        || back->slow_bandwidth) {
        return SLOW;
    }
    return HEALTHY;
}

/* A host is to blame if it has several links, and all are bad in the same way. */
static enum health host_health(const struct report *report, size_t host)
{
    enum health health;

    if (report->host_count < 3) {
        return HEALTHY;
    }
    health = pair_health(report, host, host == 0 ? 1 : 0);
    for (size_t other = 0; other < report->host_count; other++) {
        if (other != host && pair_health(report, host, other) != health) {
            return HEALTHY;
        }
    }
    return health;
}

/*
 * Says why a link is dead. Prefers the cause from the host with the lower index, which opened the
 * connection and therefore knows more.
 */
static struct fab_text explain(const struct report *report, size_t a, size_t b)
{
    const struct link *call = report_link(report, fab_max(a, b), fab_min(a, b));
    const struct link *answer = report_link(report, fab_min(a, b), fab_max(a, b));
    const char *cause = call->cause != NULL ? call->cause : answer->cause;
    struct fab_text text = {0};

    if (cause != NULL) {
        fab_text_set(&text, ": %s", cause);
    }
    return text;
}

/*
 * Adds one finding for `host` if `blamed[host]` says that all its links are bad. Also adds one for
 * each bad link to a host with a higher index, unless `blamed` accounts for it at either end.
 * Returns true if it added no finding.
 */
static bool judge_links_of(struct report *report, size_t host, const enum health *blamed)
{
    enum health health = blamed[host];
    bool all_healthy = health == HEALTHY;
    struct finding *finding;

    if (health != HEALTHY) {
        finding =
            found_fault(&report->findings, verdicts[health].severity, "links",
                        verdicts[health].remedy, "every link of %s is %s%s", report->hosts[host],
                        verdicts[health].word, explain(report, host, host == 0 ? 1 : 0).chars);
        finding_add_host(finding, host);
    }
    for (size_t other = host + 1; other < report->host_count; other++) {
        health = pair_health(report, host, other);
        if (health == HEALTHY || health == blamed[host] || health == blamed[other]) {
            continue;
        }
        finding = found_fault(&report->findings, verdicts[health].severity, "links",
                              verdicts[health].remedy, "the link between %s and %s is %s%s",
                              report->hosts[host], report->hosts[other], verdicts[health].word,
                              explain(report, host, other).chars);
        finding_add_host(finding, host);
        finding_add_host(finding, other);
        all_healthy = false;
    }
    return all_healthy;
}

static void judge_links(struct report *report)
{
    enum health *blamed = allocated(calloc(report->host_count, sizeof(*blamed)));
    bool all_healthy;

    mark_slow_links(report);
    all_healthy = judge_losses(report);
    for (size_t host = 0; host < report->host_count; host++) {
        blamed[host] = host_health(report, host);
    }
    for (size_t host = 0; host < report->host_count; host++) {
        all_healthy &= judge_links_of(report, host, blamed);
    }
    if (all_healthy) {
        found_ok(&report->findings, "links", "every pair of the %zu hosts works, and none lags",
                 report->host_count);
    }
    free(blamed);
}

static void compare_versions(struct findings *findings)
{
    size_t kinds = 0;

    for (size_t i = 0; i < findings->count; i++) {
        kinds += strcmp(findings->list[i].check, "versions") == 0;
    }
    if (kinds > 1) {
        found_fault(findings, SEVERITY_WARNING, "versions",
                    "Install the same btl/fabric, Open MPI and libfabric on every host.",
                    "the hosts run different versions");
    }
}

void report_judge(struct report *report)
{
    if (report->host_count > 1) {
        compare_versions(&report->findings);
        judge_links(report);
    }
}
