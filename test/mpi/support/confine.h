/* SPDX-License-Identifier: BSD-3-Clause */
/* Limits that a process puts on itself, as a container would. */
#ifndef TEST_CONFINE_H
#define TEST_CONFINE_H

/* From now on, no thread of this process can read or write another process's memory. */
void deny_cross_process_copies(void);

#endif
