/* SPDX-License-Identifier: BSD-3-Clause */
/* The arithmetic of accumulates. */
#ifndef FAB_REDUCE_H
#define FAB_REDUCE_H

#include "btl_fabric/wire/win.h"

/* Combines `length` bytes of whole elements into `to`. Neither side need be aligned. */
typedef void fab_reduction(uint8_t *restrict to, const uint8_t *restrict from, size_t length);

/* Returns NULL unless `update` is a reduction that `element` supports. Either may be invalid. */
fab_reduction *fab_reduction_of(unsigned update, unsigned element);

size_t fab_element_size(enum fab_element element);
bool fab_element_is_floating(enum fab_element element);

#endif
