/* SPDX-License-Identifier: BSD-3-Clause */
/* What Open MPI says of itself. It is asked in a child process, which a bad plugin may crash. */
#ifndef DOCTOR_OMPI_INFO_H
#define DOCTOR_OMPI_INFO_H

#include <stdbool.h>

#include "btl_fabric/util/text.h"

struct install_info {
    char *output; /* with its errors */
    bool succeeded;
};

void install_info_run(struct install_info *info);
void install_info_free(struct install_info *info);

/* The rest of the first line that starts with the formatted key. Empty and false if none does. */
bool install_info_get(const struct install_info *info, struct fab_text *value, const char *format,
                      ...) FAB_PRINTF(3, 4);

/* The rest of the first line that has `words` anywhere in it, from those words on. */
bool install_info_search(const struct install_info *info, const char *words, struct fab_text *line);

#endif
