/* SPDX-License-Identifier: BSD-3-Clause */
/* Watches registered memory through the kernel's own record of locked mappings. */

/*
 * A pin locks its pages. The lock belongs to the mapping, so it vanishes when the memory is
 * unmapped or mapped over, by whatever route, and msync(MS_INVALIDATE) shows whether it is still
 * there. This needs no hook on munmap, which would compete with the hooks under test. Memory that
 * cannot be locked, as under a low RLIMIT_MEMLOCK, goes unwatched.
 */

#include "test/rig/strict/pin.h"

#include "test/rig/strict/profile.h"

#include <errno.h>
#include <pthread.h>
#include <rdma/fi_errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, pin) pins;
static uint64_t pinned_bytes;

static size_t page_size(void)
{
    return (size_t) sysconf(_SC_PAGESIZE);
}

static char *page_of(const void *memory)
{
    return (char *) memory - (uintptr_t) memory % page_size();
}

static bool is_locked(char *page)
{
    return msync(page, page_size(), MS_INVALIDATE) != 0 && errno == EBUSY;
}

bool pin_is_mapped(const void *memory, size_t length)
{
    char *start = page_of(memory);

    return length == 0 || msync(start, (size_t) ((char *) memory - start) + length, MS_ASYNC) == 0;
}

/*
 * Locking the new pin's pages would hide that they were replaced under an older pin, so record that
 * loss first.
 */
static void note_loss(struct pin *old, const struct pin *new)
{
    char *start = old->start > new->start ? old->start : new->start;
    char *end = old->end < new->end ? old->end : new->end;
    char *page = start;

    while (page < end && !is_locked(page)) {
        page += page_size();
    }
    if (page > start) {
        old->lost_start = start;
        old->lost_end = page;
    }
}

static void watch(struct pin *pin)
{
    struct pin *old = NULL;

    LIST_FOREACH(old, &pins, link)
    {
        note_loss(old, pin);
    }
    pin->watched = mlock2(pin->start, (size_t) (pin->end - pin->start), MLOCK_ONFAULT) == 0;
    if (pin->watched) {
        LIST_INSERT_HEAD(&pins, pin, link);
    }
}

/* Locks do not nest, so unlock only the gaps between the other pins. */
static void unwatch(struct pin *pin)
{
    LIST_REMOVE(pin, link);
    for (char *at = pin->start; at < pin->end;) {
        char *covered_to = at;
        char *gap_end = pin->end;
        const struct pin *other = NULL;

        LIST_FOREACH(other, &pins, link)
        {
            if (other->start <= at && other->end > covered_to) {
                covered_to = other->end;
            } else if (other->start > at && other->start < gap_end) {
                gap_end = other->start;
            }
        }
        if (covered_to == at) {
            syscall(SYS_munlock, at, gap_end - at); /* sanitizers make munlock() do nothing */
            covered_to = gap_end;
        }
        at = covered_to;
    }
}

int pin_acquire(struct pin *pin, const void *memory, size_t length)
{
    int status = -FI_ENOMEM;

    pthread_mutex_lock(&lock);
    if (length <= strict_memlock_limit() - pinned_bytes) {
        *pin = (struct pin){.length = length};
        pinned_bytes += length;
        if (length > 0 && pin_is_mapped(memory, length)) {
            pin->start = page_of(memory);
            pin->end = page_of((const char *) memory + length - 1) + page_size();
            watch(pin);
        }
        status = 0;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void pin_release(struct pin *pin)
{
    pthread_mutex_lock(&lock);
    pinned_bytes -= pin->length;
    if (pin->watched) {
        unwatch(pin);
    }
    pthread_mutex_unlock(&lock);
}

/* Checks only the two ends: a system call for every page of every transfer would be too slow. */
bool pin_is_stale(const struct pin *pin, const void *memory, size_t length)
{
    if (!pin->watched || length == 0) {
        return false;
    }

    char *first = page_of(memory);
    char *last = page_of((const char *) memory + length - 1);
    pthread_mutex_lock(&lock);
    bool lost = first < pin->lost_end && last >= pin->lost_start;
    pthread_mutex_unlock(&lock);
    return lost || !is_locked(first) || (last != first && !is_locked(last));
}
