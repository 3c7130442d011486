/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists libfabric's providers, drops those that the settings rule out, and ranks the rest. */
#include "btl_fabric/provider/catalog.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "btl_fabric/common/log.h"
#include "btl_fabric/provider/shm_file.h"
#include "btl_fabric/util/ip.h"

/*
 * The API version that we ask for; newer releases of libfabric then follow its conventions. With a
 * version before 1.18, efa leaves RDMA off on its earliest devices.
 */
#define API_VERSION FI_VERSION(1, 18)

/*
 * The hints list every mode (a provider's demand on its user) that we can support. Each entry of
 * the result says which of those modes its provider needs.
 */
static int list_providers(enum fi_ep_type type, struct fi_info **list)
{
    struct fi_info *hints = fi_allocinfo();
    int status;

    if (hints == NULL) {
        return -FI_ENOMEM;
    }
    hints->caps = FI_MSG | FI_RMA;
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_RX_CQ_DATA | FI_ASYNC_IOV;
    hints->ep_attr->type = type;
    hints->ep_attr->rx_ctx_cnt = type == FI_EP_MSG ? FI_SHARED_CONTEXT : 0;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->control_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    hints->fabric_attr->prov_name = (char *) fab_provider_filter();
    status = fi_getinfo((uint32_t) fab_min(API_VERSION, fi_version()), NULL, NULL, 0, hints, list);
    hints->fabric_attr->prov_name = NULL; /* not for fi_freeinfo to free */
    fi_freeinfo(hints);
    return status == -FI_ENODATA ? 0 : status;
}

bool fab_offer_includes(const struct fab_offer *offer, const struct fi_info *info)
{
    return strcmp(info->fabric_attr->prov_name, offer->name) == 0
           && (info->ep_attr->type == FI_EP_MSG) == offer->connected
           && fab_traits_admit(offer->traits, info);
}

static void add_offers(struct fab_catalog *catalog, struct fi_info *list)
{
    for (struct fi_info *info = list; info != NULL; info = info->next) {
        struct fab_offer offer = {.name = info->fabric_attr->prov_name,
                                  .traits = fab_traits_of(info),
                                  .connected = info->ep_attr->type == FI_EP_MSG,
                                  .first = info};
        bool is_new = fab_offer_includes(&offer, info);

        for (size_t i = 0; i < catalog->count; i++) {
            is_new = is_new && !fab_offer_includes(&catalog->offers[i], info);
        }
        if (is_new && catalog->count < FAB_OFFERS_MAX) {
            catalog->offers[catalog->count++] = offer;
        }
    }
}

/* Returns the index of the first word that means `provider`, or words->count if none does. */
static size_t find_word(const struct fab_words *words, const char *provider)
{
    size_t i = 0;

    while (i < words->count && !fab_provider_matches(provider, words->word[i])) {
        i++;
    }
    return i;
}

static bool is_present(const struct fab_catalog *catalog, const char *word)
{
    for (size_t i = 0; i < catalog->count; i++) {
        if (fab_provider_matches(catalog->offers[i].name, word)) {
            return true;
        }
    }
    return false;
}

static int refuse_provider(const struct fab_catalog *catalog, const char *word,
                           struct fab_text *error)
{
    const struct fab_traits *shm = fab_shared_memory_traits(word);
    const char *filter = getenv("FI_PROVIDER");
    struct fab_text present = {0};
    unsigned cpus = (unsigned) sysconf(_SC_NPROCESSORS_ONLN);
    struct fab_text cause;

    /* libfabric does not offer shm unless /dev/shm has room for one rank per CPU. */
    if (shm != NULL && fab_shm_file_check_room(0, cpus, shm->file_size, &cause) != 0) {
        fab_text_set(error, "btl_fabric_provider: \"%s\" is not available: %s", word, cause.chars);
        return -FI_ENODATA;
    }
    for (size_t i = 0; i < catalog->count; i++) {
        fab_text_add_once(&present, catalog->offers[i].name);
    }
    fab_text_set(error, "btl_fabric_provider: \"%s\" is not available; this host has %s", word,
                 present.length > 0 ? present.chars : "none");
    if (filter != NULL) {
        fab_text_add(error, " (with FI_PROVIDER=%s)", filter);
    }
    return -FI_ENODATA;
}

/*
 * Checks the names in btl_fabric_provider. A name that neither this host nor the table in traits.c
 * knows is an error. A known provider that this host lacks is accepted if the list excludes
 * providers, or if the list also names a network provider that the host has.
 */
static int check_words(const struct fab_catalog *catalog, const struct fab_settings *settings,
                       struct fab_text *error)
{
    const char *missing = NULL;
    bool has_network = false;

    for (size_t i = 0; i < settings->providers.count; i++) {
        const char *word = settings->providers.word[i];

        if (is_present(catalog, word)) {
            continue;
        }
        if (!fab_provider_known(word)) {
            return refuse_provider(catalog, word, error);
        }
        missing = word;
    }
    for (size_t i = 0; i < catalog->count; i++) {
        const struct fab_offer *offer = &catalog->offers[i];

        has_network |= !offer->traits->shared_memory
                       && find_word(&settings->providers, offer->name) < settings->providers.count;
    }
    if (missing != NULL && !has_network && !settings->providers_excluded) {
        return refuse_provider(catalog, missing, error);
    }
    return 0;
}

bool fab_catalog_allows(const struct fab_settings *settings, const char *provider)
{
    bool listed = find_word(&settings->providers, provider) < settings->providers.count;

    return settings->providers.count == 0 || listed != settings->providers_excluded;
}

static const char *reason_to_drop(const struct fab_offer *offer,
                                  const struct fab_settings *settings,
                                  const struct fab_process *process)
{
    bool only_listed = settings->providers.count > 0 && !settings->providers_excluded;

    if (!fab_catalog_allows(settings, offer->name)) {
        return "btl_fabric_provider rules it out";
    }
    if (offer->traits->priority == 0 && !only_listed && getenv("FI_PROVIDER") == NULL) {
        return "it is used only when named";
    }
    if (process->unasked && !offer->traits->proven && !only_listed) {
        return "it is untested, and neither btl nor btl_fabric_provider asks for it";
    }
    return NULL;
}

static bool is_wanted_kind(const struct fab_offer *offer, const struct fab_settings *settings)
{
    return offer->traits->shared_memory || settings->endpoint == FAB_ENDPOINT_AUTO
           || offer->connected == (settings->endpoint == FAB_ENDPOINT_MSG);
}

static int keep_allowed(struct fab_catalog *catalog, const struct fab_settings *settings,
                        const struct fab_process *process, struct fab_text *error)
{
    const char *wrong_kind = NULL;
    bool has_network = false;
    size_t kept = 0;

    for (size_t i = 0; i < catalog->count; i++) {
        struct fab_offer offer = catalog->offers[i];
        const char *reason;

        offer.user_order = find_word(&settings->providers, offer.name);
        reason = reason_to_drop(&offer, settings, process);
        if (reason == NULL && !is_wanted_kind(&offer, settings)) {
            reason = "btl_fabric_endpoint rules it out";
            wrong_kind = offer.name;
        }
        if (reason != NULL) {
            fab_log(process, FAB_LOG_CHOICES, "not using provider %s, %s: %s", offer.name,
                    fab_link_kind_name(offer.connected), reason);
            continue;
        }
        has_network |= !offer.traits->shared_memory;
        catalog->offers[kept++] = offer;
    }
    catalog->count = kept;
    if (wrong_kind != NULL && !has_network) {
        bool wants_msg = settings->endpoint == FAB_ENDPOINT_MSG;

        fab_text_set(error, "btl_fabric_endpoint: provider %s has no \"%s\"; use auto or %s",
                     wrong_kind, wants_msg ? "msg" : "rdm", wants_msg ? "rdm" : "msg");
        return -FI_ENODATA;
    }
    return 0;
}

static int compare_offers(const void *left, const void *right)
{
    const struct fab_offer *a = left;
    const struct fab_offer *b = right;

    if (a->user_order != b->user_order) {
        return a->user_order < b->user_order ? -1 : 1;
    }
    if (a->traits->priority != b->traits->priority) {
        return b->traits->priority - a->traits->priority;
    }
    return a->connected != b->connected ? b->connected - a->connected : strcmp(a->name, b->name);
}

int fab_catalog_load(struct fab_catalog *catalog, const struct fab_settings *settings,
                     const struct fab_process *process, struct fab_text *error)
{
    int status;

    *catalog = (struct fab_catalog){0};
    status = list_providers(FI_EP_MSG, &catalog->connected);
    if (status == 0) {
        status = list_providers(FI_EP_RDM, &catalog->connectionless);
    }
    if (status != 0) {
        return fab_text_failure(error, status, "list libfabric's providers");
    }
    add_offers(catalog, catalog->connected);
    add_offers(catalog, catalog->connectionless);
    status = check_words(catalog, settings, error);
    if (status == 0) {
        status = keep_allowed(catalog, settings, process, error);
    }
    qsort(catalog->offers, catalog->count, sizeof(catalog->offers[0]), compare_offers);
    return status;
}

void fab_catalog_free(struct fab_catalog *catalog)
{
    fi_freeinfo(catalog->connected);
    fi_freeinfo(catalog->connectionless);
}

int fab_catalog_find_datagrams(const struct fab_settings *settings, const void *address,
                               size_t length, struct fi_info **list)
{
    struct fi_info *hints;
    int status;

    if (settings->providers_excluded
        && find_word(&settings->providers, fab_datagram_provider) < settings->providers.count) {
        return -FI_ENODATA;
    }
    hints = fi_allocinfo();
    if (hints == NULL) {
        return -FI_ENOMEM;
    }
    hints->caps = FI_MSG;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_DGRAM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->addr_format =
        fab_ip_of(address, length).family == AF_INET ? FI_SOCKADDR_IN : FI_SOCKADDR_IN6;
    hints->src_addr = (void *) address;
    hints->src_addrlen = length;
    hints->fabric_attr->prov_name = (char *) fab_datagram_provider;
    status = fi_getinfo((uint32_t) fab_min(API_VERSION, fi_version()), NULL, NULL, 0, hints, list);
    /* The hints only borrow these two pointers, so fi_freeinfo must not free them. */
    hints->src_addr = NULL;
    hints->fabric_attr->prov_name = NULL;
    fi_freeinfo(hints);
    return status;
}
