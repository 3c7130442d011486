/* SPDX-License-Identifier: BSD-3-Clause */
/* A channel over a bare TCP socket that is polled without pause. MPI only passes the address. */
#include "test/bench/bench.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int connection;

static int must(int result, const char *call)
{
    if (result < 0) {
        fail("%s: %s", call, strerror(errno));
    }
    return result;
}

static size_t progress_of(ssize_t result, const char *call)
{
    if (result == 0) {
        fail("%s: the peer has gone", call);
    }
    return result < 0 && errno == EAGAIN ? 0 : (size_t) must((int) result, call);
}

static void send_messages(const void *buffer, size_t bytes, int count)
{
    for (int i = 0; i < count; i++) {
        for (size_t done = 0; done < bytes;) {
            const char *rest = (const char *) buffer + done;

            done += progress_of(send(connection, rest, bytes - done, MSG_DONTWAIT), "send");
        }
    }
}

static void receive_messages(void *buffer, size_t bytes, int count)
{
    for (int i = 0; i < count; i++) {
        for (size_t done = 0; done < bytes;) {
            char *rest = (char *) buffer + done;

            done += progress_of(recv(connection, rest, bytes - done, MSG_DONTWAIT), "recv");
        }
    }
}

static void close_connection(void)
{
    close(connection);
}

/* Listens on the address of this host's name. */
static void listen_here(int listener, struct sockaddr_in *address)
{
    const struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    socklen_t length = sizeof(*address);
    char host[NI_MAXHOST];

    must(gethostname(host, sizeof(host)), "gethostname");
    if (getaddrinfo(host, NULL, &hints, &found) != 0) {
        fail("%s has no address", host);
    }
    must(bind(listener, found->ai_addr, found->ai_addrlen), "bind");
    freeaddrinfo(found);
    must(listen(listener, 1), "listen");
    must(getsockname(listener, (struct sockaddr *) address, &length), "getsockname");
}

const struct channel *socket_channel(void)
{
    static const struct channel channel = {send_messages, receive_messages, close_connection};
    int own = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
    struct sockaddr_in address = {0};
    const int on = 1;

    if (rank == 0) {
        listen_here(own, &address);
    }
    MPI_Bcast(&address, sizeof(address), MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        connection = must(accept(own, NULL, NULL), "accept");
        close(own);
    } else {
        must(connect(own, (struct sockaddr *) &address, sizeof(address)), "connect");
        connection = own;
    }
    must(setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), "setsockopt");
    return &channel;
}
