/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The sockets on which a rank is asked for its status. They are plain sockets, whatever the
 * provider, so the result of a connect shows the state of a rank that cannot answer: the kernel
 * accepts for a stopped process and refuses for a dead one, and an unreachable host is silent.
 */
#include "btl_fabric/common/contact.h"

#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sysinfo.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    /*
     * For each CPU of the host, listen_on_network leaves this many ports of the allowed range to
     * the links' listeners. Every rank needs such a port, and where Slurm shares CPUs between jobs,
     * it puts up to four jobs on a CPU by default.
     */
    LINK_PORTS_PER_CPU = 4
};

struct place {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
    socklen_t length;
};

static struct place local_place(uint64_t name)
{
    struct place place = {.local.sun_family = AF_UNIX};
    int length = snprintf(place.local.sun_path + 1, sizeof(place.local.sun_path) - 1,
                          "btl-fabric-%016" PRIx64, name);

    place.length = (socklen_t) (offsetof(struct sockaddr_un, sun_path) + 1 + (size_t) length);
    return place;
}

static struct place network_place(const struct fab_ip *ip, uint16_t port)
{
    struct place place = {0};

    if (ip->family == AF_INET) {
        place.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&place.v4.sin_addr, ip->bytes, sizeof(place.v4.sin_addr));
        place.length = sizeof(place.v4);
    } else {
        place.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        memcpy(&place.v6.sin6_addr, ip->bytes, sizeof(place.v6.sin6_addr));
        place.length = sizeof(place.v6);
    }
    return place;
}

static int open_socket(const struct place *place)
{
    /* With this option, close resets the connection, which keeps the port out of TIME_WAIT. */
    static const struct linger at_once = {.l_onoff = 1};
    int descriptor = socket(place->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (descriptor < 0) {
        return -errno;
    }
    (void) setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
    return descriptor;
}

static int close_for_errno(int descriptor)
{
    int status = -errno;

    close(descriptor);
    return status;
}

/* Listening */

/* Stores the port that was bound in `place`. */
static int listen_at(struct place *place)
{
    static const int room = FAB_ANSWER_MAX;
    int descriptor = open_socket(place);

    if (descriptor < 0) {
        return descriptor;
    }
    (void) setsockopt(descriptor, SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
    if (bind(descriptor, &place->any, place->length) != 0 || listen(descriptor, SOMAXCONN) != 0
        || getsockname(descriptor, &place->any, &place->length) != 0) {
        return close_for_errno(descriptor);
    }
    return descriptor;
}

/*
 * Returns a value for `idle_port` when no port range is set. It lets the kernel choose a free port,
 * as for the listener, and closes that port again.
 */
static uint16_t borrow_port(const struct fab_ip *ip)
{
    struct place place = network_place(ip, 0);
    int descriptor = listen_at(&place);

    if (descriptor >= 0) {
        close(descriptor);
    }
    return ntohs(place.v4.sin_port);
}

/*
 * The links' listeners fill the allowed port range from the bottom, and those of later jobs must
 * still fit. This listener therefore takes only a port above the `kept` lowest ones.
 */
static int listen_on_network(const struct fab_listen_options *site,
                             struct fab_contact_address *address)
{
    struct fab_port_range ports = fab_allowed_ports(site->settings, address->ip.family);
    unsigned kept =
        LINK_PORTS_PER_CPU * (unsigned) fab_max(site->local_size, (size_t) get_nprocs_conf());
    unsigned count = ports.last - ports.first + 1U;
    unsigned spare = ports.first == 0 ? 1 : count > kept ? count - kept : 0;
    int descriptor = -EADDRINUSE;

    for (unsigned i = 0; i < spare && descriptor == -EADDRINUSE; i++) {
        struct place place =
            network_place(&address->ip, (uint16_t) (ports.last - (site->local_rank + i) % spare));

        descriptor = listen_at(&place);
        address->port = ntohs(place.v4.sin_port);
    }
    address->idle_port =
        ports.first == 0 ? borrow_port(&address->ip) : (uint16_t) (ports.first + kept - 1);
    return descriptor;
}

int fab_contact_listen(struct fab_contact *contact, const struct fab_listen_options *site,
                       int listeners[FAB_LISTENERS_MAX])
{
    struct place place;

    if (getrandom(contact->key, sizeof(contact->key), 0) < 0
        || getrandom(&contact->local_name, sizeof(contact->local_name), 0) < 0) {
        return -errno;
    }
    place = local_place(contact->local_name);
    listeners[0] = listen_at(&place);
    if (listeners[0] < 0) {
        return listeners[0];
    }
    contact->version = FAB_CONTACT_VERSION;
    for (size_t i = 0; i < site->address_count && contact->address_count < FAB_CONTACT_ADDRESSES;
         i++) {
        struct fab_contact_address address = {.ip = site->addresses[i]};
        int descriptor = listen_on_network(site, &address);

        if (descriptor >= 0) {
            contact->addresses[contact->address_count++] = address;
            listeners[contact->address_count] = descriptor;
        }
    }
    return (int) contact->address_count + 1;
}

/* Calling */

size_t fab_contact_count_routes(const struct fab_contact *contact, uint64_t network)
{
    if (contact->version != FAB_CONTACT_VERSION) {
        return 0;
    }
    return contact->network == network ? 1 : fab_min(contact->address_count, FAB_CONTACT_ADDRESSES);
}

/* An address that this host has too, such as that of docker0, would lead back to this host. */
static bool leads_back(const struct place *place, const struct fab_ip *ip)
{
    struct fab_ip source = fab_ip_source_for(&place->any, place->length);

    return fab_ip_is_loopback(ip) || fab_ip_equal(&source, ip);
}

static int start_connect(const struct place *place)
{
    int descriptor = open_socket(place);

    if (descriptor >= 0 && connect(descriptor, &place->any, place->length) != 0
        && errno != EINPROGRESS) {
        return close_for_errno(descriptor);
    }
    return descriptor;
}

static int connect_to_port(const struct fab_ip *ip, uint16_t port)
{
    struct place place = network_place(ip, port);

    return leads_back(&place, ip) ? -EHOSTUNREACH : start_connect(&place);
}

int fab_contact_connect(const struct fab_contact *contact, uint64_t network, size_t route)
{
    struct place place = local_place(contact->local_name);

    return contact->network == network
               ? start_connect(&place)
               : connect_to_port(&contact->addresses[route].ip, contact->addresses[route].port);
}

int fab_contact_knock(const struct fab_contact *contact, uint64_t network, size_t route)
{
    return contact->network == network ? -EINVAL
                                       : connect_to_port(&contact->addresses[route].ip,
                                                         contact->addresses[route].idle_port);
}

bool fab_contact_knock_was_answered(int knock)
{
    int error = -knock;

    if (knock >= 0) {
        error = ETIMEDOUT;
        if (poll(&(struct pollfd){.fd = knock, .events = POLLOUT}, 1, 0) > 0) {
            (void) getsockopt(knock, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
        }
        close(knock);
    }
    return error == 0 || error == ECONNREFUSED;
}

int fab_contact_ask(const struct fab_contact *contact, int descriptor, enum fab_question_kind kind)
{
    struct fab_question question = {.kind = kind};

    memcpy(question.key, contact->key, sizeof(question.key));
    return send(descriptor, &question, sizeof(question), MSG_NOSIGNAL) < 0 ? -errno : 0;
}
