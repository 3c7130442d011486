/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Descriptors, sends and receives. A contiguous message costs one descriptor from a free list, or
 * none through sendi, and its data is not copied here.
 */
#include "mca/btl_fabric.h"

#include <rdma/fi_errno.h>
#include <stdalign.h>

#include "mca/abi/convertor.h"
#include "mca/pool.h"

/* ob1's message tags. They are repeated here because ob1's header belongs to a higher layer. */
enum {
    /*
     * A whole eager message. It is the only kind that is marked `may_hold` (may wait for a batch),
     * because ob1 awaits no answer to it, as it does in the steps of a rendezvous.
     */
    TAG_MATCH = ABI_PML_TAGS + 1,
    TAG_RGET = ABI_PML_TAGS + 3, /* the start of a rendezvous whose receiver gets the data */
};

enum size_class {
    SMALL,
    MEDIUM,
    LARGE,
    SIZE_CLASSES
};

enum {
    SMALL_CAPACITY = 384,             /* any header, or what ob1 offers to sendi */
    MEDIUM_CAPACITY = 8 * 1024 + 128, /* longer data is packed straight into a packet */
};

struct fragment {
    struct abi_descriptor super;
    struct abi_segment segments[2]; /* `data` or a borrowed packet; a payload or nothing */
    struct pool *home;
    struct abi_endpoint *endpoint;
    struct fab_op op;
    alignas(16) unsigned char data[];
};

static struct pool fragments[SIZE_CLASSES];
static size_t large_capacity;

static inline void release(struct fragment *fragment)
{
    if (FAB_UNLIKELY(fragment->op.message.packet != NULL)) {
        fab_return_packet(mca_btl_fabric.transport, fragment->op.message.packet);
        fragment->op.message.packet = NULL;
    }
    pool_return(fragment->home, fragment);
}

static inline void finish(struct fragment *fragment, bool call_back, int status)
{
    struct abi_descriptor *descriptor = &fragment->super;
    /* Read the flag first, because the callback may free a descriptor that the caller owns. */
    bool ours = descriptor->flags & ABI_BTL_FREES_IT;

    if (call_back && descriptor->callback != NULL) {
        descriptor->callback(&mca_btl_fabric.super, fragment->endpoint, descriptor, status);
    }
    if (ours) {
        release(fragment);
    }
}

static void complete(struct fab_op *op, int status)
{
    struct fragment *fragment = FAB_CONTAINER(op, struct fragment, op);

    if (FAB_LIKELY(status == 0)) {
        finish(fragment, true, ABI_SUCCESS);
    } else {
        /*
         * Skip the callback while the launcher ends the job, so that no send appears to complete.
         */
        finish(fragment, !mca_btl_fabric.ending, ABI_UNREACHABLE);
    }
}

/* Sets the fields that are the same for every message, once for each item of the pool. */
static void construct(struct pool *home, void *item)
{
    struct fragment *fragment = item;

    *fragment = (struct fragment){
        .super = {.segments = fragment->segments, .order = ABI_ANY_ORDER},
        .home = home,
        .op = {.kind = FAB_OP_SEND, .complete = complete},
    };
}

static void open_class(enum size_class class, size_t capacity, size_t growth)
{
    pool_open(&fragments[class], sizeof(struct fragment) + capacity, growth, construct);
}

void mca_btl_fabric_send_open(void)
{
    const struct abi_btl *btl = &mca_btl_fabric.super;

    large_capacity = fab_max(btl->eager_limit, btl->max_send_size) + SMALL_CAPACITY;
    open_class(SMALL, SMALL_CAPACITY, 64);
    open_class(MEDIUM, MEDIUM_CAPACITY, 16);
    open_class(LARGE, large_capacity, 1);
}

void mca_btl_fabric_send_close(void)
{
    for (size_t i = 0; i < SIZE_CLASSES; i++) {
        pool_close(&fragments[i]);
    }
}

static inline struct fragment *acquire(size_t size, uint32_t flags)
{
    enum size_class class = SMALL;
    struct fragment *fragment;

    if (FAB_UNLIKELY(size > SMALL_CAPACITY)) {
        if (size > large_capacity) {
            return NULL;
        }
        class = size <= MEDIUM_CAPACITY ? MEDIUM : LARGE;
    }
    fragment = pool_take(&fragments[class]);
    if (FAB_UNLIKELY(fragment == NULL)) {
        return NULL;
    }
    fragment->super.segment_count = 1;
    fragment->super.callback = NULL;
    fragment->super.flags = flags;
    fragment->segments[0] = (struct abi_segment){.address = fragment->data, .length = size};
    fragment->segments[1] = (struct abi_segment){.length = 0};
    return fragment;
}

struct abi_descriptor *mca_btl_fabric_alloc(struct abi_btl *btl, struct abi_endpoint *endpoint,
                                            uint8_t order, size_t size, uint32_t flags)
{
    (void) btl, (void) endpoint, (void) order;
    return (struct abi_descriptor *) acquire(size, flags);
}

int mca_btl_fabric_free(struct abi_btl *btl, struct abi_descriptor *descriptor)
{
    (void) btl;
    release((struct fragment *) descriptor);
    return ABI_SUCCESS;
}

/* Returns NULL if the transport has no packet to lend. */
static struct fragment *acquire_in_packet(struct fab_peer *peer, size_t size, uint32_t flags)
{
    struct fragment *fragment = acquire(0, flags);

    if (fragment == NULL) {
        return NULL;
    }
    fragment->segments[0].length = size;
    fragment->op.message.packet = fab_borrow_packet(peer, size, &fragment->segments[0].address);
    if (fragment->op.message.packet == NULL) {
        release(fragment);
        return NULL;
    }
    return fragment;
}

/* Packs the data into the descriptor's one segment, after `reserve` bytes of header. */
FAB_OUT_OF_LINE static struct abi_descriptor *prepare_packed(struct fab_peer *peer,
                                                             struct abi_convertor *convertor,
                                                             size_t reserve, size_t *size,
                                                             uint32_t flags)
{
    size_t length = fab_min(reserve + *size, large_capacity);
    struct fragment *fragment =
        length > MEDIUM_CAPACITY ? acquire_in_packet(peer, length, flags) : NULL;
    uint32_t vector_count = 1;
    struct iovec vector;

    if (fragment == NULL && (fragment = acquire(length, flags)) == NULL) {
        return NULL;
    }
    vector.iov_base = (char *) fragment->segments[0].address + reserve;
    vector.iov_len = length - reserve;
    *size = vector.iov_len;
    if (*size > 0 && ompi.opal_convertor_pack(convertor, &vector, &vector_count, size) < 0) {
        release(fragment);
        return NULL;
    }
    fragment->segments[0].length = reserve + *size;
    return &fragment->super;
}

struct abi_descriptor *mca_btl_fabric_prepare_src(struct abi_btl *btl,
                                                  struct abi_endpoint *endpoint,
                                                  struct abi_convertor *convertor, uint8_t order,
                                                  size_t reserve, size_t *size, uint32_t flags)
{
    struct fab_peer *peer = mca_btl_fabric_peer(endpoint);
    struct fragment *fragment;

    (void) btl, (void) order;
    /* A message to self is delivered straight from the descriptor, so it needs one segment. */
    if (FAB_UNLIKELY(*size == 0 || peer == mca_btl_fabric.self || !abi_is_plain(convertor))) {
        return prepare_packed(peer, convertor, reserve, size, flags);
    }
    fragment = acquire(reserve, flags);
    if (FAB_UNLIKELY(fragment == NULL)) {
        return NULL;
    }
    /* There is no need to advance the convertor, because ob1 positions it for each fragment. */
    fragment->segments[1] = (struct abi_segment){abi_next_byte(convertor), *size};
    fragment->super.segment_count = 2;
    return &fragment->super;
}

FAB_FLAT int mca_btl_fabric_send(struct abi_btl *btl, struct abi_endpoint *endpoint,
                                 struct abi_descriptor *descriptor, uint8_t tag)
{
    struct fragment *fragment = (struct fragment *) descriptor;
    int status;

    (void) btl;
    fragment->endpoint = endpoint;
    fragment->op.message = (struct fab_message){
        .tag = tag,
        .may_hold = tag == TAG_MATCH,
        .expects_get = tag == TAG_RGET,
        .header = fragment->segments[0].address,
        .header_length = fragment->segments[0].length,
        .payload = fragment->segments[1].address,
        .payload_length = fragment->segments[1].length,
        .packet = fragment->op.message.packet,
    };
    status = fab_submit(mca_btl_fabric_peer(endpoint), &fragment->op);
    if (status == FAB_PENDING) {
        return ABI_SUCCESS;
    }
    if (FAB_UNLIKELY(status < 0)) {
        return status == -FI_ENOMEM ? ABI_OUT_OF_RESOURCE : ABI_UNREACHABLE;
    }
    finish(fragment, descriptor->flags & ABI_ALWAYS_CALL_BACK, ABI_SUCCESS);
    return 1;
}

static inline bool send_now(struct fab_peer *peer, struct abi_convertor *convertor, void *header,
                            size_t header_size, size_t payload_size, uint8_t tag)
{
    struct fab_message message = {
        .tag = tag,
        .may_hold = tag == TAG_MATCH,
        .header = header,
        .header_length = header_size,
        .payload_length = payload_size,
    };

    /* With no payload, the convertor is not valid. */
    if (payload_size > 0) {
        if (!abi_is_plain(convertor)) {
            return false;
        }
        message.payload = abi_next_byte(convertor);
    }
    return fab_send_now(peer, &message);
}

FAB_FLAT int mca_btl_fabric_sendi(struct abi_btl *btl, struct abi_endpoint *endpoint,
                                  struct abi_convertor *convertor, void *header, size_t header_size,
                                  size_t payload_size, uint8_t order, uint32_t flags, uint8_t tag,
                                  struct abi_descriptor **descriptor)
{
    struct fab_peer *peer = mca_btl_fabric_peer(endpoint);

    if (peer != mca_btl_fabric.self
        && send_now(peer, convertor, header, header_size, payload_size, tag)) {
        return ABI_SUCCESS;
    }
    if (descriptor != NULL) {
        *descriptor = mca_btl_fabric_alloc(btl, endpoint, order, header_size + payload_size, flags);
    }
    return ABI_OUT_OF_RESOURCE;
}

void mca_btl_fabric_receive(void *context, struct fab_peer *peer, uint8_t tag, void *data,
                            size_t length)
{
    struct abi_segment segment = {.address = data, .length = length};
    const struct abi_receiver *receiver =
        tag < ABI_TAG_COUNT ? &(*ompi.mca_btl_base_active_message_trigger)[tag] : NULL;

    (void) context;
    if (FAB_UNLIKELY(tag >= ABI_TAG_COUNT || receiver->callback == NULL)) {
        mca_btl_fabric_warning("tag",
                               "dropped a message from rank %u, as nothing here receives tag %u; "
                               "do all ranks run the same Open MPI, with the same PML?",
                               fab_peer_name(peer).rank, tag);
        return;
    }
    abi_deliver(&mca_btl_fabric.super, mca_btl_fabric_endpoint(peer), tag, receiver, &segment);
}
