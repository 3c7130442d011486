/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Finds the hosts of a launcher's job. A launcher does not load the plugin, but /proc shows its TCP
 * connections to those hosts.
 */
#include "doctor/launchers.h"

#include <glob.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "btl_fabric/util/ip.h"
#include "btl_fabric/util/list.h"

enum {
    HOSTS_LISTED = 3,
    /* The columns of /proc/net/tcp */
    OTHER_END = 2,
    STATE = 3,
    INODE = 9,
    COLUMNS
};

#define ESTABLISHED "01"

static bool is_launcher(const char *process)
{
    static const char *const names[] = {"mpirun", "mpiexec", "orterun", "prte", "srun"};
    char command[32] = "";
    struct fab_text path;
    FILE *file;

    fab_text_set(&path, "%s/comm", process);
    file = fopen(path.chars, "re");
    if (file != NULL) {
        (void) !fgets(command, sizeof(command), file);
        fclose(file);
    }
    for (size_t i = 0; i < FAB_COUNT(names); i++) {
        if (strncmp(command, names[i], strlen(names[i])) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_socket(const glob_t *descriptors, ino_t inode)
{
    struct stat status;

    for (size_t i = 0; i < descriptors->gl_pathc; i++) {
        if (stat(descriptors->gl_pathv[i], &status) == 0 && S_ISSOCK(status.st_mode)
            && status.st_ino == inode) {
            return true;
        }
    }
    return false;
}

static void add_unless_local(struct fab_text *hosts, const void *address, socklen_t length)
{
    struct fab_ip ip = fab_ip_of(address, length);
    struct fab_ip source = fab_ip_source_for(address, length);
    char name[NI_MAXHOST];

    if (!fab_ip_is_loopback(&ip) && !fab_ip_equal(&ip, &source)
        && getnameinfo(address, length, name, sizeof(name), NULL, 0, 0) == 0) {
        FAB_COPY_NAME(name, name);
        fab_text_add_once(hosts, name);
    }
}

/* The kernel prints an address as one or four hexadecimal words, each in host byte order. */
static void add_host(struct fab_text *hosts, const char *address, size_t digits)
{
    struct sockaddr_in v4 = {.sin_family = AF_INET};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6};

    for (size_t i = 0; i < fab_min(digits / 8, 4); i++) {
        char word[9] = "";

        memcpy(word, address + 8 * i, 8);
        v6.sin6_addr.s6_addr32[i] = v4.sin_addr.s_addr = (uint32_t) strtoul(word, NULL, 16);
    }
    if (digits == 8 || IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr)) {
        add_unless_local(hosts, &v4, sizeof(v4));
    } else {
        add_unless_local(hosts, &v6, sizeof(v6));
    }
}

/* Returns how many more hosts are wanted. */
static size_t read_connections(const char *table, const glob_t *descriptors, struct fab_text *hosts,
                               size_t wanted)
{
    FILE *file = fopen(table, "re");
    char line[512];

    while (file != NULL && wanted > 0 && fgets(line, sizeof(line), file) != NULL) {
        const char *columns[COLUMNS];
        size_t length = hosts->length;
        char *rest = NULL;

        for (size_t i = 0; i < COLUMNS; i++) {
            columns[i] = strtok_r(i == 0 ? line : NULL, " ", &rest);
        }
        if (columns[INODE] == NULL || strcmp(columns[STATE], ESTABLISHED) != 0) {
            continue;
        }
        if (has_socket(descriptors, strtoull(columns[INODE], NULL, 10))) {
            add_host(hosts, columns[OTHER_END], strcspn(columns[OTHER_END], ":"));
            wanted -= hosts->length > length;
        }
    }
    if (file != NULL) {
        fclose(file);
    }
    return wanted;
}

struct fab_text hosts_of_launchers(void)
{
    static const char *const tables[] = {"tcp", "tcp6"};
    struct fab_text hosts = {0};
    size_t wanted = HOSTS_LISTED;
    glob_t processes = {0};

    (void) glob("/proc/[0-9]*", 0, NULL, &processes);
    for (size_t i = 0; i < processes.gl_pathc; i++) {
        glob_t descriptors = {0};
        struct fab_text path;

        if (!is_launcher(processes.gl_pathv[i])) {
            continue;
        }
        fab_text_set(&path, "%s/fd/*", processes.gl_pathv[i]);
        (void) glob(path.chars, GLOB_NOSORT, NULL, &descriptors);
        for (size_t table = 0; table < FAB_COUNT(tables); table++) {
            fab_text_set(&path, "%s/net/%s", processes.gl_pathv[i], tables[table]);
            wanted = read_connections(path.chars, &descriptors, &hosts, wanted);
        }
        globfree(&descriptors);
    }
    globfree(&processes);
    return hosts;
}
