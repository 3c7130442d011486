/* SPDX-License-Identifier: BSD-3-Clause */
/* The macro that defines a stand-in for a function that SIM_WRAPS lists in Makefile.inc. */
#ifndef SIM_WRAP_H
#define SIM_WRAP_H

/* A stand-in must have the real function's signature, whether or not it uses the parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define WRAP(type, name, parameters) \
    type __wrap_##name parameters;   \
    type __wrap_##name parameters

#endif
