/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads ob1's matching queues from the agent's thread, while the program's threads change them. No
 * lock can be taken, because a communicator may be freed at any time. The memory is therefore read
 * through /proc/self/mem, where a stale address gives an error instead of a crash. The agent uses
 * the result only after the queues have been unchanged for a while.
 */
#include "mca/queues.h"

#include <fcntl.h>
#include <unistd.h>

#include "btl_fabric/util/list.h"
#include "mca/abi/mpi.h"
#include "mca/abi/ob1.h"
#include "mca/abi/symbols.h"

enum {
    ADDRESSES_AT_ONCE = 512,
    ITEMS_OF_A_LIST = FAB_ENVELOPES_REPORTED,
    HANDLES_MAX = 1 << 20
};

static struct {
    uintptr_t communicators; /* 0 if the queues cannot be read */
    size_t array_size;
    size_t mutex_size;
    size_t request_size;
    const struct abi_class *list_class;
    uint32_t own_job;
} ob1;

struct reading {
    int memory;
    struct fab_queues *queues;
    struct fab_sequences sequences;
    uintptr_t
        communicators[FAB_ENVELOPES_REPORTED]; /* the communicator of each envelope in `queues` */
    /* The communicator that is being read */
    uintptr_t communicator;
    struct abi_group group;
};

void mca_btl_fabric_find_queues(void)
{
    static const char *const names[] = {"opal_pointer_array_t_class", "opal_mutex_t_class",
                                        "mca_pml_base_request_t_class", "opal_list_t_class"};
    const struct abi_class *classes[FAB_COUNT(names)];

    ob1.communicators = 0;
    if (!abi_bind_mpi() || !abi_bind_communicators()) {
        return;
    }
    for (size_t i = 0; i < FAB_COUNT(names); i++) {
        classes[i] = abi_find_in_libmpi(names[i]);
        if (classes[i] == NULL) {
            return;
        }
    }
    ob1.array_size = classes[0]->instance_size;
    ob1.mutex_size = classes[1]->instance_size;
    ob1.request_size = classes[2]->instance_size;
    ob1.list_class = classes[3];
    ob1.own_job = abi_own_name().job;
    ob1.communicators = (uintptr_t) abi_find_in_libmpi("ompi_mpi_communicators");
}

static bool peek(const struct reading *reading, uintptr_t address, void *into, size_t size)
{
    return address != 0 && pread(reading->memory, into, size, (off_t) address) == (ssize_t) size;
}

#define PEEK(reading, address, object) peek(reading, address, &(object), sizeof(object))

static uint64_t rank_in_job(const struct reading *reading, int rank)
{
    struct abi_name name = {0};
    struct abi_proc proc;
    uintptr_t word;

    if (rank < 0 || rank >= reading->group.size
        || !PEEK(reading, (uintptr_t) reading->group.procs + sizeof(word) * (size_t) rank, word)) {
        return FAB_OF_ANOTHER_JOB;
    }
    if (word % 2 != 0) {
        name = abi_name_in_word(word);
    } else if (PEEK(reading, word, proc)) {
        name = proc.name;
    }
    return name.job == ob1.own_job ? name.rank : FAB_OF_ANOTHER_JOB;
}

/*
 * For MPI_ANY_SOURCE, checking the group's first and last ranks is enough: a group that merges two
 * jobs starts with one job and ends with the other.
 */
static uint64_t peer_of(const struct reading *reading, int source)
{
    if (source != ABI_ANY_SOURCE) {
        return rank_in_job(reading, source);
    }
    return rank_in_job(reading, 0) < FAB_ANY
                   && rank_in_job(reading, reading->group.size - 1) < FAB_ANY
               ? FAB_ANY
               : FAB_OF_ANOTHER_JOB;
}

/* Receives and messages may each fill half of `envelopes`, so that neither crowds the other out. */
static void add_envelope(struct reading *reading, struct fab_envelope envelope, int source, int tag)
{
    struct fab_queues *queues = reading->queues;
    size_t alike = 0;

    envelope.peer = peer_of(reading, source);
    envelope.tag = tag >= 0 ? (uint64_t) tag : tag == ABI_ANY_TAG ? FAB_ANY : FAB_OF_A_COLLECTIVE;
    envelope.communicator = queues->count;
    for (size_t i = 0; i < queues->count; i++) {
        struct fab_envelope *known = &queues->envelopes[i];

        alike += known->has_arrived == envelope.has_arrived;
        if (reading->communicators[i] != reading->communicator) {
            continue;
        }
        envelope.communicator = known->communicator;
        if (known->has_arrived == envelope.has_arrived && known->peer == envelope.peer
            && known->tag == envelope.tag) {
            known->holds_sender |= envelope.holds_sender;
            return;
        }
    }
    if (alike == FAB_ENVELOPES_REPORTED / 2) {
        queues->untold++;
        return;
    }
    reading->communicators[queues->count] = reading->communicator;
    queues->envelopes[queues->count++] = envelope;
}

static void read_item(struct reading *reading, uintptr_t item, bool is_message)
{
    struct abi_ob1_message message;
    int32_t source;
    int32_t tag;

    if (is_message && PEEK(reading, item, message)) {
        add_envelope(reading,
                     (struct fab_envelope){.has_arrived = true,
                                           .holds_sender = message.header_type != ABI_EAGER_HEADER},
                     message.source, message.tag);
    } else if (!is_message && PEEK(reading, item + ob1.request_size - ABI_SOURCE_FROM_END, source)
               && PEEK(reading, item + ob1.request_size - ABI_TAG_FROM_END, tag)) {
        add_envelope(reading, (struct fab_envelope){0}, source, tag);
    }
}

static void read_list(struct reading *reading, const struct abi_list *list, bool has_messages)
{
    struct abi_list_item item = list->sentinel;
    size_t count = fab_min(list->length, ITEMS_OF_A_LIST);

    if (list->object.its_class != ob1.list_class) {
        reading->queues->are_known = false;
        return;
    }
    reading->queues->untold += list->length - count;
    for (uintptr_t address = item.next; count-- > 0 && PEEK(reading, address, item);
         address = item.next) {
        read_item(reading, address, has_messages);
    }
}

/* Calls `visit` for each address in the array that is not 0. */
static void read_array(struct reading *reading, uintptr_t array, size_t count,
                       void (*visit)(struct reading *reading, uintptr_t address))
{
    uintptr_t addresses[ADDRESSES_AT_ONCE];

    for (size_t first = 0; first < fab_min(count, HANDLES_MAX); first += ADDRESSES_AT_ONCE) {
        size_t length = fab_min(count - first, ADDRESSES_AT_ONCE);

        if (!peek(reading, array + first * sizeof(uintptr_t), addresses,
                  length * sizeof(uintptr_t))) {
            return;
        }
        for (size_t i = 0; i < length; i++) {
            if (addresses[i] != 0) {
                visit(reading, addresses[i]);
            }
        }
    }
}

static void read_peer(struct reading *reading, uintptr_t address)
{
    struct abi_ob1_peer peer;

    if (PEEK(reading, address, peer)) {
        reading->sequences.messages += (uint64_t) peer.messages_sent + peer.messages_arrived;
        read_list(reading, &peer.receives, false);
        read_list(reading, &peer.messages, true);
    }
}

/*
 * The reads may fail: while a communicator is being created, its entry in Open MPI's table is its
 * parent's address, or not an address at all.
 */
static void read_communicator(struct reading *reading, uintptr_t address)
{
    struct abi_communicator_fields fields;
    struct abi_ob1_communicator start;
    struct abi_list wild_receives;
    struct abi_ob1_peers peers;
    uintptr_t list_at;

    if (!PEEK(reading, address + abi_fields_offset(), fields)
        || !PEEK(reading, (uintptr_t) fields.of_pml, start)) {
        return;
    }
    list_at = (uintptr_t) fields.of_pml + sizeof(start) + ob1.mutex_size;
    if (PEEK(reading, list_at, wild_receives)
        && PEEK(reading, list_at + sizeof(wild_receives) + ob1.mutex_size, peers)
        && PEEK(reading, (uintptr_t) fields.remote_group, reading->group)) {
        reading->communicator = address;
        reading->sequences.receives += start.receives_posted;
        read_list(reading, &wild_receives, false);
        if (peers.count == (size_t) reading->group.size) {
            read_array(reading, peers.array, peers.count, read_peer);
        } else {
            reading->queues->are_known = false;
        }
    }
}

struct fab_sequences mca_btl_fabric_read_queues(struct fab_queues *queues)
{
    struct reading reading = {open("/proc/self/mem", O_RDONLY | O_CLOEXEC), .queues = queues};
    uintptr_t end = ob1.communicators + ob1.array_size;
    uintptr_t handles;
    int count;

    if (ob1.communicators != 0 && PEEK(&reading, end - ABI_SIZE_FROM_END, count)
        && PEEK(&reading, end - ABI_HANDLES_FROM_END, handles)) {
        queues->are_known = true;
        read_array(&reading, handles, (size_t) count, read_communicator);
    }
    if (!queues->are_known) {
        *queues = (struct fab_queues){0};
    }
    if (reading.memory >= 0) {
        close(reading.memory);
    }
    return reading.sequences;
}
