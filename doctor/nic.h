/* SPDX-License-Identifier: BSD-3-Clause */
/* --nic: runs a short MPI job over the installed plugin, and prints a self-contained result. */
#ifndef DOCTOR_NIC_H
#define DOCTOR_NIC_H

#include "doctor/examine.h"

/* Rank 0 prints the result. Returns the exit status. */
int try_nic(const struct options *options);

#endif
