/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * FAB_ASSERT checks an invariant. Only the tests' builds define FAB_ASSERTIONS, because the
 * installed plugin must never abort the program.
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
