/* SPDX-License-Identifier: BSD-3-Clause */
/* What the mock accelerator offers a test, which finds it with dlsym. */
#ifndef TEST_MOCK_ACCELERATOR_H
#define TEST_MOCK_ACCELERATOR_H

#include <stddef.h>
#include <stdint.h>

/* One block of memory at two addresses. */
struct mock_device {
    /* The device pointer: any access by the processor, or by the kernel, faults. */
    uint8_t *unreadable;
    /* The same bytes, as the copy engine and the test see them. */
    uint8_t *contents;
    size_t size;
};

#endif
