/* SPDX-License-Identifier: BSD-3-Clause */
/* The texts that report changes to links, and that explain each way of losing a peer. */
#include "btl_fabric/peer/report.h"

#include "btl_fabric/common/log.h"

static const char check_network[] = "Check that it is running and that the network between the "
                                    "hosts works, with one MTU";
static const char check_buffers[] =
    "Check the program's counts and datatypes, and that no buffer is freed while in use";
static const char check_installs[] = "Install the same btl/fabric release on every host";

static const struct {
    const char *what;
    bool timed; /* `what` is followed by the value of peer_timeout */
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
    [FAB_CAUSE_BAD_LOCAL_BUFFER] =
        {"a buffer of this rank's cannot be read or written (Bad address)", false, check_buffers},
    [FAB_CAUSE_BAD_REMOTE_BUFFER] =
        {"a buffer of that rank's cannot be read or written (Bad address)", false, check_buffers},
    [FAB_CAUSE_PACKETS_LOST] = {"packets that it sent have been missing for", true,
                                "Where the provider has them, connected links survive a loss: try "
                                "btl_fabric_endpoint=msg"},
    [FAB_CAUSE_PROVIDER] = {"the provider failed a transfer", false,
                            "Check that it is running, and that neither rank gave a bad address; "
                            "FI_LOG_LEVEL=warn shows the provider's reasons"},
    [FAB_CAUSE_GIVEN_UP] =
        {"it has given up on this rank", false,
         "Its own message says why; btl_fabric_peer_timeout sets how long it waits"},
    [FAB_CAUSE_VERSION] = {"its plugin speaks another wire version", false, check_installs},
    [FAB_CAUSE_MALFORMED] = {"it sent a malformed packet", false, check_installs},
    [FAB_CAUSE_BAD_ACCESS] = {"it asked for memory that is not open to it", false,
                              "Check the program's displacements, and that no window or buffer is "
                              "freed while in use"},
    [FAB_CAUSE_MEMORY] = {"this rank ran out of memory", false,
                          "Use less memory, or fewer ranks on the host"},
};

/* Adds "rank R on HOST". */
static void describe_peer(const struct fab_peer *peer, struct fab_text *text)
{
    fab_text_add(text, "rank %u", peer->name.rank);
    if (peer->name.job != peer->all->context->process.name.job) {
        fab_text_add(text, " of another job");
    }
    if (peer->record != NULL) {
        fab_text_add(text, " on %s", peer->record->host);
    }
}

/* A fault that came while no link was up is best explained by the last attempt to connect. */
static struct fab_fault fault_to_explain(const struct fab_peer *peer)
{
    struct fab_fault fault = peer->channel.fault;
    bool bad_address =
        fault.cause == FAB_CAUSE_BAD_LOCAL_BUFFER || fault.cause == FAB_CAUSE_BAD_REMOTE_BUFFER;

    if (fault.rail == NULL) {
        fault.rail = peer->last_rail;
        fault.error = fault.error != 0 || bad_address ? fault.error : peer->last_error;
    }
    return fault;
}

void fab_peer_explain_failure(const struct fab_peer *peer, struct fab_text *text)
{
    const struct fab_context *context = peer->all->context;
    struct fab_fault fault = fault_to_explain(peer);

    FAB_ASSERT(fault.cause != FAB_CAUSE_NONE);
    fab_text_set(text, "rank %u on %s lost ", context->process.name.rank,
                 context->process.host_name);
    describe_peer(peer, text);
    if (fault.rail != NULL) {
        fab_text_add(text, " (provider %s, over ", fab_domain_provider(fault.rail->domain));
        fab_nic_describe(&fault.rail->nic, text);
        fab_text_add(text, ")");
    }
    fab_text_add(text, ": %s", explanations[fault.cause].what);
    if (explanations[fault.cause].timed) {
        fab_text_add(text, " %lld s", (long long) (context->settings.peer_timeout / FAB_SECOND));
    }
    if (fault.error != 0) {
        fab_text_add(text, "; the last error was: ");
        fab_text_add_cause(text, fault.error);
    }
    fab_text_add(text, ". %s.", explanations[fault.cause].advice);
}

FAB_OUT_OF_LINE void fab_log_link(const struct fab_link *link, const char *event, int error)
{
    const struct fab_process *process = &link->domain->context->process;
    struct fab_text text;

    if (process->verbosity < FAB_LOG_LINKS) {
        return;
    }
    fab_text_clear(&text);
    describe_peer(fab_peer_of_link(link), &text);
    fab_text_add(&text, " over ");
    fab_nic_describe(&link->rail->nic, &text);
    fab_text_add(&text, " %s", event);
    if (error != 0) {
        fab_text_add(&text, ": ");
        fab_text_add_cause(&text, error);
    }
    fab_log(process, FAB_LOG_LINKS, "the %s to %s",
            link->role == FAB_LINK_STREAM ? "stream" : "link", text.chars);
}

void fab_warn_of_failover(const struct fab_peer *peer, const struct fab_rail *lost)
{
    const struct fab_process *process = &peer->all->context->process;
    struct fab_text text;

    fab_text_set(&text, "rank %u on %s lost its link to ", process->name.rank, process->host_name);
    describe_peer(peer, &text);
    fab_text_add(&text, " over ");
    fab_nic_describe(&lost->nic, &text);
    fab_text_add(&text, ", and carries on over ");
    fab_nic_describe(&peer->channel.bundle.primary->rail->nic, &text);
    if (process->warn != NULL) {
        process->warn("failover", text.chars);
    } else {
        fab_log(process, FAB_LOG_ALWAYS, "warning: %s", text.chars);
    }
}
