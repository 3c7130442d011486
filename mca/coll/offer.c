/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides whether this rank offers collectives, and looks up the offers of the others. */
#include "mca/coll/offer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/coll/coll.h"
#include "btl_fabric/common/log.h"
#include "btl_fabric/settings/values.h"
#include "mca/btl_fabric.h"

#define TOPIC "coll"

enum {
    /* The fastest common NIC that one core can fill through TCP. */
    MEGABITS_OF_A_CORE = 10000
};

struct offer {
    struct mca_coll_fabric_terms terms;
    uint64_t host_id;
};

struct known_rank {
    bool is_looked_up;
    bool agrees;
    uint64_t host_id;
};

struct mca_coll_fabric_terms mca_coll_fabric_terms;

static bool is_prepared;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct known_rank *known_ranks; /* by their rank in the job */

void mca_coll_fabric_prepare_offer(void)
{
    is_prepared = true;
    mca_coll_fabric_offer();
}

void mca_coll_fabric_withdraw_offer(void)
{
    is_prepared = false;
    mca_coll_fabric_terms = (struct mca_coll_fabric_terms){0};
    free(known_ranks);
    known_ranks = NULL;
}

/* Our own offer */

static bool is_positive(const char *name)
{
    const int *value = abi_variable("%s", name);

    return value != NULL && *value > 0;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/*
 * Whether `name` is a parameter of another coll component, and is set. Setting any, from a priority
 * to a file of rules, is taken to mean that the site has chosen its collectives.
 */
static bool tunes_another_component(const char *name)
{
    return strncmp(name, "coll_", strlen("coll_")) == 0 && strstr(name, "_fabric_") == NULL
           && !ends_with(name, "_verbose") && !ends_with(name, "_enable")
           && abi_variable_if_set("%s", name) != NULL;
}

static const char *parameter_of_another_component(void)
{
    for (int i = 0; i < ompi.mca_base_var_get_count(); i++) {
        const struct abi_variable *variable;

        if (ompi.mca_base_var_get(i, &variable) == ABI_SUCCESS
            && tunes_another_component(variable->name)) {
            return variable->name;
        }
    }
    return is_positive("coll_ucc_enable") ? "coll_ucc_enable" : NULL;
}

static const char *obstacle(void)
{
    if (abi_uses_devices()) {
        return "Open MPI supports device memory in this job";
    }
    if (abi_switch_is_on("mpi_ft_enable")) {
        return "the job is fault-tolerant";
    }
    if (abi_switch_is_on("mpi_use_sparse_group_storage")) {
        return "mpi_use_sparse_group_storage is on";
    }
    /* coll/hcoll's messages use the same tags as coll/fabric's. */
    if (is_positive("coll_hcoll_enable")) {
        return "coll/hcoll is enabled; add --mca coll_hcoll_enable 0";
    }
    if (ABI_HAN_CALLS_BACK && is_positive("coll_han_priority")) {
        return "coll/han is enabled, which in this Open MPI has to be on top";
    }
    return NULL;
}

/* An asynchronous modex, Open MPI 6's default, still brings all data unless told not to. */
static bool modex_is_lazy(void)
{
    return abi_switch_is_on("pmix_base_async_modex") && !abi_switch_is_on("pmix_base_collect_data");
}

/*
 * Whether to leave the collectives to other components, in a job that did not ask for coll/fabric.
 */
static bool yields(struct fab_text *reason)
{
    const char *parameter = parameter_of_another_component();

    if (parameter != NULL) {
        fab_text_set(reason, "%s is set", parameter);
    } else if (modex_is_lazy()) {
        fab_text_set(reason, "the modex is lazy, and it would fetch every rank's part");
    } else if (!mca_btl_fabric.requested && fab_properties(mca_btl_fabric.transport).hardware) {
        fab_text_set(reason, "it is made for Ethernet, and the job does not name fabric");
    } else {
        return false;
    }
    return true;
}

static bool is_willing(bool is_named)
{
    const char *cause = obstacle();
    struct fab_text reason;

    if (cause != NULL && is_named) {
        mca_btl_fabric_warning("coll", "coll/fabric is not used: %s", cause);
    } else if (cause != NULL || (!is_named && yields(&reason))) {
        fab_log(&mca_btl_fabric.process, FAB_LOG_CHOICES, "coll/fabric is not used: %s",
                cause != NULL ? cause : reason.chars);
    } else {
        return true;
    }
    return false;
}

/*
 * A NIC that does not tell its speed is usually a cloud's. Those are fast, and cap each connection
 * well below that speed.
 */
static bool has_fast_link(void)
{
    uint64_t megabits = fab_properties(mca_btl_fabric.transport).megabits;

    if (megabits > 0 && megabits <= MEGABITS_OF_A_CORE) {
        return false;
    }
    fab_log(&mca_btl_fabric.process, FAB_LOG_CHOICES, "coll/fabric passes long calls on: %s",
            megabits > 0 ? "the NIC is faster than 10 Gbit/s" : "the NIC's speed is unknown");
    return true;
}

static bool read_terms(struct mca_coll_fabric_terms *terms)
{
    const char *const *value = (const char *const *) abi_variable("coll_fabric_reorder");
    const int *priority = abi_variable("coll_fabric_priority");
    struct fab_text error;
    bool is_auto;
    bool reorders;

    if (!fab_parse_auto_switch("coll_fabric_reorder", value != NULL ? *value : NULL, &is_auto,
                               &reorders, &error)) {
        mca_btl_fabric_error("coll", "%s; this job runs without coll/fabric", error.chars);
        return false;
    }
    *terms = (struct mca_coll_fabric_terms){
        .version = FAB_COLL_VERSION,
        .priority = priority != NULL ? *priority : -1,
        .reorders =
            is_auto ? mca_btl_fabric.requested || abi_lists("coll", "fabric", false) : reorders};
    return terms->priority >= 0;
}

void mca_coll_fabric_offer(void)
{
    struct offer offer;
    uint32_t own = abi_own_name().rank;
    bool is_named;

    if (!is_prepared || mca_btl_fabric.transport == NULL) {
        return;
    }
    mca_btl_fabric_check_spelling("coll_fabric_");
    is_named =
        abi_lists("coll", "fabric", false) || abi_variable_if_set("coll_fabric_priority") != NULL;
    if (!read_terms(&offer.terms) || mca_btl_fabric_job_is_on_one_host() || !is_willing(is_named)) {
        return;
    }
    offer.terms.has_fast_links = !is_named && has_fast_link();
    offer.host_id = fab_properties(mca_btl_fabric.transport).host_id;
    known_ranks = calloc(abi_job_size(), sizeof(*known_ranks));
    if (known_ranks != NULL && own < abi_job_size()
        && mca_btl_fabric_publish_extra(TOPIC, &offer, sizeof(offer))) {
        mca_coll_fabric_terms = offer.terms;
        known_ranks[own] = (struct known_rank){true, true, offer.host_id};
    }
}

/* The other ranks' offers */

static struct known_rank look_up(struct abi_name name)
{
    size_t size = 0;
    struct offer *offer = mca_btl_fabric_look_up_extra(TOPIC, name, &size);
    struct known_rank rank = {.is_looked_up = true};

    if (offer != NULL && size == sizeof(*offer)
        && memcmp(&offer->terms, &mca_coll_fabric_terms, sizeof(offer->terms)) == 0) {
        rank.agrees = true;
        rank.host_id = offer->host_id;
    } else {
        fab_log(&mca_btl_fabric.process, FAB_LOG_CHOICES,
                "coll/fabric passes on all calls with rank %u, which lacks it or has other "
                "settings or NICs",
                name.rank);
    }
    free(offer);
    return rank;
}

/*
 * Fails for a group that spans several jobs, because two jobs are not guaranteed to see all of each
 * other's modex.
 */
bool mca_coll_fabric_find_hosts(const struct abi_group *group, uint64_t *host_ids)
{
    uint32_t job = abi_own_name().job;
    bool all_agree = true;

    pthread_mutex_lock(&mutex);
    for (int i = 0; i < group->size && all_agree; i++) {
        struct abi_name name = abi_name_in_group(group, i);

        all_agree = name.job == job;
        if (all_agree) {
            if (!known_ranks[name.rank].is_looked_up) {
                known_ranks[name.rank] = look_up(name);
            }
            all_agree = known_ranks[name.rank].agrees;
            host_ids[i] = known_ranks[name.rank].host_id;
        }
    }
    pthread_mutex_unlock(&mutex);
    return all_agree;
}
