/* SPDX-License-Identifier: BSD-3-Clause */
/* Stands in for a function that SIM_WRAPS lists in Makefile.inc. */
#ifndef SIM_WRAP_H
#define SIM_WRAP_H

/* The signatures are not ours to choose. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define WRAP(type, name, parameters) \
    type __wrap_##name parameters;   \
    type __wrap_##name parameters

#endif
