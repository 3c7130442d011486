/* SPDX-License-Identifier: BSD-3-Clause */
/* The words for each way to lose a peer. */
#include "btl_fabric/peer/failure.h"

#include "btl_fabric/peer/peer.h"
#include "btl_fabric/common/log.h"

static const char check_network[] = "Check that it is running and that the network between the "
                                    "hosts works, with one MTU. A rank that is "
                                    "stopped in a debugger needs btl_fabric_peer_timeout=0";
static const char check_buffers[] =
    "Check the program's counts and datatypes, and that no buffer is freed while in use";
static const char check_installs[] = "Install the same btl/fabric release on every host";

static const struct {
    const char *what;
    bool timed; /* the timeout follows */
    const char *advice;
} explanations[FAB_CAUSE_COUNT] = {
    [FAB_CAUSE_UNANSWERED] = {"it answered no call for", true,
                              "Check that it is running with descriptors to spare (see ulimit -n), "
                              "that no firewall blocks its ports (see btl_fabric_port_range), and "
                              "that the interface reaches it (see btl_fabric_if_include)"},
    [FAB_CAUSE_SILENT] = {"nothing was heard from it for", true, check_network},
    [FAB_CAUSE_STALLED] = {"it answers, but its links carried no data for", true,
                           "Check that the hosts and switches agree on the MTU"},
    [FAB_CAUSE_REFUSED] = {"the provider has refused a transfer for", true,
                           "Check the host's free memory and /dev/shm; FI_LOG_LEVEL=warn shows the "
                           "provider's reasons"},
    [FAB_CAUSE_LOCAL_ADDRESS] = {"a buffer of this rank's cannot be read or written (Bad address)",
                                 false, check_buffers},
    [FAB_CAUSE_REMOTE_ADDRESS] = {"a buffer of that rank's cannot be read or written (Bad address)",
                                  false, check_buffers},
    [FAB_CAUSE_PACKETS_LOST] = {"packets that it sent have been missing for", true,
                                "Where the provider has them, connected links survive a loss: try "
                                "btl_fabric_endpoint=msg"},
    [FAB_CAUSE_PROVIDER] = {"the provider failed a transfer", false,
                            "Check that it is running, and that neither rank gave a bad address; "
                            "FI_LOG_LEVEL=warn shows the provider's reasons"},
    [FAB_CAUSE_GIVEN_UP] = {"it has given up on this rank", false,
                            "Its own message says why; btl_fabric_peer_timeout sets its patience"},
    [FAB_CAUSE_VERSION] = {"its plugin speaks another wire version", false, check_installs},
    [FAB_CAUSE_MALFORMED] = {"it sent a malformed packet", false, check_installs},
    [FAB_CAUSE_BAD_ACCESS] = {"it asked for memory that is not open to it", false,
                              "Check the program's displacements, and that no window or buffer is "
                              "freed while in use"},
    [FAB_CAUSE_MEMORY] = {"this rank ran out of memory", false,
                          "Use less memory, or fewer ranks on the host"},
};

FAB_COLD void fab_peer_fail(struct fab_peer *peer, enum fab_cause cause, int error)
{
    struct fab_failure *failure = &peer->failure;

    /* A goodbye excuses the peer, but not our own loss of its last messages. */
    if (failure->cause != FAB_CAUSE_NONE
        || (peer->state == FAB_PEER_CLOSING && cause != FAB_CAUSE_MEMORY)) {
        return;
    }
    failure->cause = cause;
    if (error != 0 || peer->link != NULL || cause == FAB_CAUSE_LOCAL_ADDRESS
        || cause == FAB_CAUSE_REMOTE_ADDRESS) {
        failure->error = error;
    }
    if (peer->link != NULL) {
        failure->rail = peer->link->rail;
    }
    fab_peer_wake(peer);
}

void fab_describe_peer(const struct fab_peer *peer, struct fab_text *text)
{
    fab_text_add(text, "rank %u", peer->name.rank);
    if (peer->name.job != peer->transport->host.name.job) {
        fab_text_add(text, " of another job");
    }
    if (peer->record != NULL) {
        fab_text_add(text, " on %s", peer->record->host);
    }
}

void fab_explain_failure(const struct fab_peer *peer, struct fab_text *text)
{
    const struct fab_transport *transport = peer->transport;
    const struct fab_failure *failure = &peer->failure;

    fab_text_set(text, "rank %u on %s lost ", transport->host.name.rank, transport->host.host_name);
    fab_describe_peer(peer, text);
    if (failure->rail != NULL) {
        fab_text_add(text, " (provider %s, over ", fab_domain_provider(failure->rail->domain));
        fab_nic_describe(&failure->rail->nic, text);
        fab_text_add(text, ")");
    }
    fab_text_add(text, ": %s", explanations[failure->cause].what);
    if (explanations[failure->cause].timed) {
        fab_text_add(text, " %lld s", (long long) (transport->settings.peer_timeout / FAB_SECOND));
    }
    if (failure->error != 0) {
        fab_text_add(text, "; the last error was: ");
        fab_text_add_cause(text, failure->error);
    }
    fab_text_add(text, ". %s.", explanations[failure->cause].advice);
}

static bool interface_is_up(const struct fab_peer *peer, const struct fab_rail *rail)
{
    FAB_LIST_EACH (entry, &peer->links) {
        const struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_peer);

        if (link->state == FAB_LINK_UP && link->rail->nic.interface == rail->nic.interface) {
            return true;
        }
    }
    return false;
}

void fab_tell_of_failover(struct fab_peer *peer)
{
    struct fab_transport *transport = peer->transport;
    const struct fab_host *host = &transport->host;
    const struct fab_rail *dead = peer->keepalive.dead_rail;
    struct fab_text text;

    if (dead == NULL || peer->link == NULL) {
        return;
    }
    peer->keepalive.dead_rail = NULL;
    if (transport->told_of_failover || interface_is_up(peer, dead)) {
        return;
    }
    transport->told_of_failover = true;
    fab_text_set(&text, "rank %u on %s lost its link to ", host->name.rank, host->host_name);
    fab_describe_peer(peer, &text);
    fab_text_add(&text, " over ");
    fab_nic_describe(&dead->nic, &text);
    fab_text_add(&text, ", and carries on over ");
    fab_nic_describe(&peer->link->rail->nic, &text);
    if (host->warn != NULL) {
        host->warn("failover", text.chars);
    } else {
        fab_log(host, FAB_LOG_ALWAYS, "warning: %s", text.chars);
    }
}
