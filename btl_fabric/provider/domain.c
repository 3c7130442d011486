/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens and closes a domain, and keeps its receives posted. */
#include "btl_fabric/provider/domain.h"

#include <rdma/fi_endpoint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    /* A NIC cannot recover if its completion queue overflows, so post_limit stays below this. */
    COMPLETION_QUEUE_SIZE = 2048,
    EVENT_QUEUE_SIZE = 256,
    KEY_ATTEMPTS = 16,
    DESCRIPTORS_OF_A_DOMAIN = 3, /* a TCP provider's epoll set, and a socket pair to wake it */
    SINK_SIZE = 64,              /* no less than FAB_TRANSFER_PADDING */
    /*
     * A NIC that finds no posted receive retries only after 0.64 ms, so hardware domains get many
     * short receive buffers.
     */
    HARDWARE_PACKET_LIMIT = 16 * 1024 + 256,
    /* Before libfabric 1.5, mr_mode was one of these values, and some providers still use them. */
    LEGACY_MR_BASIC = 1,
    LEGACY_MR_SCALABLE = 2,
};

static void read_attributes(struct fab_domain *domain)
{
    const struct fi_info *info = domain->info;
    const struct fab_traits *traits = domain->traits;
    int mr_mode = info->domain_attr->mr_mode;
    size_t usual_limit = traits->hardware ? HARDWARE_PACKET_LIMIT : FAB_PACKET_MAX;
    size_t packet_limit = traits->packet_limit > 0 ? traits->packet_limit : usual_limit;

    domain->registers_local = (mr_mode & FI_MR_LOCAL) != 0;
    domain->virtual_addresses = mr_mode == LEGACY_MR_BASIC || (mr_mode & FI_MR_VIRT_ADDR) != 0;
    domain->inject_limit = traits->never_inject ? 0 : info->tx_attr->inject_size;
    domain->rdma_limit = info->ep_attr->max_msg_size;
    domain->packet_limit = fab_min(packet_limit, domain->rdma_limit) & ~(size_t) 63;
    domain->endpoint_post_limit =
        (unsigned) fab_min(info->tx_attr->size, COMPLETION_QUEUE_SIZE / 2);
    domain->post_limit =
        domain->connected ? COMPLETION_QUEUE_SIZE * 3 / 4 : domain->endpoint_post_limit;
}

static struct fab_waitable waitable_of(const struct fab_domain *domain)
{
    return (struct fab_waitable){.fabric = domain->fabric,
                                 .quirks = domain->traits->wait_quirks,
                                 .wants_descriptor =
                                     fab_settings_sleep(&domain->context->settings)};
}

static int open_completion_queue(struct fab_domain *domain)
{
    struct fi_cq_attr attr = {.size = COMPLETION_QUEUE_SIZE, .format = FI_CQ_FORMAT_MSG};

    domain->completion_waitable = waitable_of(domain);
    return fab_waitable_open_cq(&domain->completion_waitable, domain->handle, attr,
                                &domain->completions);
}

static int open_queues(struct fab_domain *domain, struct fab_text *error)
{
    struct fi_av_attr addresses = {.type = domain->info->domain_attr->av_type};
    int status = open_completion_queue(domain);

    if (status != 0) {
        return fab_text_failure(error, status, "open a completion queue");
    }
    if (!domain->connected) {
        addresses.type = addresses.type == FI_AV_UNSPEC ? FI_AV_TABLE : addresses.type;
        status = fi_av_open(domain->handle, &addresses, &domain->addresses.vector, NULL);
        return status == 0 ? 0 : fab_text_failure(error, status, "open an address vector");
    }
    domain->event_waitable = waitable_of(domain);
    status = fab_waitable_open_eq(&domain->event_waitable,
                                  (struct fi_eq_attr){.size = EVENT_QUEUE_SIZE}, &domain->events);
    if (status != 0) {
        return fab_text_failure(error, status, "open an event queue");
    }
    status = fi_srx_context(domain->handle, domain->info->rx_attr, &domain->receiver, NULL);
    return status == 0 ? 0 : fab_text_failure(error, status, "open a shared receive queue");
}

int fab_domain_open(struct fab_context *context, uint8_t index, const struct fab_offer *offer,
                    const struct fi_info *info, struct fab_domain **opened, struct fab_text *error)
{
    struct fab_domain *domain = calloc(1, sizeof(*domain));
    int status;

    if (domain == NULL) {
        return fab_text_failure(error, -FI_ENOMEM, "open a domain");
    }
    *opened = domain;
    domain->context = context;
    domain->traits = offer->traits;
    domain->index = index;
    domain->connected = offer->connected;
    fab_list_init(&domain->addresses.unused);
    domain->info = fi_dupinfo(info);
    if (domain->info == NULL) {
        return fab_text_failure(error, -FI_ENOMEM, "open a domain");
    }
    read_attributes(domain);

    status = fi_fabric(domain->info->fabric_attr, &domain->fabric, NULL);
    if (status == 0) {
        status = fi_domain(domain->fabric, domain->info, &domain->handle, NULL);
    }
    return status == 0 ? open_queues(domain, error)
                       : fab_text_failure(error, status, "open a domain");
}

static void close_streams(struct fab_domain *domain)
{
    if (domain->streams != NULL) {
        (void) fab_waitable_close(&domain->streams->completion_waitable);
        FAB_CLOSE(domain->streams->handle);
        domain->context->descriptors.optional -= DESCRIPTORS_OF_A_DOMAIN;
        free(domain->streams);
        domain->streams = NULL;
    }
}

bool fab_domain_open_streams(struct fab_domain *domain)
{
    struct fab_domain *streams;

    if (domain->streams != NULL) {
        return true;
    }
    streams = malloc(sizeof(*streams));
    if (streams == NULL
        || !fab_descriptors_take(&domain->context->descriptors, DESCRIPTORS_OF_A_DOMAIN)) {
        free(streams);
        return false;
    }
    *streams = (struct fab_domain){.context = domain->context,
                                   .traits = domain->traits,
                                   .index = domain->index,
                                   .connected = true,
                                   .sink = domain->sink,
                                   .info = domain->info,
                                   .fabric = domain->fabric,
                                   .events = domain->events};
    read_attributes(streams);
    domain->streams = streams;
    if (fi_domain(streams->fabric, streams->info, &streams->handle, NULL) != 0
        || open_completion_queue(streams) != 0) {
        close_streams(domain);
    }
    return domain->streams != NULL;
}

static uint64_t random_key(struct fab_domain *domain)
{
    size_t size = domain->info->domain_attr->mr_key_size;
    uint64_t key = fab_random_next(&domain->context->random);

    return size > 0 && size < sizeof(key) ? key & ((UINT64_C(1) << (8 * size)) - 1) : key;
}

int fab_domain_register(struct fab_domain *domain, void *base, size_t length, uint64_t access,
                        struct fid_mr **registration)
{
    struct fid_mr *created = NULL;
    int status = -FI_ENOKEY;

    for (int attempt = 0; attempt < KEY_ATTEMPTS && status == -FI_ENOKEY; attempt++) {
        status = fi_mr_reg(domain->handle, base, length, access, 0, random_key(domain), 0, &created,
                           NULL);
    }
    if (status != 0) {
        return status;
    }
    if (!domain->connected && (domain->info->domain_attr->mr_mode & FI_MR_ENDPOINT) != 0) {
        status = fi_mr_bind(created, &domain->receiver->fid, 0);
        if (status == 0) {
            status = fi_mr_enable(created);
        }
    }
    if (status != 0) {
        FAB_CLOSE(created);
        return status;
    }
    *registration = created;
    return 0;
}

size_t fab_domain_memory(const struct fab_domain *domain)
{
    return domain->buffer_count * domain->packet_limit + SINK_SIZE;
}

void *fab_map_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return memory != MAP_FAILED ? memory : NULL;
}

int fab_explain_locking(struct fab_text *error, size_t size, int status)
{
    fab_text_set(error, "cannot lock %zu KiB for the buffer pools: ", size / FAB_KIB);
    fab_text_add_cause(error, status);
    fab_text_add_limit(error, RLIMIT_MEMLOCK);
    return status;
}

static int register_buffers(struct fab_domain *domain, struct fab_text *error)
{
    int status = fab_domain_register(domain, domain->buffer_memory, fab_domain_memory(domain),
                                     FI_RECV | FI_READ, &domain->buffer_registration);

    if (status != 0) {
        return fab_explain_locking(error, fab_domain_memory(domain), status);
    }
    domain->buffer_descriptor = fi_mr_desc(domain->buffer_registration);
    return 0;
}

static bool post_buffer(struct fab_domain *domain, struct fab_buffer *buffer)
{
    FAB_ASSERT_LOCKED(domain->context);
    if (FAB_UNLIKELY(fi_recv(domain->receiver, buffer->bytes, domain->packet_limit,
                             domain->buffer_descriptor, FI_ADDR_UNSPEC, &buffer->post)
                     != 0)) {
        fab_queue_push(&domain->idle_buffers, &buffer->node);
        return false;
    }
    domain->posted_buffers++;
    return true;
}

void fab_buffer_release(struct fab_buffer *buffer)
{
    (void) post_buffer(buffer->domain, buffer);
}

FAB_COLD void fab_domain_post_idle_buffers(struct fab_domain *domain)
{
    struct fab_node *node;

    do {
        node = fab_queue_pop(&domain->idle_buffers);
    } while (node != NULL && post_buffer(domain, FAB_CONTAINER(node, struct fab_buffer, node)));
}

int fab_domain_start(struct fab_domain *domain, unsigned buffer_count, struct fab_text *error)
{
    int status;

    domain->buffer_count = (unsigned) fab_min(buffer_count, domain->info->rx_attr->size);
    domain->buffers = calloc(domain->buffer_count, sizeof(*domain->buffers));
    domain->buffer_memory = fab_map_memory(fab_domain_memory(domain));
    if (domain->buffers == NULL || domain->buffer_memory == NULL) {
        return fab_text_failure(error, -FI_ENOMEM, "allocate the receive buffers");
    }
    domain->sink = domain->buffer_memory + fab_domain_memory(domain) - SINK_SIZE;
    status = domain->registers_local ? register_buffers(domain, error) : 0;
    for (unsigned i = 0; status == 0 && i < domain->buffer_count; i++) {
        domain->buffers[i] = (struct fab_buffer){
            .post.kind = FAB_POST_RECEIVE,
            .path = fab_domain_path(domain),
            .domain = domain,
            .bytes = domain->buffer_memory + i * domain->packet_limit,
        };
        (void) post_buffer(domain, &domain->buffers[i]);
    }
    return status;
}

void fab_domain_expire(struct fab_domain *domain, fab_time now)
{
    fab_addresses_expire(&domain->addresses, now);
    fab_reaper_run(&domain->reaper, now);
}

void fab_domain_close(struct fab_domain *domain)
{
    fab_reaper_stop(&domain->reaper);
    FAB_CLOSE(domain->trailers);
    /*
     * Releases of libfabric disagree on whether an endpoint or its registrations must close first,
     * so try to close the receiver both before and after the registration.
     */
    FAB_CLOSE(domain->receiver);
    FAB_CLOSE(domain->buffer_registration);
    FAB_CLOSE(domain->receiver);
    fab_addresses_free(&domain->addresses);
    FAB_CLOSE(domain->addresses.vector);
    (void) fab_waitable_close(&domain->completion_waitable);
    (void) fab_waitable_close(&domain->event_waitable);
    close_streams(domain);
    FAB_CLOSE(domain->handle);
    FAB_CLOSE(domain->fabric);
    if (domain->file_lock != NULL) {
        fclose(domain->file_lock);
    }
    if (domain->buffer_memory != NULL) {
        munmap(domain->buffer_memory, fab_domain_memory(domain));
    }
    fi_freeinfo(domain->info);
    free(domain->buffers);
    free(domain);
}
