/* SPDX-License-Identifier: BSD-3-Clause */
/* The transport's parameters: one table gives each its name, default, help and parser. */
#ifndef FAB_SETTINGS_H
#define FAB_SETTINGS_H

#include <stdbool.h>
#include <sys/socket.h>

#include "btl_fabric/settings/values.h"
#include "btl_fabric/util/text.h"

enum {
    FAB_CONNECTIONS_MAX = 16,
    FAB_PATH_SIZE = 2048
};

enum fab_endpoint_kind {
    FAB_ENDPOINT_AUTO,
    FAB_ENDPOINT_MSG,
    FAB_ENDPOINT_RDM
};

struct fab_port_range {
    uint16_t first; /* 0 for any */
    uint16_t last;
};

/*
 * The limits on interfaces and ports that are set in btl/tcp's parameters, which btl/fabric obeys
 * too. mca/site.c fills a field in only if no btl_fabric parameter overrides it.
 */
struct fab_site {
    /* In both lists, a name or address that matches an interface selects all of its addresses. */
    struct fab_words if_include;
    struct fab_words if_exclude; /* here, a word also matches as a prefix of a name */
    int disabled_ip_version;     /* 4, 6 or 0 */
    struct fab_port_range ipv4_ports;
    struct fab_port_range ipv6_ports;
};

struct fab_settings {
    struct fab_site site;
    bool serve_unasked;
    struct fab_words providers;
    bool providers_excluded; /* the list names those not to use */
    enum fab_endpoint_kind endpoint;
    struct fab_words if_include;
    struct fab_words if_exclude;
    uint16_t first_port; /* 0 for any */
    uint16_t last_port;
    bool system_congestion; /* leave the congestion control of sockets alone */
    unsigned max_rails;
    bool batch;
    bool datagrams;
    size_t window; /* the send window; 0 adapts it to the link */
    size_t buffer_limit;
    unsigned connections;  /* on each NIC; 0 chooses the number by measuring */
    fab_time peer_timeout; /* 0 for no timeout */
    bool adaptive_wait;
    bool progress_thread;
    bool report;
    fab_time stall_report;           /* 0 for none */
    char report_file[FAB_PATH_SIZE]; /* empty for none */
};

/* Whether some thread will sleep on the providers' queues. */
static inline bool fab_settings_sleep(const struct fab_settings *settings)
{
    return settings->adaptive_wait || settings->progress_thread;
}

/* The ports that a listener of this family may take. */
static inline struct fab_port_range fab_allowed_ports(const struct fab_settings *settings,
                                                      sa_family_t family)
{
    if (family == AF_UNSPEC) {
        return (struct fab_port_range){0};
    }
    if (settings->first_port != 0) {
        return (struct fab_port_range){settings->first_port, settings->last_port};
    }
    return family == AF_INET ? settings->site.ipv4_ports : settings->site.ipv6_ports;
}

struct fab_parameter {
    const char *name; /* without the btl_fabric_ prefix */
    const char *default_value;
    int level; /* the MPI_T audience, 1 to 9 */
    const char *help;
    const char *valid; /* the valid values, worded to follow "use " in an error message */
    bool (*parse)(struct fab_settings *settings, const char *value);
};

enum {
    FAB_PARAMETER_COUNT = 19
};

extern const struct fab_parameter fab_parameters[FAB_PARAMETER_COUNT];

void fab_settings_init(struct fab_settings *settings);

/* An empty value means the default. On failure the error names the value and the valid ones. */
bool fab_settings_set(struct fab_settings *settings, const char *name, const char *value,
                      struct fab_text *error);

/* Parses another component's parameter, whose values are auto, 1 and 0. NULL means auto. */
bool fab_parse_auto_switch(const char *name, const char *value, bool *automatic, bool *on,
                           struct fab_text *error);

/* Fills one of the site's lists from the value of btl_tcp_NAME. */
bool fab_site_set_interfaces(struct fab_words *words, const char *name, const char *value,
                             struct fab_text *error);

#endif
