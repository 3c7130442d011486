/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Queries Open MPI's installation by running ompi_info. That is a child process, so a bad plugin
 * cannot crash the doctor.
 */
#ifndef DOCTOR_OMPI_INFO_H
#define DOCTOR_OMPI_INFO_H

#include <stdbool.h>

#include "btl_fabric/util/text.h"

struct install_info {
    char *output; /* stdout and stderr together */
    bool succeeded;
};

void install_info_run(struct install_info *info);
void install_info_free(struct install_info *info);

/*
 * Sets `value` to the rest of the first line that starts with the formatted key. If there is no
 * such line, empties `value` and returns false.
 */
bool install_info_get(const struct install_info *info, struct fab_text *value, const char *format,
                      ...) FAB_PRINTF(3, 4);

/* Sets `line` to the first line that contains `words`, from those words on. */
bool install_info_search(const struct install_info *info, const char *words, struct fab_text *line);

#endif
