/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The file behind a shared-memory endpoint. A process is killed if the file outgrows its size limit
 * or finds /dev/shm full, so both are ruled out before the endpoint is used.
 */
#ifndef FAB_SHM_FILE_H
#define FAB_SHM_FILE_H

#include <stdio.h>

#include "btl_fabric/util/text.h"

#define FAB_SHM_FOLDER "/dev/shm/"

void fab_shm_file_path(char *path, size_t size, uint32_t job, uint64_t random);

/* Returns 0 if each of the job's `ranks` on this host can have a file of `size` bytes. */
int fab_shm_file_check_room(uint32_t job, unsigned ranks, size_t size, struct fab_text *error);

/*
 * Allocates all of the file, which the provider leaves sparse. The file counts as in use until the
 * caller closes `*lock`, which may be set on failure too.
 */
int fab_shm_file_reserve(const char *path, FILE **lock, struct fab_text *error);

/* Removes the user's files whose process was killed, with no launcher to clean up after it. */
void fab_shm_file_remove_stale(void);

#endif
