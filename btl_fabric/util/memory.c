/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests whether memory can be accessed. A futex call makes the kernel access one word, and fails
 * with EFAULT where the same access from user space would raise a signal. The call needs no
 * descriptor and no permission.
 */
#include "btl_fabric/util/memory.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* To test writing, the kernel atomically adds zero to the word, which leaves it unchanged. */
static bool word_is_usable(uintptr_t word, bool writes)
{
    uint32_t unwatched = 0;
    long result = writes ? syscall(SYS_futex, &unwatched, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
                                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 1))
                         : syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &unwatched, 0);

    return result >= 0 || errno != EFAULT;
}

bool fab_memory_is_usable(const void *start, size_t length, bool writes)
{
    const uintptr_t page_size = (uintptr_t) sysconf(_SC_PAGESIZE);
    const uintptr_t end = (uintptr_t) start + length;

    for (uintptr_t byte = (uintptr_t) start; byte < end; byte = (byte | (page_size - 1)) + 1) {
        if (!word_is_usable(byte & ~(sizeof(uint32_t) - 1), writes)) {
            return false;
        }
    }
    return true;
}
