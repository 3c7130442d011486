/* SPDX-License-Identifier: BSD-3-Clause */
/* The budget of optional descriptors, and the check that the plugin's are still open. */
#include "btl_fabric/common/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "btl_fabric/util/basics.h"

enum {
    BUDGET_SHARE = 8, /* the budget is RLIMIT_NOFILE divided by this */
    BUDGET_MAX = 80,
};

static size_t limit(void)
{
    struct rlimit files;

    return getrlimit(RLIMIT_NOFILE, &files) == 0 ? files.rlim_cur : 0;
}

/* The sentinel is a memfd because, unlike an eventfd, a memfd has an inode that identifies it. */
int fab_descriptors_open(struct fab_descriptors *descriptors)
{
    struct stat file;

    descriptors->sentinel = memfd_create("btl-fabric-sentinel", MFD_CLOEXEC);
    if (descriptors->sentinel < 0 || fstat(descriptors->sentinel, &file) != 0) {
        return -errno;
    }
    descriptors->device = file.st_dev;
    descriptors->inode = file.st_ino;
    return 0;
}

void fab_descriptors_close(struct fab_descriptors *descriptors)
{
    if (fab_descriptors_are_intact(descriptors)) {
        close(descriptors->sentinel);
    }
    descriptors->sentinel = -1;
}

bool fab_descriptors_are_intact(const struct fab_descriptors *descriptors)
{
    struct stat file;

    return fstat(descriptors->sentinel, &file) == 0 && file.st_dev == descriptors->device
           && file.st_ino == descriptors->inode;
}

/* The kernel allocates the lowest free number, so all descriptors below `lowest_free` are open. */
bool fab_descriptors_are_scarce(const struct fab_descriptors *descriptors)
{
    int lowest_free = fcntl(descriptors->sentinel, F_DUPFD_CLOEXEC, 0);

    if (lowest_free < 0) {
        return true;
    }
    close(lowest_free);
    return (size_t) lowest_free >= limit() / 2;
}

bool fab_descriptors_can_spare(const struct fab_descriptors *descriptors, unsigned count)
{
    return descriptors->optional + count <= fab_min(limit() / BUDGET_SHARE, BUDGET_MAX)
           && !fab_descriptors_are_scarce(descriptors);
}

bool fab_descriptors_take(struct fab_descriptors *descriptors, unsigned count)
{
    bool spared = fab_descriptors_can_spare(descriptors, count);

    descriptors->optional += spared ? count : 0;
    return spared;
}
