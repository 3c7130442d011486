/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds rank info files in /proc, which shows a process's descriptors only to its owner. */
#include "doctor/local_ranks.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "btl_fabric/provider/identity.h"
#include "btl_fabric/util/text.h"
#include "doctor/support.h"

static bool is_rank_info(const char *path)
{
    static const char wanted[] = "/memfd:" FAB_RANK_INFO_NAME " (deleted)";
    char target[sizeof(wanted)] = "";

    return readlink(path, target, sizeof(target)) == sizeof(wanted) - 1
           && strcmp(target, wanted) == 0;
}

/* Filters out duplicates: a process that a rank has forked holds the same rank info file. */
static bool is_new(const struct local_ranks *ranks, const struct fab_rank_info *rank_info)
{
    for (size_t i = 0; i < ranks->count; i++) {
        if (ranks->list[i].rank_info.contact.local_name == rank_info->contact.local_name) {
            return false;
        }
    }
    return true;
}

static void add_rank(struct local_ranks *ranks, const char *path, uint64_t network)
{
    struct local_rank rank = {.file = open(path, O_RDONLY | O_CLOEXEC),
                              .pid = strtol(path + strlen("/proc/"), NULL, 10)};
    struct fab_rank_info *rank_info = &rank.rank_info;
    ssize_t length;

    if (rank.file < 0) {
        return;
    }
    length = pread(rank.file, rank_info, sizeof(*rank_info), 0);
    ranks->other_release |= length > 0 && rank_info->version != FAB_CONTACT_VERSION;
    if (length != sizeof(*rank_info) || rank_info->version != FAB_CONTACT_VERSION
        || rank_info->contact.network != network || rank_info->rank >= rank_info->size
        || rank_info->size > FAB_JOB_SIZE_MAX || !is_new(ranks, rank_info)) {
        close(rank.file);
        return;
    }
    FAB_COPY_NAME(rank_info->program, rank_info->program);
    FAB_COPY_NAME(rank_info->scheduler_job, rank_info->scheduler_job);
    ranks->list = allocated(reallocarray(ranks->list, ranks->count + 1, sizeof(rank)));
    ranks->list[ranks->count++] = rank;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct fab_rank_info *a = &((const struct local_rank *) left)->rank_info;
    const struct fab_rank_info *b = &((const struct local_rank *) right)->rank_info;

    if (a->job != b->job) {
        return a->job < b->job ? -1 : 1;
    }
    return (a->rank > b->rank) - (a->rank < b->rank);
}

struct local_ranks find_local_ranks(void)
{
    uint64_t network = fab_network_identity();
    struct local_ranks ranks = {0};
    glob_t found = {0};

    (void) glob("/proc/[0-9]*/fd/*", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (is_rank_info(found.gl_pathv[i])) {
            add_rank(&ranks, found.gl_pathv[i], network);
        }
    }
    globfree(&found);
    if (ranks.count > 0) {
        qsort(ranks.list, ranks.count, sizeof(*ranks.list), compare_ranks);
    }
    return ranks;
}

void free_local_ranks(struct local_ranks *ranks)
{
    for (size_t i = 0; i < ranks->count; i++) {
        close(ranks->list[i].file);
    }
    free(ranks->list);
}

struct local_ranks ranks_of_job(const struct local_ranks *ranks, size_t first)
{
    struct local_ranks job = {.list = &ranks->list[first]};

    while (first + job.count < ranks->count
           && job.list[job.count].rank_info.job == job.list->rank_info.job
           && job.list[job.count].rank_info.size == job.list->rank_info.size) {
        job.count++;
    }
    return job;
}

bool read_rosters(const struct local_ranks *job, struct fab_contact *contacts)
{
    size_t size = job->list->rank_info.size;
    bool whole = job->count == size;

    for (const struct local_rank *rank = job->list; rank < job->list + job->count; rank++) {
        if (!whole) {
            whole =
                pread(rank->file, contacts, size * sizeof(*contacts), (off_t) fab_roster_offset(0))
                == (ssize_t) (size * sizeof(*contacts));
        }
    }
    for (const struct local_rank *rank = job->list; rank < job->list + job->count; rank++) {
        contacts[rank->rank_info.rank] = rank->rank_info.contact;
    }
    return whole;
}
