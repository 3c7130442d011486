/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Invariants. The tests' builds define FAB_ASSERTIONS. The installed plugin does not, as it must
 * never abort the program.
 */
#ifndef FAB_ASSERT_H
#define FAB_ASSERT_H

#include <assert.h>

#ifdef FAB_ASSERTIONS
#define FAB_ASSERT(condition) assert(condition)
#else
#define FAB_ASSERT(condition) ((void) sizeof(condition))
#endif

#endif
