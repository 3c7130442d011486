/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens, uses and closes a strict provider without breaking any of its rules. */

#include "test/rig/strict/tests/client.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct client near, far;

struct fi_info *new_hints(void)
{
    struct fi_info *hints = fi_allocinfo();

    hints->caps = FI_MSG | FI_RMA;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->name = strdup("lo");
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    return hints;
}

int get_info(const struct fi_info *hints, struct fi_info **info)
{
    return fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, info);
}

int try_register(struct client *client, void *memory, size_t length, uint64_t access,
                 struct fid_mr **mr)
{
    static uint64_t last_key;

    return fi_mr_reg(client->domain, memory, length, access, 0, ++last_key, 0, mr, NULL);
}

int try_region(struct client *client, void *memory, size_t length, uint64_t access,
               struct fid_mr **mr)
{
    int status = try_register(client, memory, length, access, mr);

    if (status == 0 && (client->info->domain_attr->mr_mode & FI_MR_ENDPOINT)) {
        OK(fi_mr_bind(*mr, &client->ep->fid, 0));
        OK(fi_mr_enable(*mr));
    }
    return status;
}

struct fid_mr *new_region(struct client *client, void *memory, size_t length, uint64_t access)
{
    struct fid_mr *mr = NULL;

    OK(try_region(client, memory, length, access, &mr));
    return mr;
}

static void *map_pages(void *where, size_t length, int flags)
{
    void *pages =
        mmap(where, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

    assert_ptr_not_equal(pages, MAP_FAILED);
    return pages;
}

void replace_pages(void *memory, size_t length)
{
    map_pages(memory, length, MAP_FIXED);
}

static void open_client(struct client *client, size_t cq_size)
{
    struct fi_info *hints = new_hints();
    struct fi_cq_attr cq_attr = {.size = cq_size, .format = FI_CQ_FORMAT_MSG};

    OK(get_info(hints, &client->info));
    fi_freeinfo(hints);
    struct fi_av_attr av_attr = {.type = client->info->domain_attr->av_type};
    OK(fi_fabric(client->info->fabric_attr, &client->fabric, NULL));
    OK(fi_domain(client->fabric, client->info, &client->domain, NULL));
    OK(fi_cq_open(client->domain, &cq_attr, &client->cq, NULL));
    OK(fi_av_open(client->domain, &av_attr, &client->av, NULL));
    OK(fi_endpoint(client->domain, client->info, &client->ep, NULL));
    OK(fi_ep_bind(client->ep, &client->cq->fid, FI_TRANSMIT | FI_RECV));
    OK(fi_ep_bind(client->ep, &client->av->fid, 0));
    OK(fi_enable(client->ep));
    client->memory = map_pages(NULL, MEMORY_SIZE, 0);
    client->mr = new_region(client, client->memory, MEMORY_SIZE, ANY_ACCESS);
    client->desc = fi_mr_desc(client->mr);
}

static void introduce(const struct client *client, struct client *to)
{
    char name[64];

    OK(fi_getname(&client->ep->fid, name, &(size_t){sizeof(name)}));
    assert_int_equal(fi_av_insert(to->av, name, 1, &to->peer, 0, NULL), 1);
}

void open_both(size_t cq_size)
{
    open_client(&near, cq_size);
    open_client(&far, cq_size);
    introduce(&near, &far);
    introduce(&far, &near);
}

static void close_client(struct client *client)
{
    struct fid *in_order[] = {&client->mr->fid, &client->ep->fid,     &client->av->fid,
                              &client->cq->fid, &client->domain->fid, &client->fabric->fid};

    for (size_t i = 0; i < sizeof(in_order) / sizeof(in_order[0]); i++) {
        OK(fi_close(in_order[i]));
    }
    fi_freeinfo(client->info);
    OK(munmap(client->memory, MEMORY_SIZE));
}

void close_both(void)
{
    close_client(&near);
    close_client(&far);
}

static void poll_client(struct client *client)
{
    ssize_t count = fi_cq_read(client->cq, &client->last, 1);

    if (count == -FI_EAVAIL) {
        count = fi_cq_readerr(client->cq, &client->error, 0);
    }
    assert_true(count == 1 || count == -FI_EAGAIN);
    client->completed += count == 1;
}

void poll_both(void)
{
    poll_client(&near);
    poll_client(&far);
}

void await(const struct client *client, size_t completed)
{
    while (client->completed < completed) {
        poll_both();
    }
}

void post_send(size_t offset, size_t length, void *context)
{
    POST(fi_send(near.ep, near.memory + offset, length, near.desc, near.peer, context));
}

void post_receive(size_t offset, size_t length, void *context)
{
    POST(fi_recv(far.ep, far.memory + offset, length, far.desc, FI_ADDR_UNSPEC, context));
}

void post_rma(uint64_t action, size_t offset, size_t length, uint64_t key, uint64_t flags)
{
    bool is_virtual = far.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
    struct fi_rma_iov remote = {(is_virtual ? (uintptr_t) far.memory : 0) + offset, length, key};
    struct fi_msg_rma message = {
        .msg_iov = &(struct iovec){near.memory + offset, length},
        .desc = &near.desc,
        .iov_count = 1,
        .addr = near.peer,
        .rma_iov = &remote,
        .rma_iov_count = 1,
        .context = near.contexts,
    };

    POST(action == FI_READ ? fi_readmsg(near.ep, &message, flags)
                           : fi_writemsg(near.ep, &message, flags));
}
