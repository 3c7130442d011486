/* SPDX-License-Identifier: BSD-3-Clause */
/* Counts a process's resources through /proc and the allocator. */
#include "test/mpi/support/resources.h"

#include <glob.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "test/mpi/support/check.h"

#define PLUGIN_PREFIX "btl-fabric-"

static long count_files(const char *pattern, bool (*counts)(const char *path))
{
    glob_t found = {0};
    int status = glob(pattern, GLOB_NOSORT, NULL, &found);
    long count = 0;

    CHECK(status == 0 || status == GLOB_NOMATCH, "cannot list %s", pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        count += !counts || counts(found.gl_pathv[i]);
    }
    globfree(&found);
    return count;
}

static bool holds_plugin_name(const char *path)
{
    char start[sizeof(PLUGIN_PREFIX)] = "";
    FILE *file = fopen(path, "r");

    if (!file) {
        return false; /* The thread has just ended. */
    }
    bool matches = fgets(start, sizeof(start), file) && strcmp(start, PLUGIN_PREFIX) == 0;

    (void) fclose(file);
    return matches;
}

long thread_count(void)
{
    return count_files("/proc/self/task/*", NULL);
}

long descriptor_count(void)
{
    return count_files("/proc/self/fd/*", NULL);
}

static long count_maps_with(int wanted)
{
    FILE *file = fopen("/proc/self/maps", "r");
    long lines = 0;
    bool has_wanted = false;

    CHECK(file, "cannot read the memory maps");
    for (int letter; (letter = getc(file)) != EOF;) {
        has_wanted |= letter == wanted;
        if (letter == '\n') {
            lines += has_wanted;
            has_wanted = false;
        }
    }
    (void) fclose(file);
    return lines;
}

long map_count(void)
{
    return count_maps_with('\n');
}

long file_map_count(void)
{
    return count_maps_with('/');
}

long heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();

    return (long) (heap.uordblks + heap.hblkhd);
}

long plugin_thread_count(void)
{
    return count_files("/proc/self/task/*/comm", holds_plugin_name);
}

long plugin_shm_file_count(void)
{
    return count_files("/dev/shm/" PLUGIN_PREFIX "*", NULL);
}

void measure(const char *name, long value)
{
    tell_runner("measured %s %ld", name, value);
}
