/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens and reads this process's mailbox, and writes to its neighbours' mailboxes. */
#include "btl_fabric/win/mailbox.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    /* Rings are smaller on a host with more ranks, so that a mailbox stays within this total. */
    RINGS_TOTAL = 4 << 20,
    RING_LARGEST = 256 << 10,
    RING_SMALLEST = 32 << 10,
    /* Extra rings for processes of other jobs. An unused ring takes no memory. */
    SPARE_RINGS = 32,
    DATAGRAMS_PER_DRAIN = 8,
};

enum bell {
    QUIET,
    RUNG,
    ASLEEP, /* as QUIET, but a thread may be asleep on the doorbell socket */
};

/* Occupies the segment's first page. The rings follow. */
struct fab_mailbox_header {
    atomic_uint bell;
    alignas(FAB_CACHE_LINE) uint64_t secret;
    uint32_t ring_size;
    uint32_t ring_limit;
    atomic_uint rings_taken; /* exceeds `ring_limit` once a neighbour has found no ring free */
    atomic_bool closed;
    socklen_t doorbell_length;
    struct sockaddr_un doorbell;
};

static size_t header_size(void)
{
    return (size_t) getpagesize();
}

static struct fab_neighbour *neighbour_at(struct fab_list *entry)
{
    return FAB_CONTAINER(entry, struct fab_neighbour, on_mailbox);
}

/* Life cycle */

static size_t ring_size_for(unsigned ranks)
{
    size_t size = RING_LARGEST;

    while (size > RING_SMALLEST && size * ranks > RINGS_TOTAL) {
        size /= 2;
    }
    return fab_max(size, (size_t) getpagesize());
}

/* Binding without a name makes the kernel choose an abstract address, which leaves no file. */
static int open_doorbell(struct fab_mailbox_header *header)
{
    int doorbell = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct sockaddr *address = (struct sockaddr *) &header->doorbell;

    header->doorbell.sun_family = AF_UNIX;
    header->doorbell_length = sizeof(header->doorbell);
    if (doorbell >= 0
        && (bind(doorbell, address, sizeof(sa_family_t)) != 0
            || getsockname(doorbell, address, &header->doorbell_length) != 0)) {
        close(doorbell);
        return -1;
    }
    return doorbell;
}

static bool set_up(struct fab_mailbox *mailbox, size_t ring_size, unsigned ring_limit)
{
    struct fab_mailbox_header *header;
    uint64_t offset;

    mailbox->size = header_size() + ring_limit * ring_size;
    header = fab_segment_grow(&mailbox->segment, mailbox->size, &offset);
    if (header == NULL) {
        return false;
    }
    mailbox->doorbell = open_doorbell(header);
    if (mailbox->doorbell < 0) {
        munmap(header, mailbox->size);
        return false;
    }
    header->secret = mailbox->segment.name.secret;
    header->ring_size = (uint32_t) ring_size;
    header->ring_limit = ring_limit;
    for (size_t i = 0; i < ring_limit; i++) {
        void *ring = (uint8_t *) header + header_size() + i * ring_size;

        mailbox->rings[i] = fab_ring_end_of(ring, ring_size);
    }
    fab_list_init(&mailbox->neighbours);
    mailbox->header = header;
    return true;
}

bool fab_mailbox_open(struct fab_mailbox *mailbox, unsigned ranks, uint64_t secret)
{
    unsigned ring_limit = ranks + SPARE_RINGS;

    mailbox->rings = calloc(ring_limit, sizeof(*mailbox->rings));
    if (mailbox->rings != NULL && fab_segment_open(&mailbox->segment, secret)
        && set_up(mailbox, ring_size_for(ranks), ring_limit)) {
        return true;
    }
    fab_segment_close(&mailbox->segment);
    free(mailbox->rings);
    mailbox->rings = NULL;
    return false;
}

void fab_mailbox_close(struct fab_mailbox *mailbox)
{
    struct fab_mailbox_header *header = mailbox->header;

    if (header == NULL) {
        return;
    }
    FAB_LIST_EACH (entry, &mailbox->neighbours) {
        struct fab_neighbour *neighbour = neighbour_at(entry);

        if (neighbour->header != NULL) {
            munmap(neighbour->ring.ring, neighbour->header->ring_size);
            munmap(neighbour->header, header_size());
        }
        free(neighbour);
    }
    header->closed = true;
    mailbox->header = NULL;
    munmap(header, mailbox->size);
    close(mailbox->doorbell);
    fab_segment_close(&mailbox->segment);
    free(mailbox->rings);
}

/* Neighbours */

static struct fab_neighbour *find_neighbour(struct fab_mailbox *mailbox, uint64_t secret)
{
    FAB_LIST_EACH (entry, &mailbox->neighbours) {
        if (neighbour_at(entry)->name.secret == secret) {
            return neighbour_at(entry);
        }
    }
    return NULL;
}

/*
 * Claims and maps a ring in a neighbour's mailbox. The secret is compared because a file on another
 * host may have the same process, descriptor, device and inode numbers.
 */
static struct fab_ring *take_ring(const struct fab_segment_name *name,
                                  struct fab_mailbox_header *header)
{
    uint64_t index;

    if (header->secret != name->secret
        || (index = atomic_fetch_add(&header->rings_taken, 1)) >= header->ring_limit) {
        return NULL;
    }
    return fab_segment_map(name, header_size() + index * header->ring_size, header->ring_size);
}

static void reach(struct fab_neighbour *neighbour)
{
    struct fab_mailbox_header *header = fab_segment_map(&neighbour->name, 0, header_size());
    struct fab_ring *ring = header != NULL ? take_ring(&neighbour->name, header) : NULL;

    if (ring != NULL) {
        ring->writer = neighbour->own->segment.name.secret;
        neighbour->header = header;
        neighbour->ring = fab_ring_end_of(ring, header->ring_size);
    } else if (header != NULL) {
        munmap(header, header_size());
    }
}

struct fab_neighbour *fab_mailbox_meet(struct fab_mailbox *mailbox,
                                       const struct fab_segment_name *name)
{
    struct fab_neighbour *neighbour;

    if (!fab_mailbox_is_open(mailbox) || name->secret == 0) {
        return NULL;
    }
    neighbour = find_neighbour(mailbox, name->secret);
    if (neighbour == NULL && (neighbour = calloc(1, sizeof(*neighbour))) != NULL) {
        neighbour->own = mailbox;
        neighbour->name = *name;
        fab_list_append(&mailbox->neighbours, &neighbour->on_mailbox);
        reach(neighbour);
    }
    return neighbour != NULL && neighbour->header != NULL ? neighbour : NULL;
}

bool fab_mailbox_find_gone(struct fab_mailbox *mailbox)
{
    bool any = false;

    FAB_LIST_EACH (entry, &mailbox->neighbours) {
        struct fab_neighbour *neighbour = neighbour_at(entry);

        if (neighbour->header != NULL && !neighbour->is_gone) {
            neighbour->is_gone = neighbour->header->closed
                                 || (kill(neighbour->name.process, 0) != 0 && errno == ESRCH);
            any |= neighbour->is_gone;
        }
    }
    return any;
}

/* Writing */

/* If the datagram is lost, the neighbour still sees the bell at its next tick. */
static void ring_bell(const struct fab_neighbour *neighbour)
{
    struct fab_mailbox_header *header = neighbour->header;

    if (atomic_exchange(&header->bell, RUNG) == ASLEEP) {
        (void) sendto(neighbour->own->doorbell, "", 1, MSG_NOSIGNAL,
                      (const struct sockaddr *) &header->doorbell, header->doorbell_length);
    }
}

void fab_neighbour_send(struct fab_neighbour *neighbour)
{
    if (fab_ring_publish(&neighbour->ring)) {
        ring_bell(neighbour);
    }
}

void *fab_neighbour_add(struct fab_neighbour *neighbour, uint8_t type, uint8_t tag, size_t length)
{
    /*
     * Publish the earlier frames, so that the neighbour can work on them while we copy a long one.
     */
    if (length > fab_ring_frame_limit(&neighbour->ring) / 2) {
        fab_neighbour_send(neighbour);
    }
    return fab_ring_add(&neighbour->ring, type, tag, length);
}

/* Reading */

/*
 * Stops after one ring's capacity of frames, which covers all that the ring held at the start. A
 * writer that adds more rings the bell again.
 */
static int read_ring(struct fab_mailbox *mailbox, struct fab_ring_end *reader,
                     fab_mail_handler *handler, void *context)
{
    uint64_t end = reader->position + reader->capacity;
    const struct fab_neighbour *writer;
    struct fab_frame frame;
    int count = 0;

    for (; reader->position < end && fab_ring_peek(reader, &frame); count++) {
        handler(context, reader->ring->writer, &frame);
        fab_ring_consume(reader, &frame);
    }
    if (count > 0 && fab_ring_take_waiter(reader)
        && (writer = find_neighbour(mailbox, reader->ring->writer)) != NULL
        && writer->header != NULL) {
        ring_bell(writer);
    }
    return count;
}

int fab_mailbox_read(struct fab_mailbox *mailbox, fab_mail_handler *handler, void *context)
{
    struct fab_mailbox_header *header = mailbox->header;
    size_t rings;
    int count = 0;

    if (FAB_LIKELY(FAB_PEEK(header->bell) != RUNG)) {
        return 0;
    }
    (void) atomic_exchange(&header->bell, QUIET);
    rings = fab_min(header->rings_taken, header->ring_limit);
    for (size_t i = 0; i < rings; i++) {
        count += read_ring(mailbox, &mailbox->rings[i], handler, context);
    }
    return count;
}

bool fab_mailbox_prepare_to_sleep(struct fab_mailbox *mailbox)
{
    unsigned bell = QUIET;
    char byte;

    /* Drain the datagrams of earlier wake-ups, which would end the sleep at once. */
    for (int i = 0; i < DATAGRAMS_PER_DRAIN && recv(mailbox->doorbell, &byte, 1, 0) >= 0; i++) {
    }
    return atomic_compare_exchange_strong(&mailbox->header->bell, &bell, ASLEEP) || bell == ASLEEP;
}
