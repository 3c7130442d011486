/* SPDX-License-Identifier: BSD-3-Clause */
/* What this process holds: threads, descriptors, maps, heap and shared-memory files. */
#ifndef TEST_RESOURCES_H
#define TEST_RESOURCES_H

long thread_count(void);
long descriptor_count(void);
long map_count(void);
long file_map_count(void);
long heap_bytes(void);

/* Threads of this process, and files in this host's /dev/shm, that bear the plugin's name. */
long plugin_thread_count(void);
long plugin_shm_file_count(void);

/* Prints a figure that the runner compares with the same job's over btl/tcp. */
void measure(const char *name, long value);

#endif
