/* SPDX-License-Identifier: BSD-3-Clause */
/* What Open MPI says of itself. It is asked in a child process, which a bad plugin may crash. */
#ifndef DOCTOR_OMPI_INFO_H
#define DOCTOR_OMPI_INFO_H

#include <stdbool.h>

#include "btl_fabric/util/text.h"

struct ompi_info {
    char *output; /* with its errors */
    bool succeeded;
};

void ompi_info_run(struct ompi_info *info);
void ompi_info_free(struct ompi_info *info);

/* The rest of the first line that starts with the formatted key. Empty and false if none does. */
bool ompi_info_get(const struct ompi_info *info, struct fab_text *value, const char *format, ...)
    FAB_PRINTF(3, 4);

/* The rest of the first line that has `words` anywhere in it, from those words on. */
bool ompi_info_search(const struct ompi_info *info, const char *words, struct fab_text *line);

#endif
