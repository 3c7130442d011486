/* SPDX-License-Identifier: BSD-3-Clause */
/* Sorts all ranks' sites by name, and merges those that are equal. */
#include "doctor/sites.h"

#include <stdlib.h>
#include <string.h>

#include "doctor/support.h"

static int by_name(const void *left, const void *right)
{
    const struct site_sum *a = left;
    const struct site_sum *b = right;
    int order = strcmp(a->call, b->call);

    return order != 0 ? order : strcmp(a->place, b->place);
}

static int longest_first(const void *left, const void *right)
{
    double a = ((const struct site_sum *) left)->milliseconds;
    double b = ((const struct site_sum *) right)->milliseconds;

    return a != b ? (a < b) - (a > b) : by_name(left, right);
}

struct site_sum *sum_sites(const struct fab_job *job, bool by_place, size_t *count)
{
    struct site_sum *sums = allocated(calloc(job->size * FAB_SITES_REPORTED, sizeof(*sums)));
    size_t total = 0;

    for (const struct fab_status *rank = job->ranks; rank < job->ranks + job->size; rank++) {
        for (const struct fab_call_site *site = rank->sites; site < rank->sites + rank->site_count;
             site++) {
            sums[total++] = (struct site_sum){site->call, by_place ? site->caller.place : "",
                                              (double) site->time};
        }
    }
    qsort(sums, total, sizeof(*sums), by_name);
    *count = 0;
    for (size_t i = 0; i < total; i++) {
        if (*count > 0 && by_name(&sums[*count - 1], &sums[i]) == 0) {
            sums[*count - 1].milliseconds += sums[i].milliseconds;
        } else {
            sums[(*count)++] = sums[i];
        }
    }
    qsort(sums, *count, sizeof(*sums), longest_first);
    return sums;
}
