/* SPDX-License-Identifier: BSD-3-Clause */
/* --report: reads a report file, and prints its summary. */
#ifndef DOCTOR_REVIEW_H
#define DOCTOR_REVIEW_H

#include <stdbool.h>

/* `page` is a path at which to write the summary as HTML too, or NULL. Returns the exit status. */
int review(const char *path, const char *page, bool json);

#endif
