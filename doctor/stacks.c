/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Prints the ranks' stacks as a tree. Sorting the stacks from their outermost frame puts the ranks
 * of each branch next to each other.
 */
#include "doctor/stacks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/support.h"

/* A rank's frames from the outermost, and then its MPI call. */
struct path {
    uint64_t rank;
    size_t length;
    const char *steps[FAB_FRAMES_REPORTED + 1];
};

static bool is_main(const char *place)
{
    return strncmp(place, "main ", strlen("main ")) == 0
           || strncmp(place, "main+", strlen("main+")) == 0;
}

/*
 * Leaves out the C library's frames outside main. A rank that has no stack to show, such as one
 * outside MPI, gets its activity as its only step.
 */
static struct path path_of(const struct fab_status *status, uint64_t notable)
{
    enum fab_activity activity = fab_activity_of(status, notable);
    struct path path = {.rank = status->rank};
    size_t depth = 0;

    if (status->reply != FAB_REPLY_ANSWERED || activity == FAB_RANK_AWAY
        || status->frame_count == 0) {
        path.steps[path.length++] = fab_activity_names[activity];
        return path;
    }
    while (depth < status->frame_count
           && (depth == 0 || !is_main(status->stack[depth - 1].place))) {
        depth++;
    }
    while (depth > 0) {
        const char *place = status->stack[--depth].place;

        path.steps[path.length++] = place[0] != '\0' ? place : "?";
    }
    path.steps[path.length++] = status->last_seen.call;
    return path;
}

static size_t steps_in_common(const struct path *a, const struct path *b)
{
    size_t count = 0;

    while (count < a->length && count < b->length
           && strcmp(a->steps[count], b->steps[count]) == 0) {
        count++;
    }
    return count;
}

static int compare_paths(const void *left, const void *right)
{
    const struct path *a = left;
    const struct path *b = right;
    size_t common = steps_in_common(a, b);

    return common < a->length && common < b->length
               ? strcmp(a->steps[common], b->steps[common])
               : (a->length > b->length) - (a->length < b->length);
}

/* Prints the step at `depth` of `first`, with the ranks of all the paths that share that step. */
static void print_branch(const struct fab_job *job, const struct path *first,
                         const struct path *end, size_t depth)
{
    struct fab_ranks ranks = {.job = job};
    struct fab_text who = {0};

    for (const struct path *path = first; path < end && steps_in_common(first, path) > depth;
         path++) {
        fab_ranks_put(&ranks, path->rank);
    }
    fab_add_ranks(&who, &ranks);
    printf("%*s%s: %s\n", 2 * (int) depth + 2, "", first->steps[depth], who.chars);
}

void print_stacks(const struct fab_census *census)
{
    const struct fab_job *job = census->job;
    struct path *paths = allocated(calloc(job->size, sizeof(*paths)));

    for (size_t rank = 0; rank < job->size; rank++) {
        paths[rank] = path_of(&job->ranks[rank], census->notable);
    }
    qsort(paths, job->size, sizeof(*paths), compare_paths);
    printf("\nstacks, from the outermost call:\n");
    for (const struct path *path = paths; path < paths + job->size; path++) {
        for (size_t depth = path > paths ? steps_in_common(path - 1, path) : 0;
             depth < path->length; depth++) {
            print_branch(job, path, paths + job->size, depth);
        }
    }
    free(paths);
}
