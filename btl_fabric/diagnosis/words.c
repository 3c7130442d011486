/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts times, sizes and sets of ranks into words, each short enough for one line. */
#include "btl_fabric/diagnosis/words.h"

#include <inttypes.h>
#include <string.h>

#include "btl_fabric/util/list.h"

enum {
    RANGES_LISTED = 5,
    HOSTS_LISTED = 3
};

void fab_add_duration(struct fab_text *text, uint64_t milliseconds)
{
    uint64_t seconds = milliseconds / 1000;

    if (seconds < 600) {
        fab_text_add(text, "%" PRIu64 " s", seconds);
    } else if (seconds < 3600) {
        fab_text_add(text, "%" PRIu64 " min", seconds / 60);
    } else {
        fab_text_add(text, "%" PRIu64 " h %" PRIu64 " min", seconds / 3600, seconds / 60 % 60);
    }
}

void fab_add_bytes(struct fab_text *text, double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;

    for (; bytes >= 999.5 && unit + 1 < FAB_COUNT(units); unit++) {
        bytes /= 1000;
    }
    fab_text_add(text, "%.*f %s", unit > 0 && bytes < 9.95, bytes, units[unit]);
}

void fab_add_rank(struct fab_text *text, const struct fab_job *job, uint64_t rank)
{
    fab_text_add(text, "rank %" PRIu64, rank);
    if (rank < job->size && job->ranks[rank].host[0] != '\0') {
        fab_text_add(text, " on %s", job->ranks[rank].host);
    }
}

void fab_add_ranks(struct fab_text *text, const struct fab_ranks *ranks)
{
    size_t left = ranks->count;
    size_t first = 0;

    fab_text_add(text, left == 1 ? "rank " : "ranks ");
    for (size_t listed = 0; left > 0 && listed < RANGES_LISTED; listed++) {
        size_t length = 1;

        while (!fab_ranks_have(ranks, first)) {
            first++;
        }
        while (fab_ranks_have(ranks, first + length)) {
            length++;
        }
        length = length == 2 ? 1 : length;
        left -= length;
        fab_text_add(text, "%s%zu", listed == 0 ? "" : left > 0 ? ", " : " and ", first);
        if (length > 1) {
            fab_text_add(text, "-%zu", first + length - 1);
        }
        first += length;
    }
    if (left > 0) {
        fab_text_add(text, " and %zu more", left);
    }
}

void fab_add_hosts(struct fab_text *text, const struct fab_ranks *ranks)
{
    const char *hosts[HOSTS_LISTED + 1];
    size_t count = 0;

    for (size_t rank = 0; rank < ranks->job->size && count < FAB_COUNT(hosts); rank++) {
        const char *host = ranks->job->ranks[rank].host;
        bool is_new = fab_ranks_have(ranks, rank) && host[0] != '\0';

        for (size_t i = 0; i < count; i++) {
            is_new &= strcmp(hosts[i], host) != 0;
        }
        if (is_new) {
            hosts[count++] = host;
        }
    }
    fab_text_add(text, "%s", count == 0 ? "an unknown host" : "");
    for (size_t i = 0; i < count; i++) {
        fab_text_add(text, "%s%s",
                     i == 0          ? ""
                     : i + 1 < count ? ", "
                                     : " and ",
                     i < HOSTS_LISTED ? hosts[i] : "other hosts");
    }
}

void fab_add_call_site(struct fab_text *text, const struct fab_call_site *site)
{
    fab_text_add(text, "%s", site->call[0] != '\0' ? site->call : "MPI");
    if (site->caller.place[0] != '\0') {
        fab_text_add(text, " (%s)", site->caller.place);
    }
}
