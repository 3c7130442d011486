/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory regions, and the checks on every local and remote use of one. */

#include "test/rig/strict/objects.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    REFUSAL_ODDS = 8
};

static struct strict_mr *find_by_key(const struct strict_domain *domain, uint64_t key)
{
    struct strict_mr *mr = LIST_FIRST(&domain->regions);

    while (mr && mr->key != key) {
        mr = LIST_NEXT(mr, link);
    }
    return mr;
}

static struct strict_mr *find_by_descriptor(const struct strict_domain *domain, void *descriptor)
{
    struct strict_mr *mr = LIST_FIRST(&domain->regions);

    while (mr && mr->fid.mem_desc != descriptor) {
        mr = LIST_NEXT(mr, link);
    }
    return mr;
}

static bool holds(const struct strict_mr *mr, uint64_t offset, size_t length)
{
    return offset <= mr->length && length <= mr->length - offset;
}

static void check_use(const struct strict_mr *mr, const struct strict_ep *ep, uint64_t access,
                      uint64_t offset, size_t length)
{
    if (!mr->enabled || (mr->ep && mr->ep != ep)) {
        strict_breach("mr-not-enabled", "region %p is not bound to this endpoint and enabled",
                      (void *) mr->memory);
    }
    if (!(mr->access & access)) {
        strict_breach("mr-access", "region %p was registered without %s", (void *) mr->memory,
                      fi_tostr(&access, FI_TYPE_CAPS));
    }
    if (pin_is_stale(&mr->pin, mr->memory + offset, length)) {
        strict_breach("stale-memory", "%zu bytes at %p were unmapped since their registration",
                      length, (void *) (mr->memory + offset));
    }
}

struct strict_mr *strict_mr_for_request(const struct strict_ep *ep, const struct request *request)
{
    void *memory = request->buffer.iov_base;
    size_t length = request->buffer.iov_len;

    if (length == 0 || (request->flags & FI_INJECT)) {
        return NULL;
    }
    if (!request->descriptor) {
        if (strict_mr_mode(ep->domain, FI_MR_LOCAL)) {
            strict_breach("unregistered-buffer", "no descriptor for %zu bytes at %p", length,
                          memory);
        }
        return NULL;
    }

    struct strict_mr *mr = find_by_descriptor(ep->domain, request->descriptor);
    if (!mr) {
        strict_breach("wrong-descriptor", "%p is no open region's", request->descriptor);
    }
    uint64_t offset = (uintptr_t) memory - (uintptr_t) mr->memory;
    if (!holds(mr, offset, length)) {
        strict_breach("wrong-descriptor", "%zu bytes at %p are outside the %zu registered at %p",
                      length, memory, mr->length, (void *) mr->memory);
    }
    check_use(mr, ep, request->action, offset, length);
    return mr;
}

void *strict_mr_for_remote(const struct strict_ep *ep, const struct packet_header *header)
{
    bool is_read = header->kind == PACKET_READ;
    const char *action = is_read ? "read" : "write";

    const struct strict_mr *mr = find_by_key(ep->domain, header->key);
    if (!mr) {
        strict_breach("wrong-key", "a peer's %s has key %#" PRIx64 ", which is no open region's",
                      action, header->key);
    }
    uint64_t base = strict_mr_mode(ep->domain, FI_MR_VIRT_ADDR) ? (uintptr_t) mr->memory : 0;
    uint64_t offset = header->address - base;
    if (!holds(mr, offset, header->length)) {
        strict_breach("remote-range",
                      "a peer's %s of %" PRIu64 " bytes at %#" PRIx64
                      " is outside the %zu at %#" PRIx64,
                      action, header->length, header->address, mr->length, base);
    }
    check_use(mr, ep, is_read ? FI_REMOTE_READ : FI_REMOTE_WRITE, offset, header->length);
    return mr->memory + offset;
}

static int mr_close(struct fid *fid)
{
    struct strict_mr *mr = (struct strict_mr *) fid;
    struct operation *op = NULL;
    STRICT_ENTER(mr->domain);

    TAILQ_FOREACH(op, &mr->domain->operations, in_domain)
    {
        if (op->region != mr) {
            continue;
        }
        /*
         * Posted receives are exempt if the region is bound to an endpoint. Such a region has to
         * close before the endpoint, and thus while the receives are still posted.
         */
        if (!mr->ep || op->request.action != FI_RECV) {
            strict_breach("mr-in-use", "region %p closed while the operation with context %p runs",
                          (void *) mr->memory, op->request.context);
        }
        op->region = NULL;
    }
    if (mr->ep) {
        mr->ep->users--;
    }
    mr->domain->users--;
    LIST_REMOVE(mr, link);
    pin_release(&mr->pin);
    free(mr);
    return 0;
}

static int mr_bind(struct fid *fid, struct fid *to, uint64_t flags)
{
    struct strict_mr *mr = (struct strict_mr *) fid;
    struct strict_ep *ep = (struct strict_ep *) to;
    STRICT_ENTER(mr->domain);

    /* cxi binds a region only to an endpoint that is already enabled. */
    if (to->fclass != FI_CLASS_EP || flags || mr->enabled || mr->ep || ep->domain != mr->domain
        || !ep->enabled) {
        return -FI_EINVAL;
    }
    mr->ep = ep;
    ep->users++;
    return 0;
}

static int mr_control(struct fid *fid, int command, void *argument STRICT_UNUSED)
{
    struct strict_mr *mr = (struct strict_mr *) fid;
    STRICT_ENTER(mr->domain);

    if (command != FI_ENABLE) {
        return -FI_ENOSYS;
    }
    if (!mr->ep) {
        return -FI_EINVAL;
    }
    mr->enabled = true;
    mr->fid.key = mr->key;
    return 0;
}

static struct fi_ops fid_ops = {.close = mr_close, .bind = mr_bind, .control = mr_control};
STRICT_COMPLETE(fid_ops)

static int choose_key(const struct strict_domain *domain, uint64_t *key)
{
    uint64_t largest = UINT64_MAX >> (64 - 8 * strict_profile()->key_size);

    if (strict_mr_mode(domain, FI_MR_PROV_KEY)) {
        do {
            *key = strict_random() & largest;
        } while (find_by_key(domain, *key));
        return 0;
    }
    if (*key > largest) {
        return -FI_EKEYREJECTED;
    }
    return find_by_key(domain, *key) ? -FI_ENOKEY : 0;
}

static bool refuses_at_random(struct strict_domain *domain)
{
    if (domain->sure_registrations > 0) {
        domain->sure_registrations--;
        return false;
    }
    return strict_one_in(REFUSAL_ODDS);
}

/* Returns a descriptor that, unlike a pointer to the region, is never reused after it closes. */
static void *new_descriptor(void)
{
    static atomic_uintptr_t last = 0xde5c0000;

    return (void *) ++last; /* NOLINT(performance-no-int-to-ptr) */
}

static int mr_reg(struct fid *fid, const void *memory, size_t length, uint64_t access,
                  uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **result,
                  void *context)
{
    struct strict_domain *domain = (struct strict_domain *) fid;
    STRICT_ENTER(domain);

    if (offset || flags) {
        return -FI_EINVAL;
    }
    if (strict_mr_mode(domain, FI_MR_ALLOCATED) && !pin_is_mapped(memory, length)) {
        return -FI_EFAULT;
    }
    int status = choose_key(domain, &key);
    if (status) {
        return status;
    }

    struct strict_mr *mr = strict_alloc(sizeof(*mr));
    status = refuses_at_random(domain) ? -FI_ENOMEM : pin_acquire(&mr->pin, memory, length);
    if (status) {
        free(mr);
        return status;
    }
    mr->domain = domain;
    mr->memory = (char *) memory;
    mr->length = length;
    mr->access = access;
    mr->key = key;
    mr->enabled = !strict_mr_mode(domain, FI_MR_ENDPOINT);
    mr->fid = (struct fid_mr){
        .fid = {FI_CLASS_MR, context, &fid_ops},
        .mem_desc = new_descriptor(),
        .key = mr->enabled ? key : FI_KEY_NOTAVAIL,
    };
    LIST_INSERT_HEAD(&domain->regions, mr, link);
    domain->users++;
    *result = &mr->fid;
    return 0;
}

struct fi_ops_mr strict_mr_ops = {.reg = mr_reg};
STRICT_COMPLETE(strict_mr_ops)
