/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of the transport's parameters, and the parser of each. */
#include "btl_fabric/settings/settings.h"

#include <string.h>

#include "btl_fabric/util/ip.h"
#include "btl_fabric/util/list.h"
#include "btl_fabric/wire/wire.h"

static bool parse_unasked(struct fab_settings *settings, const char *value)
{
    return fab_parse_switch(value, &settings->serve_unasked);
}

static bool parse_provider(struct fab_settings *settings, const char *value)
{
    settings->providers_excluded = *value == '^';
    if (settings->providers_excluded) {
        value++;
    }
    return strchr(value, '^') == NULL && fab_parse_words(value, &settings->providers)
           && (settings->providers.count > 0 || !settings->providers_excluded);
}

static bool parse_endpoint(struct fab_settings *settings, const char *value)
{
    static const char *const names[] = {
        [FAB_ENDPOINT_AUTO] = "auto", [FAB_ENDPOINT_MSG] = "msg", [FAB_ENDPOINT_RDM] = "rdm", NULL};
    size_t choice;

    if (!fab_parse_choice(value, names, &choice)) {
        return false;
    }
    settings->endpoint = (enum fab_endpoint_kind) choice;
    return true;
}

static bool parse_interfaces(const char *value, struct fab_words *words)
{
    struct fab_subnet subnet;

    if (!fab_parse_words(value, words)) {
        return false;
    }
    for (size_t i = 0; i < words->count; i++) {
        if (strchr(words->word[i], '/') != NULL && !fab_subnet_parse(words->word[i], &subnet)) {
            return false;
        }
    }
    return true;
}

static bool parse_if_include(struct fab_settings *settings, const char *value)
{
    return parse_interfaces(value, &settings->if_include);
}

static bool parse_if_exclude(struct fab_settings *settings, const char *value)
{
    return parse_interfaces(value, &settings->if_exclude);
}

static bool parse_port_range(struct fab_settings *settings, const char *value)
{
    uint64_t first = 0;
    uint64_t last = 0;

    if (*value != '\0' && !fab_parse_range(value, 1, UINT16_MAX, &first, &last)) {
        return false;
    }
    settings->first_port = (uint16_t) first;
    settings->last_port = (uint16_t) last;
    return true;
}

static bool parse_tcp_congestion(struct fab_settings *settings, const char *value)
{
    static const char *const names[] = {"auto", "system", NULL};
    size_t choice;

    if (!fab_parse_choice(value, names, &choice)) {
        return false;
    }
    settings->system_congestion = choice == 1;
    return true;
}

static bool parse_max_rails(struct fab_settings *settings, const char *value)
{
    uint64_t count;

    if (!fab_parse_number(value, 1, FAB_DOMAINS_MAX - 1, &count)) {
        return false;
    }
    settings->max_rails = (unsigned) count;
    return true;
}

static bool parse_batch(struct fab_settings *settings, const char *value)
{
    return fab_parse_switch(value, &settings->batch);
}

static bool is_auto(const char *value)
{
    static const char *const names[] = {"auto", NULL};
    size_t choice;

    return fab_parse_choice(value, names, &choice);
}

static bool parse_datagrams(struct fab_settings *settings, const char *value)
{
    settings->datagrams = true;
    return is_auto(value) || fab_parse_switch(value, &settings->datagrams);
}

static bool parse_connections(struct fab_settings *settings, const char *value)
{
    uint64_t count = 0;

    if (!is_auto(value) && !fab_parse_number(value, 1, FAB_CONNECTIONS_MAX, &count)) {
        return false;
    }
    settings->connections = (unsigned) count;
    return true;
}

static bool parse_window(struct fab_settings *settings, const char *value)
{
    if (is_auto(value)) {
        settings->window = 0;
        return true;
    }
    return fab_parse_size(value, 128 * FAB_KIB, 64 * FAB_MIB, &settings->window);
}

/* The minimum depends on the providers, so it is checked when they are opened. */
static bool parse_buffer_limit(struct fab_settings *settings, const char *value)
{
    return fab_parse_size(value, 0, 64 * FAB_KIB * FAB_MIB, &settings->buffer_limit);
}

static bool parse_seconds(const char *value, fab_time *time)
{
    uint64_t seconds;

    if (!fab_parse_duration(value, 1000000, &seconds)) {
        return false;
    }
    *time = (fab_time) seconds * FAB_SECOND;
    return true;
}

static bool parse_peer_timeout(struct fab_settings *settings, const char *value)
{
    return parse_seconds(value, &settings->peer_timeout);
}

static bool parse_wait(struct fab_settings *settings, const char *value)
{
    static const char *const names[] = {"spin", "adaptive", NULL};
    size_t choice;

    if (!fab_parse_choice(value, names, &choice)) {
        return false;
    }
    settings->adaptive_wait = choice == 1;
    return true;
}

static bool parse_progress_thread(struct fab_settings *settings, const char *value)
{
    return fab_parse_switch(value, &settings->progress_thread);
}

static bool parse_report(struct fab_settings *settings, const char *value)
{
    return fab_parse_switch(value, &settings->report);
}

static bool parse_stall_report(struct fab_settings *settings, const char *value)
{
    return parse_seconds(value, &settings->stall_report);
}

static bool parse_report_file(struct fab_settings *settings, const char *value)
{
    if (strlen(value) >= sizeof(settings->report_file)) {
        return false;
    }
    memcpy(settings->report_file, value, strlen(value) + 1);
    return true;
}

static const char interface_syntax[] =
    "a comma-separated list of up to 64 interface names, device names and ranges such as "
    "10.1.0.0/16";

static const char duration_syntax[] =
    "a whole number of seconds up to 1000000, or a time with its unit, such as 90s, 10m or 1.5h";

const struct fab_parameter fab_parameters[FAB_PARAMETER_COUNT] = {
    {"unasked", "1", 2,
     "Whether to take btl/tcp's place in jobs whose btl parameter does not name fabric", "1 or 0",
     parse_unasked},
    {"provider", "", 1,
     "The libfabric providers to use, as a comma-separated list, or after ^ those not to use. "
     "Empty picks shm on one host and the best available between hosts",
     "a comma-separated list of providers, with one ^ in front to exclude them all",
     parse_provider},
    {"endpoint", "auto", 4,
     "The link kind on the network: msg (connected), rdm (connectionless), or auto, which "
     "prefers connected",
     "auto, msg or rdm", parse_endpoint},
    {"if_include", "", 1,
     "The only interfaces to use: interface names, device names and CIDR ranges, comma-separated",
     interface_syntax, parse_if_include},
    {"if_exclude", "", 1,
     "Interfaces not to use: interface names, device names and CIDR ranges, comma-separated",
     interface_syntax, parse_if_exclude},
    {"port_range", "", 2,
     "The ports to listen on, as LOW-HIGH; a host needs one for each of its ranks. Empty "
     "follows btl/tcp's range",
     "LOW-HIGH, with 1 <= LOW <= HIGH <= 65535", parse_port_range},
    {"tcp_congestion", "auto", 5,
     "The congestion control on connected TCP links: system, or auto, which puts Reno in place of "
     "BBR for large messages until a packet is lost, and on a short path that BBR floods",
     "auto or system", parse_tcp_congestion},
    {"max_rails", "4", 4, "The most NICs that one large transfer is striped over",
     "a number from 1 to 4", parse_max_rails},
    {"connections", "auto", 4,
     "The TCP connections on each NIC for a large transfer: a number, or auto, which adds them "
     "while they raise its rate",
     "auto, or a number from 1 to 16", parse_connections},
    {"batch", "1", 5, "Whether a burst of small messages is packed into few fabric sends", "1 or 0",
     parse_batch},
    {"datagrams", "auto", 4,
     "Whether a lone small packet may go as a UDP datagram beside its TCP connection: auto, which "
     "does so while datagrams are answered, or 0",
     "auto or 0", parse_datagrams},
    {"window", "auto", 5,
     "How many bytes may be on their way to one peer, or waiting there: a size, or auto, which "
     "follows the link's rate and round trip",
     "auto, or a size from 128k to 64m", parse_window},
    {"buffer_limit", "256m", 4, "The most memory that a rank's packet buffers may take",
     "a size of up to 64g", parse_buffer_limit},
    {"peer_timeout", "120", 2,
     "The time of silence, in seconds or with a unit, after which a peer counts as lost, unless it "
     "is only stopped. 0 never "
     "gives up",
     duration_syntax, parse_peer_timeout},
    {"wait", "spin", 2,
     "What a rank does while it waits in MPI: spin, or adaptive, which goes on to yield and then "
     "to sleep",
     "spin or adaptive", parse_wait},
    {"progress_thread", "0", 2,
     "Whether a thread moves transfers along while the application is outside MPI", "1 or 0",
     parse_progress_thread},
    {"report", "0", 2, "Whether to print the route at the start and the counters at the end",
     "1 or 0", parse_report},
    {"stall_report", "0", 2,
     "The time, in seconds or with a unit, after which a job that stands still prints who waits "
     "for whom. 0 never does",
     duration_syntax, parse_stall_report},
    {"report_file", "", 2,
     "The file in which rank 0 keeps a record of the job, for btl-fabric-doctor --report",
     "a path of fewer than 2048 bytes", parse_report_file},
};

void fab_settings_init(struct fab_settings *settings)
{
    settings->site = (struct fab_site){0};
    for (size_t i = 0; i < FAB_PARAMETER_COUNT; i++) {
        (void) fab_parameters[i].parse(settings, fab_parameters[i].default_value);
    }
}

static bool refuse(const char *prefix, const char *name, const char *value, const char *valid,
                   struct fab_text *error)
{
    fab_text_set(error, "%s%s: \"%.200s\" is not valid; ", prefix, name, value);
    if (!fab_is_ascii(value)) {
        fab_text_add(error, "it holds a character that is not ASCII, as pasted text may; ");
    }
    fab_text_add(error, "use %s", valid);
    return false;
}

bool fab_site_set_interfaces(struct fab_words *words, const char *name, const char *value,
                             struct fab_text *error)
{
    char trimmed[FAB_WORDS_MAX * FAB_WORD_SIZE];

    return (fab_trim(value, trimmed, sizeof(trimmed)) && fab_is_ascii(trimmed)
            && parse_interfaces(trimmed, words))
           || refuse("btl_tcp_", name, trimmed, interface_syntax, error);
}

bool fab_parse_auto_switch(const char *name, const char *value, bool *automatic, bool *on,
                           struct fab_text *error)
{
    char trimmed[FAB_WORD_SIZE];
    bool whole = fab_trim(value != NULL ? value : "", trimmed, sizeof(trimmed));

    *automatic = *trimmed == '\0' || is_auto(trimmed);
    return (whole && (*automatic || fab_parse_switch(trimmed, on)))
           || refuse("", name, trimmed, "auto, 1 or 0", error);
}

bool fab_settings_set(struct fab_settings *settings, const char *name, const char *value,
                      struct fab_text *error)
{
    char trimmed[FAB_WORDS_MAX * FAB_WORD_SIZE];

    for (size_t i = 0; i < FAB_PARAMETER_COUNT; i++) {
        const struct fab_parameter *parameter = &fab_parameters[i];

        if (strcmp(parameter->name, name) != 0) {
            continue;
        }
        if (fab_trim(value, trimmed, sizeof(trimmed))
            && (fab_is_ascii(trimmed) || parameter->parse == parse_report_file)
            && parameter->parse(settings, *trimmed != '\0' ? trimmed : parameter->default_value)) {
            return true;
        }
        return refuse("btl_fabric_", name, trimmed, parameter->valid, error);
    }
    fab_text_set(error, "there is no parameter btl_fabric_%s", name);
    return false;
}
