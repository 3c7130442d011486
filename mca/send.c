/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Descriptors, sends and receives. A contiguous message costs one descriptor from a free list, or
 * none through sendi, and its data is not copied here.
 */
#include "mca/btl_fabric.h"

#include <rdma/fi_errno.h>
#include <stdalign.h>

/* From ob1, whose header belongs to a layer above. */
enum {
    TAG_MATCH = MCA_BTL_TAG_PML + 1, /* a whole eager message: its request is still open */
    TAG_RNDV = MCA_BTL_TAG_PML + 2,  /* the start of a rendezvous */
    TAG_RGET = MCA_BTL_TAG_PML + 3,  /* the same, for a receiver that is to get the data */
    TAG_FRAG = MCA_BTL_TAG_PML + 6,  /* a later part of a rendezvous */
};

enum size_class {
    SMALL,
    MEDIUM,
    LARGE,
    SIZE_CLASSES
};

enum {
    SMALL_CAPACITY = 384, /* any header, or what ob1 offers to sendi */
    MEDIUM_CAPACITY = 8 * 1024 + 128,
    CACHE_LINE = 64,
};

struct fragment {
    mca_btl_base_descriptor_t super;
    mca_btl_base_segment_t segments[2]; /* the start of `data`, and a payload or nothing */
    opal_free_list_t *home;
    mca_btl_fabric_endpoint_t *endpoint;
    struct fab_op op;
    alignas(16) unsigned char data[];
};

static opal_free_list_t fragments[SIZE_CLASSES];
static size_t large_capacity;

static inline void release(struct fragment *fragment)
{
    return_item(fragment->home, &fragment->super.super);
}

static inline void finish(struct fragment *fragment, bool call_back, int status)
{
    mca_btl_base_descriptor_t *descriptor = &fragment->super;
    /* Read first: the callback may free a descriptor that is the caller's. */
    bool ours = descriptor->des_flags & MCA_BTL_DES_FLAGS_BTL_OWNERSHIP;

    if (call_back && descriptor->des_cbfunc != NULL) {
        descriptor->des_cbfunc(&mca_btl_fabric.super, fragment->endpoint, descriptor, status);
    }
    if (ours) {
        release(fragment);
    }
}

static void complete(struct fab_op *op, int status)
{
    struct fragment *fragment = FAB_CONTAINER(op, struct fragment, op);

    if (FAB_LIKELY(status == 0)) {
        finish(fragment, true, OPAL_SUCCESS);
    } else {
        /* While the launcher ends the job, nothing may seem to complete. */
        finish(fragment, !mca_btl_fabric.ending, OPAL_ERR_UNREACH);
    }
}

/* Sets, once, what is the same for every message. */
static int construct(opal_free_list_item_t *item, void *home)
{
    struct fragment *fragment = (struct fragment *) item;

    fragment->super.des_segments = fragment->segments;
    fragment->super.order = MCA_BTL_NO_ORDER;
    fragment->segments[0].seg_addr.pval = fragment->data;
    fragment->home = home;
    fragment->op = (struct fab_op){.kind = FAB_OP_SEND, .complete = complete};
    return OPAL_SUCCESS;
}

static void open_class(enum size_class class, size_t capacity, int growth)
{
    opal_free_list_t *list = &fragments[class];

    /* It starts empty, so this cannot fail. */
    OBJ_CONSTRUCT(list, opal_free_list_t);
    (void) opal_free_list_init(list, sizeof(struct fragment) + capacity, CACHE_LINE,
                               OBJ_CLASS(mca_btl_base_descriptor_t), 0, 0, 0, -1, growth, NULL, 0,
                               NULL, construct, list);
}

void mca_btl_fabric_send_open(void)
{
    const mca_btl_base_module_t *btl = &mca_btl_fabric.super;

    large_capacity = fab_max(btl->btl_eager_limit, btl->btl_max_send_size) + SMALL_CAPACITY;
    open_class(SMALL, SMALL_CAPACITY, 64);
    open_class(MEDIUM, MEDIUM_CAPACITY, 16);
    open_class(LARGE, large_capacity, 1);
}

void mca_btl_fabric_send_close(void)
{
    for (size_t i = 0; i < SIZE_CLASSES; i++) {
        OBJ_DESTRUCT(&fragments[i]);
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
    fragment = take_item(&fragments[class]);
    if (FAB_UNLIKELY(fragment == NULL)) {
        return NULL;
    }
    fragment->super.des_segment_count = 1;
    fragment->super.des_cbfunc = NULL;
    fragment->super.des_flags = flags;
    fragment->segments[0].seg_len = size;
    fragment->segments[1] = (mca_btl_base_segment_t){.seg_len = 0};
    return fragment;
}

mca_btl_base_descriptor_t *mca_btl_fabric_alloc(mca_btl_base_module_t *btl,
                                                mca_btl_fabric_endpoint_t *endpoint, uint8_t order,
                                                size_t size, uint32_t flags)
{
    (void) btl, (void) endpoint, (void) order;
    return (mca_btl_base_descriptor_t *) acquire(size, flags);
}

int mca_btl_fabric_free(mca_btl_base_module_t *btl, mca_btl_base_descriptor_t *descriptor)
{
    (void) btl;
    release((struct fragment *) descriptor);
    return OPAL_SUCCESS;
}

static inline void set_payload(struct fragment *fragment, void *data, size_t size)
{
    fragment->segments[1] = (mca_btl_base_segment_t){.seg_addr.pval = data, .seg_len = size};
    fragment->super.des_segment_count = 2;
}

/* Unless it must stay in `one_chunk`, the data is a payload, which the transport may borrow. */
FAB_OUT_OF_LINE static mca_btl_base_descriptor_t *prepare_packed(opal_convertor_t *convertor,
                                                                 size_t reserve, size_t *size,
                                                                 uint32_t flags, bool one_chunk)
{
    struct fragment *fragment = acquire(fab_min(reserve + *size, large_capacity), flags);
    uint32_t vector_count = 1;
    struct iovec vector;

    if (fragment == NULL) {
        return NULL;
    }
    vector.iov_base = fragment->data + reserve;
    vector.iov_len = fragment->segments[0].seg_len - reserve;
    *size = vector.iov_len;
    if (*size > 0 && opal_convertor_pack(convertor, &vector, &vector_count, size) < 0) {
        release(fragment);
        return NULL;
    }
    fragment->segments[0].seg_len = reserve + (one_chunk ? *size : 0);
    if (!one_chunk) {
        set_payload(fragment, fragment->data + reserve, *size);
    }
    return &fragment->super;
}

mca_btl_base_descriptor_t *mca_btl_fabric_prepare_src(mca_btl_base_module_t *btl,
                                                      mca_btl_fabric_endpoint_t *endpoint,
                                                      opal_convertor_t *convertor, uint8_t order,
                                                      size_t reserve, size_t *size, uint32_t flags)
{
    /* A message to self is delivered from the descriptor. */
    bool one_chunk = *size == 0 || mca_btl_fabric_peer(endpoint) == mca_btl_fabric.self;
    struct fragment *fragment;
    void *payload;

    (void) btl, (void) order;
    if (FAB_UNLIKELY(one_chunk || !compat_is_plain(convertor))) {
        return prepare_packed(convertor, reserve, size, flags, one_chunk);
    }
    fragment = acquire(reserve, flags);
    if (FAB_UNLIKELY(fragment == NULL)) {
        return NULL;
    }
    /* The convertor stays where it is: ob1 positions it for each fragment. */
    opal_convertor_get_current_pointer(convertor, &payload);
    set_payload(fragment, payload, *size);
    return &fragment->super;
}

FAB_FLAT int mca_btl_fabric_send(mca_btl_base_module_t *btl, mca_btl_fabric_endpoint_t *endpoint,
                                 mca_btl_base_descriptor_t *descriptor, mca_btl_base_tag_t tag)
{
    struct fragment *fragment = (struct fragment *) descriptor;
    int status;

    (void) btl;
    fragment->endpoint = endpoint;
    fragment->op.message = (struct fab_message){
        .tag = tag,
        .may_hold = tag == TAG_MATCH,
        .may_zero_copy = tag == TAG_FRAG || tag == TAG_RNDV,
        .invites_get = tag == TAG_RGET,
        .header = fragment->data,
        .header_length = fragment->segments[0].seg_len,
        .payload = fragment->segments[1].seg_addr.pval,
        .payload_length = fragment->segments[1].seg_len,
    };
    status = fab_submit(mca_btl_fabric_peer(endpoint), &fragment->op);
    if (status == FAB_PENDING) {
        return OPAL_SUCCESS;
    }
    if (FAB_UNLIKELY(status < 0)) {
        return status == -FI_ENOMEM ? OPAL_ERR_OUT_OF_RESOURCE : OPAL_ERR_UNREACH;
    }
    finish(fragment, descriptor->des_flags & MCA_BTL_DES_SEND_ALWAYS_CALLBACK, OPAL_SUCCESS);
    return 1;
}

static inline bool send_now(struct fab_peer *peer, opal_convertor_t *convertor, void *header,
                            size_t header_size, size_t payload_size, mca_btl_base_tag_t tag)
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
        if (!compat_is_plain(convertor)) {
            return false;
        }
        opal_convertor_get_current_pointer(convertor, &message.payload);
    }
    return fab_send_now(peer, &message);
}

FAB_FLAT int mca_btl_fabric_sendi(mca_btl_base_module_t *btl, mca_btl_fabric_endpoint_t *endpoint,
                                  opal_convertor_t *convertor, void *header, size_t header_size,
                                  size_t payload_size, uint8_t order, uint32_t flags,
                                  mca_btl_base_tag_t tag, mca_btl_base_descriptor_t **descriptor)
{
    struct fab_peer *peer = mca_btl_fabric_peer(endpoint);

    if (peer != mca_btl_fabric.self && fab_may_send_now(peer, tag == TAG_MATCH)
        && send_now(peer, convertor, header, header_size, payload_size, tag)) {
        return OPAL_SUCCESS;
    }
    if (descriptor != NULL) {
        *descriptor = mca_btl_fabric_alloc(btl, endpoint, order, header_size + payload_size, flags);
    }
    return OPAL_ERR_OUT_OF_RESOURCE;
}

void mca_btl_fabric_receive(void *context, struct fab_peer *peer, uint8_t tag, void *data,
                            size_t length)
{
    mca_btl_base_segment_t segment = {.seg_addr.pval = data, .seg_len = length};

    (void) context;
    if (FAB_UNLIKELY(tag >= MCA_BTL_TAG_MAX
                     || mca_btl_base_active_message_trigger[tag].cbfunc == NULL)) {
        mca_btl_fabric_warning("tag",
                               "dropped a message from rank %u, as nothing here receives tag %u; "
                               "do all ranks run the same Open MPI, with the same PML?",
                               fab_peer_name(peer).rank, tag);
        return;
    }
    compat_deliver(&mca_btl_fabric.super, mca_btl_fabric_endpoint(peer), tag,
                   &mca_btl_base_active_message_trigger[tag], &segment);
}
