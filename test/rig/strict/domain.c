/* SPDX-License-Identifier: BSD-3-Clause */
/* The domain: its lock, which enforces FI_THREAD_DOMAIN, and its clock. */

#include "test/rig/strict/objects.h"

#include <stdlib.h>
#include <time.h>

struct strict_domain *strict_enter(struct strict_domain *domain)
{
    if (domain->info->domain_attr->threading != FI_THREAD_DOMAIN) {
        pthread_mutex_lock(&domain->lock);
    } else if (pthread_mutex_trylock(&domain->lock) != 0) {
        strict_breach("concurrent-call", "two calls at once into FI_THREAD_DOMAIN domain %s",
                      domain->info->domain_attr->name);
    }
    return domain;
}

void strict_leave(struct strict_domain *const *domain)
{
    pthread_mutex_unlock(&(*domain)->lock);
}

void strict_check_unused(const char *object, unsigned users)
{
    if (users > 0) {
        strict_breach("close-order", "%s closed while %u objects depend on it", object, users);
    }
}

bool strict_mr_mode(const struct strict_domain *domain, int bit)
{
    return domain->info->domain_attr->mr_mode & bit;
}

uint64_t strict_now(const struct strict_domain *domain)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return domain->polls + (uint64_t) now.tv_sec * 1000 + (uint64_t) now.tv_nsec / 1000000;
}

uint64_t strict_soon(const struct strict_domain *domain, unsigned most)
{
    return strict_now(domain) + (strict_one_in(4) ? 1 + strict_random() % most : 0);
}

static int domain_close(struct fid *fid)
{
    struct strict_domain *domain = (struct strict_domain *) fid;

    {
        STRICT_ENTER(domain);
        strict_check_unused("domain", domain->users);
    }
    domain->fabric->users--;
    pthread_mutex_destroy(&domain->lock);
    fi_freeinfo(domain->info);
    free(domain);
    return 0;
}

static struct fi_ops fid_ops = {.close = domain_close};
static struct fi_ops_domain domain_ops = {
    .av_open = strict_av_open,
    .cq_open = strict_cq_open,
    .endpoint = strict_ep_open,
};
STRICT_COMPLETE(fid_ops)
STRICT_COMPLETE(domain_ops)

int strict_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
                       void *context)
{
    int mr_required = strict_profile()->mr_required;
    if ((info->domain_attr->mr_mode & mr_required) != mr_required) {
        return -FI_EINVAL;
    }
    struct fi_info *own_info = fi_dupinfo(info);
    if (!own_info) {
        return -FI_ENOMEM;
    }

    struct strict_domain *domain = strict_alloc(sizeof(*domain));
    domain->fid = (struct fid_domain){
        .fid = {FI_CLASS_DOMAIN, context, &fid_ops},
        .ops = &domain_ops,
        .mr = &strict_mr_ops,
    };
    domain->fabric = (struct strict_fabric *) fabric;
    domain->fabric->users++;
    domain->info = own_info;
    domain->sure_registrations = STRICT_POOL_REGISTRATIONS;
    pthread_mutex_init(&domain->lock, NULL);
    TAILQ_INIT(&domain->operations);
    *result = &domain->fid;
    return 0;
}
