/* SPDX-License-Identifier: BSD-3-Clause */
/* The memory is a file with no name, so nothing is left behind. Neighbours find it in /proc. */
#include "btl_fabric/engine/win_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "btl_fabric/util/text.h"

/* Private memory for -1. */
static void *map(int descriptor, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        descriptor >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, descriptor, 0);

    return memory != MAP_FAILED ? memory : NULL;
}

void fab_win_close_file(struct fab_win_use *use)
{
    if (use->descriptor >= 0) {
        close(use->descriptor);
        use->descriptor = -1;
    }
}

static void *allocate_file(struct fab_win_use *use, size_t size, struct fab_win_card *card)
{
    struct rlimit limit;
    struct stat file;
    void *memory;

    /* Past this limit, the kernel would send a signal. */
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > limit.rlim_cur) {
        return NULL;
    }
    use->descriptor = memfd_create("osc-fabric", MFD_CLOEXEC);
    if (use->descriptor < 0 || ftruncate(use->descriptor, (off_t) size) != 0
        || fstat(use->descriptor, &file) != 0 || (memory = map(use->descriptor, size)) == NULL) {
        fab_win_close_file(use);
        return NULL;
    }
    card->file_device = file.st_dev;
    card->file_inode = file.st_ino;
    card->process = getpid();
    card->descriptor = use->descriptor;
    return memory;
}

void *fab_win_allocate(struct fab_win_use *use, const struct fab_win_plan *plan, bool shared,
                       struct fab_win_card *card)
{
    size_t slack = plan->alignment > (size_t) getpagesize() ? plan->alignment : 0;
    void *in_file;

    /* Private memory comes first in any case, as the kernel refuses only that when it is short. */
    use->allocation_size = plan->size + slack;
    use->allocation = map(-1, use->allocation_size);
    if (use->allocation == NULL) {
        return NULL;
    }
    if (slack > 0) {
        return (uint8_t *) use->allocation + -(uintptr_t) use->allocation % slack;
    }
    if (shared && (in_file = allocate_file(use, plan->size, card)) != NULL) {
        munmap(use->allocation, use->allocation_size);
        use->allocation = in_file;
    }
    return use->allocation;
}

uint8_t *fab_win_map(const struct fab_win_card *card)
{
    struct fab_text path;
    struct stat file;
    void *memory;
    int descriptor;

    /* In another container, the number may be another process's. */
    fab_text_set(&path, "/proc/%d/fd/%d", card->process, card->descriptor);
    if (card->file_inode == 0 || stat(path.chars, &file) != 0 || file.st_dev != card->file_device
        || file.st_ino != card->file_inode || (uint64_t) file.st_size != card->size) {
        return NULL;
    }
    descriptor = open(path.chars, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) {
        return NULL;
    }
    memory = map(descriptor, card->size);
    close(descriptor);
    return memory;
}

void fab_win_unmap_all(struct fab_win *win)
{
    FAB_LIST_EACH (entry, &win->known) {
        struct fab_partner *partner = fab_partner_at(entry);

        if (partner->use.mapping != NULL && !fab_partner_is_self(partner)) {
            munmap(partner->use.mapping, win->cards[partner->rank].size);
        }
        partner->use.mapping = NULL;
    }
    if (win->use.allocation != NULL) {
        munmap(win->use.allocation, win->use.allocation_size);
        win->use.allocation = NULL;
    }
    fab_win_close_file(&win->use);
}
