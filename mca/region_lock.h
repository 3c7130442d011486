/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * From Open MPI 4.1.1 to 4.1.4, osc/rdma hangs on a dynamic window: it takes the target's region
 * lock exclusively, reads the region count into its stack frame, and then waits for a share of the
 * lock that it holds. These follow that sequence in each thread, so that the last step can be
 * granted.
 */
#ifndef MCA_BTL_FABRIC_REGION_LOCK_H
#define MCA_BTL_FABRIC_REGION_LOCK_H

#include "mca/host/btl.h"

#define REGION_LOCK_EXCLUSIVE (UINT64_C(1) << 63)

struct region_lock {
    uint64_t address;
    bool counted;
};

static inline bool region_lock_is_taken_twice(int release)
{
    return release >= 1 && release <= HOST_LAST_FAULTY_OSC_RDMA;
}

static inline void region_lock_note_swap(struct region_lock *lock, uint64_t address,
                                         uint64_t compare, uint64_t value)
{
    if (compare == 0 && value == REGION_LOCK_EXCLUSIVE) {
        *lock = (struct region_lock){.address = address};
    }
}

static inline void region_lock_note_get(struct region_lock *lock, uint64_t address, size_t size,
                                        const void *context)
{
    const uint64_t count_offset = 16;
    const uintptr_t frame_size = 4096;

    if (size == sizeof(uint64_t)
        && (uintptr_t) context - (uintptr_t) __builtin_frame_address(0) < frame_size) {
        lock->counted |= address == lock->address + count_offset;
    }
}

static inline bool region_lock_is_own(struct region_lock *lock, uint64_t address, unsigned op,
                                      uint64_t operand)
{
    bool counted = address == lock->address && lock->counted;

    if (address == lock->address) {
        *lock = (struct region_lock){0};
    }
    return counted && op == HOST_ADD && operand == 1;
}

#endif
