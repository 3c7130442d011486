/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Creates, grows and maps the file that a process shares with its neighbours. The file never
 * shrinks: a part that is released becomes a hole, which takes no memory.
 */
#include "btl_fabric/win/segment.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "btl_fabric/util/text.h"

static bool is_named(const struct stat *file, const struct fab_segment_name *name)
{
    return name->secret != 0 && file->st_dev == name->device && file->st_ino == name->inode;
}

/* The program may have closed our descriptor, and opened a file of its own under that number. */
static bool is_still_open(const struct fab_segment *segment)
{
    struct stat file;

    return fstat(segment->name.descriptor, &file) == 0 && is_named(&file, &segment->name);
}

static void *map(int descriptor, uint64_t offset, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t) offset);

    return memory != MAP_FAILED ? memory : NULL;
}

bool fab_segment_open(struct fab_segment *segment, uint64_t secret)
{
    int descriptor = memfd_create("osc-fabric", MFD_CLOEXEC);
    struct stat file;

    if (descriptor < 0) {
        return false;
    }
    if (fstat(descriptor, &file) != 0) {
        close(descriptor);
        return false;
    }
    *segment = (struct fab_segment){.name = {.secret = secret,
                                             .device = file.st_dev,
                                             .inode = file.st_ino,
                                             .process = getpid(),
                                             .descriptor = descriptor}};
    return true;
}

void fab_segment_close(struct fab_segment *segment)
{
    if (is_still_open(segment)) {
        close(segment->name.descriptor);
    }
    *segment = (struct fab_segment){0};
}

void *fab_segment_grow(struct fab_segment *segment, size_t size, uint64_t *offset)
{
    const uint64_t page = (uint64_t) getpagesize();
    uint64_t end = segment->size + (size + page - 1) / page * page;
    struct rlimit limit;
    void *memory;

    /* Check RLIMIT_FSIZE first, because growing a file beyond it raises SIGXFSZ. */
    if (!is_still_open(segment) || getrlimit(RLIMIT_FSIZE, &limit) != 0 || end > limit.rlim_cur
        || ftruncate(segment->name.descriptor, (off_t) end) != 0
        || (memory = map(segment->name.descriptor, segment->size, size)) == NULL) {
        return NULL;
    }
    *offset = segment->size;
    segment->size = end;
    return memory;
}

void fab_segment_release(void *memory, size_t size)
{
    (void) madvise(memory, size, MADV_REMOVE);
    munmap(memory, size);
}

void *fab_segment_map(const struct fab_segment_name *name, uint64_t offset, size_t size)
{
    struct fab_text path;
    struct stat file;
    void *memory;
    int descriptor;

    /*
     * Check the file's device and inode, because `name->process` may be the ID of a different
     * process here if the segment's owner is in another container.
     */
    fab_text_set(&path, "/proc/%d/fd/%d", name->process, name->descriptor);
    if (stat(path.chars, &file) != 0 || !is_named(&file, name)
        || offset + size > (uint64_t) file.st_size) {
        return NULL;
    }
    descriptor = open(path.chars, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) {
        return NULL;
    }
    memory = map(descriptor, offset, size);
    close(descriptor);
    return memory;
}
