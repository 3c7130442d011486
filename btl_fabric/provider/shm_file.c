/* SPDX-License-Identifier: BSD-3-Clause */
/* Names the shm endpoints' files in /dev/shm, reserves their space, and removes stale ones. */
#include "btl_fabric/provider/shm_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PREFIX FAB_SHM_FOLDER "btl-fabric-"

enum {
    RESERVE_ATTEMPTS = 100
};

void fab_shm_file_path(char *path, size_t size, uint32_t job, uint64_t random)
{
    snprintf(path, size, PREFIX "%d-%08" PRIx32 "-%016" PRIx64, (int) getpid(), job, random);
}

static uint64_t reserved_by_job(uint32_t job)
{
    char pattern[sizeof(PREFIX "*-12345678-*")];
    uint64_t bytes = 0;
    glob_t paths;

    snprintf(pattern, sizeof(pattern), PREFIX "*-%08" PRIx32 "-*", job);
    if (glob(pattern, GLOB_NOSORT, NULL, &paths) != 0) {
        return 0;
    }
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        struct stat file;

        if (stat(paths.gl_pathv[i], &file) == 0) {
            bytes += (uint64_t) file.st_blocks * DEV_BSIZE;
        }
    }
    globfree(&paths);
    return bytes;
}

int fab_shm_file_check_room(uint32_t job, unsigned ranks, size_t size, struct fab_text *error)
{
    uint64_t needed = (uint64_t) ranks * size;
    uint64_t available;
    struct statvfs space;
    struct rlimit limit;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) {
        fab_text_set(error, "cannot make a file of %zu MiB in /dev/shm: ", size / FAB_MIB);
        fab_text_add_cause(error, -EFBIG);
        return -EFBIG;
    }
    /* A tmpfs without a size limit reports no blocks at all. */
    if (statvfs(FAB_SHM_FOLDER, &space) != 0 || space.f_blocks == 0) {
        return 0;
    }
    /*
     * `needed` covers all the job's ranks on this host, and some may have reserved their files
     * already. What they hold is no longer free, so add it back before comparing.
     */
    available = (uint64_t) space.f_bavail * space.f_frsize;
    if (available < needed && available + reserved_by_job(job) < needed) {
        fab_text_set(error, "/dev/shm has %" PRIu64 " MiB free, and shm needs %" PRIu64,
                     available / FAB_MIB, needed / FAB_MIB);
        return -FI_ENOSPC;
    }
    return 0;
}

static int allocate(int descriptor)
{
    struct stat file;
    int status = fstat(descriptor, &file) == 0 ? -EINTR : -errno;

    for (int attempt = 0; attempt < RESERVE_ATTEMPTS && status == -EINTR; attempt++) {
        status = fallocate(descriptor, 0, 0, file.st_size) == 0 ? 0 : -errno;
    }
    /*
     * Do without the reservation if fallocate is unsupported. posix_fallocate would fall back to
     * writing, into memory that the provider is using.
     */
    return status == -EOPNOTSUPP ? 0 : status;
}

int fab_shm_file_reserve(const char *path, FILE **lock, struct fab_text *error)
{
    int status;

    *lock = fopen(path, "r+e");
    status = *lock != NULL && flock(fileno(*lock), LOCK_SH) == 0 ? allocate(fileno(*lock)) : -errno;
    return status == 0 ? 0 : fab_text_failure(error, status, "reserve room in /dev/shm");
}

/*
 * A file is stale if it is fully allocated but not locked. An owner locks its file before
 * allocating it, so the file of a process that is only just starting is left alone.
 */
static bool is_stale(int descriptor)
{
    struct stat file;

    return fstat(descriptor, &file) == 0 && file.st_uid == geteuid() && file.st_size > 0
           && file.st_blocks * DEV_BSIZE >= file.st_size
           && flock(descriptor, LOCK_EX | LOCK_NB) == 0;
}

void fab_shm_file_remove_stale(void)
{
    glob_t paths;

    if (glob(PREFIX "*-*-*", GLOB_NOSORT, NULL, &paths) != 0) {
        return;
    }
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        int descriptor = open(paths.gl_pathv[i], O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

        if (descriptor < 0) {
            continue;
        }
        if (is_stale(descriptor)) {
            (void) unlink(paths.gl_pathv[i]);
        }
        close(descriptor);
    }
    globfree(&paths);
}
