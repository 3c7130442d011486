/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Keeps the profile as a plain list. A linear search is fast enough, because there is only one for
 * each sample, and fab_profile_describe sorts the sites with the most time to the front.
 */
#include "btl_fabric/diagnosis/profile.h"

#include <stdlib.h>

#include "btl_fabric/diagnosis/symbols.h"

enum {
    ENTRIES_FOR_SUMS = 64, /* reserved for sums by MPI function, once the rest is full */
    SITES_REPORTED_SINGLY = 12
};

void fab_profile_add(struct fab_profile *profile, struct fab_timed_site site)
{
    struct fab_timed_site *sum = NULL;

    for (struct fab_timed_site *known = profile->sites; known < profile->sites + profile->count;
         known++) {
        if (known->call == site.call && known->caller == site.caller) {
            known->time += site.time;
            return;
        }
        sum = known->call == site.call && known->caller == 0 ? known : sum;
    }
    if (profile->count >= FAB_PROFILE_SITES - ENTRIES_FOR_SUMS) {
        site.caller = 0;
    }
    if (site.caller == 0 && sum != NULL) {
        sum->time += site.time;
    } else if (profile->count < FAB_PROFILE_SITES) {
        profile->sites[profile->count++] = site;
    }
}

static int longest_first(const void *left, const void *right)
{
    fab_time a = ((const struct fab_timed_site *) left)->time;
    fab_time b = ((const struct fab_timed_site *) right)->time;

    return (a < b) - (a > b);
}

void fab_profile_describe(struct fab_profile *profile, struct fab_status *status)
{
    struct fab_profile told = {0};

    qsort(profile->sites, profile->count, sizeof(profile->sites[0]), longest_first);
    for (size_t i = 0; i < profile->count; i++) {
        struct fab_timed_site site = profile->sites[i];

        site.caller = i < SITES_REPORTED_SINGLY ? site.caller : 0;
        fab_profile_add(&told, site);
    }
    qsort(told.sites, told.count, sizeof(told.sites[0]), longest_first);
    status->site_count = fab_min(told.count, FAB_SITES_REPORTED);
    for (size_t i = 0; i < status->site_count; i++) {
        status->sites[i] = fab_name_call_site(told.sites[i].call, told.sites[i].caller, status);
        status->sites[i].time = fab_milliseconds(told.sites[i].time);
    }
}
