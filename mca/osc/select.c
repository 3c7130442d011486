/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Decides which windows osc/fabric takes, and makes them. Each rank chooses a component by itself,
 * and ranks that chose differently would hang. The choice therefore rests only on what all ranks
 * know: the parameters and the modex. An obstacle that only one rank knows of (enum trouble) is
 * sent to the others in struct fab_win_rank_info while the window is being made. All ranks then
 * pass the window on to another component or, for OUT_OF_MEMORY, fail.
 */
#include <stdlib.h>

#include "btl_fabric/common/log.h"
#include "mca/osc/datatype.h"
#include "mca/osc/entry.h"
#include "mca/osc/ranks.h"

enum {
    PRIORITY = 110, /* above that of every osc component of Open MPI's */
    DECLINED = -1,
    /* osc/ucx reports a lower priority than this if it has no suitable device. */
    UCX_ON_ITS_DEVICE = 21,
};

enum trouble {
    NO_TROUBLE,
    OUT_OF_MEMORY,
    OUT_OF_REACH,
    ON_DEVICE,
    OUTRANKED,
    TROUBLE_COUNT,
};

/* The arguments of a query, and of a selection. */
struct order {
    struct abi_window *window;
    void **base;
    size_t size;
    abi_unit unit;
    struct abi_communicator *comm;
    struct abi_info *info;
    int flavor;
};

static _Thread_local bool passing_on;

/* The value of osc_fabric_unattached. */
static struct {
    bool is_auto;
    bool is_on;
} unattached;

/* The choice */

static int ask(const char *name, const struct order *order)
{
    const struct abi_osc_component *other = abi_osc_component(name);

    return other != NULL ? other->query(order->window, order->base, order->size, order->unit,
                                        order->comm, order->info, order->flavor)
                         : DECLINED;
}

static bool all_have_windows(const struct abi_group *group)
{
    struct fab_peer *peer;

    for (int rank = 0; rank < group->size; rank++) {
        if (!mca_osc_fabric_look_up(abi_name_in_group(group, rank), &peer)) {
            return false;
        }
    }
    return true;
}

/*
 * On one host, leave the window to Open MPI, unless its components would fail to make the window or
 * would give wrong results.
 */
static bool open_mpi_serves_one_host(const struct order *order)
{
    if (abi_lists("osc", "fabric", false)) {
        return false;
    }
    if (ask("rdma", order) >= 0) {
        return !mca_btl_fabric_osc_rdma_is_faulty();
    }
    return ask("sm", order) >= 0 || ask("pt2pt", order) >= 0 || ask("ucx", order) >= 0;
}

/*
 * Whether the window would go to osc/rdma without this plugin, although osc/sm could serve it too.
 * select_window must not hand such a window to osc/sm, which has faults that osc/rdma lacks. Always
 * false if the job's btl parameter names fabric.
 */
static bool osc_rdma_would_beat_sm(const struct order *order)
{
    return !mca_btl_fabric.requested && ask("sm", order) >= 0
           && ask("rdma", order) > ask("sm", order);
}

static const char *reason_to_yield(const struct order *order)
{
    /*
     * Yield to osc/ucx only if Open MPI would then choose it. With ABI_LETS_BTL_DECIDE_OSC,
     * osc/rdma outranks osc/ucx in a job whose btl parameter names fabric, so it would get the
     * window.
     */
    bool ucx_has_a_chance = !ABI_LETS_BTL_DECIDE_OSC || !mca_btl_fabric.requested;

    if (osc_rdma_would_beat_sm(order)
        && (mca_btl_fabric.on_standby || !mca_btl_fabric_osc_rdma_is_faulty())) {
        return "it is allocated within one host, where osc/rdma serves it";
    }
    if (mca_btl_fabric.on_standby) {
        return open_mpi_serves_one_host(order) ? "Open MPI serves it within one host" : NULL;
    }
    if (mca_btl_fabric.transport == NULL || mca_btl_fabric.error_callback == NULL) {
        return "fabric does not carry the job's messages; add --mca pml ob1 --mca btl fabric";
    }
    return ucx_has_a_chance && ask("ucx", order) >= UCX_ON_ITS_DEVICE ? "osc/ucx serves it" : NULL;
}

static const char *reason_to_decline(const struct order *order)
{
    const char *reason = reason_to_yield(order);

    if (reason != NULL) {
        return reason;
    }
    if (!abi_bind_communicators()) {
        return "this Open MPI's communicators are not laid out as the plugin expects";
    }
    if ((order->window->group->flags & ABI_LISTS_EACH_RANK) == 0) {
        return "its group is sparse; add --mca mpi_use_sparse_group_storage 0";
    }
    if (!all_have_windows(order->window->group)) {
        return "some of its ranks do not run this release of both fabric components";
    }
    return NULL;
}

static void explain(const char *reason)
{
    if (abi_lists("osc", "fabric", false)) {
        mca_btl_fabric_warning("osc", "osc/fabric cannot make a window: %s", reason);
    } else {
        fab_log(&mca_btl_fabric.process, FAB_LOG_CHOICES, "osc/fabric leaves a window alone: %s",
                reason);
    }
}

static int query(struct abi_window *window, void **base, size_t size, abi_unit unit,
                 struct abi_communicator *comm, struct abi_info *info, int flavor)
{
    const char *reason;

    if (passing_on || flavor == ABI_FLAVOR_SHARED) {
        return DECLINED;
    }
    reason = reason_to_decline(&(struct order){window, base, size, unit, comm, info, flavor});
    if (reason != NULL) {
        explain(reason);
    }
    return reason == NULL ? PRIORITY : DECLINED;
}

/* Making a window */

static struct fab_region *pin(void *base, size_t length)
{
    struct abi_endpoint *any = (void *) (intptr_t) ABI_ANY_ENDPOINT; // NOLINT(*-no-int-to-ptr)

    return mca_btl_fabric_region(
        mca_btl_fabric_register_mem(&mca_btl_fabric.super, any, base, length, ABI_LOCAL_WRITE));
}

static void unpin(struct fab_region *region)
{
    (void) mca_btl_fabric_deregister_mem(&mca_btl_fabric.super, (struct abi_handle *) region);
}

static void complain(const char *topic, const char *text)
{
    mca_btl_fabric_error(topic, "%s", text);
}

/* osc/pt2pt never checks what is attached, and programs that ran on it rely on that. */
static bool serves_unattached(void)
{
    return unattached.is_auto
               ? abi_osc_component("pt2pt") != NULL && !mca_btl_fabric.thread_multiple
               : unattached.is_on;
}

/*
 * Whether another BTL carries the job's messages. abi_variable finds a BTL's variables only while
 * that BTL is open. uct, ugni, openib and usnic stay open only if they have found their kind of
 * NIC. Of two BTLs that reach a peer, Open MPI uses the one with the higher exclusivity.
 */
static bool is_outranked(void)
{
    const uint32_t *openib = abi_variable("btl_openib_exclusivity");
    const uint32_t *usnic = abi_variable("btl_usnic_exclusivity");
    uint32_t own = mca_btl_fabric.super.exclusivity;

    return abi_variable("btl_uct_major_version") != NULL
           || abi_variable("btl_ugni_major_version") != NULL || (openib != NULL && *openib > own)
           || (usnic != NULL && *usnic > own);
}

static enum trouble open_win(const struct order *order, struct fab_peer **peers,
                             struct fab_win **win, struct fab_win_rank_info *rank_info)
{
    static const struct fab_win_callbacks callbacks = {abi_progress, pin, unpin, complain};
    static const enum fab_win_flavor flavors[] = {[ABI_FLAVOR_CREATE] = FAB_WIN_GIVEN,
                                                  [ABI_FLAVOR_ALLOCATE] = FAB_WIN_ALLOCATED,
                                                  [ABI_FLAVOR_DYNAMIC] = FAB_WIN_DYNAMIC};
    const struct abi_group *group = order->window->group;
    struct fab_win_plan plan = {.callbacks = &callbacks,
                                .rank = (uint32_t) group->rank,
                                .ranks = (uint32_t) group->size,
                                .peers = peers,
                                .flavor = flavors[order->flavor],
                                .serves_unattached = serves_unattached(),
                                .base = order->flavor == ABI_FLAVOR_CREATE ? *order->base : NULL,
                                .alignment = abi_wanted_alignment(order->info),
                                .size = order->size,
                                .unit = (size_t) order->unit};

    if (mca_btl_fabric.on_standby && !mca_btl_fabric_start_for_windows()) {
        return OUT_OF_REACH;
    }
    if (plan.base != NULL && plan.size > 0 && abi_is_on_device(plan.base)) {
        return ON_DEVICE;
    }
    if (!mca_btl_fabric.requested && !abi_lists("osc", "fabric", false) && is_outranked()) {
        return OUTRANKED;
    }
    for (int rank = 0; !mca_btl_fabric.on_standby && rank < group->size; rank++) {
        (void) mca_osc_fabric_look_up(abi_name_in_group(group, rank), &peers[rank]);
        if (peers[rank] == NULL) {
            return OUT_OF_REACH;
        }
    }
    return fab_win_open(mca_btl_fabric.transport, &plan, win, rank_info) == 0 ? NO_TROUBLE
                                                                              : OUT_OF_MEMORY;
}

static int pass_on(const struct order *order, enum trouble trouble, int *model)
{
    static const char *const reasons[TROUBLE_COUNT] = {
        [OUT_OF_REACH] = "some of its ranks cannot reach each other through fabric",
        [ON_DEVICE] = "a window cannot be in device memory; put it in host memory",
        [OUTRANKED] = "another BTL carries the job's messages",
    };
    int status;

    if (trouble == OUT_OF_MEMORY || trouble >= TROUBLE_COUNT) {
        return ABI_ERR_NO_MEM;
    }
    passing_on = true;
    status = abi_select_anew(order->window, order->base, order->size, order->unit, order->comm,
                             order->info, order->flavor, model);
    passing_on = false;
    if (status != ABI_SUCCESS) {
        mca_btl_fabric_error("window", "osc/fabric cannot make a window, nor can another: %s",
                             reasons[trouble]);
    }
    return status;
}

/*
 * Calls the communicator's own allgather. PMPI_Allgather will not do: from Open MPI 6 it is in a
 * separate library, which may take the standard ABI's handles, and which Python keeps from plugins.
 */
static int gather(const struct order *order, const void *own, void *all, int size)
{
    struct abi_coll_slot slot = abi_fields_of(order->comm)->table[ABI_SLOT(allgather)];
    abi_allgather *allgather = slot.function;
    struct abi_mpi_datatype *byte = abi_predefined_type("byte");

    return allgather(own, size, byte, all, size, byte, order->comm, slot.module);
}

/* Collective. Takes ownership of `rank_infos`. No rank may use the window until all have joined. */
static int join(const struct order *order, struct fab_win *win,
                struct fab_win_rank_info *rank_infos, bool *reach_all, enum trouble *trouble)
{
    bool reaches_all = fab_win_join(win, rank_infos);
    int status = gather(order, &reaches_all, reach_all, sizeof(reaches_all));

    for (int i = 0; status == ABI_SUCCESS && i < order->window->group->size; i++) {
        *trouble = reach_all[i] ? *trouble : OUT_OF_REACH;
    }
    return status;
}

/*
 * Collective. Sets `*trouble` to that of the lowest rank that has any, or to OUT_OF_REACH if a rank
 * cannot join. `*win` may be used only if the result is ABI_SUCCESS and `*trouble` is NO_TROUBLE.
 */
static int make_win(const struct order *order, struct fab_win **win, enum trouble *trouble)
{
    size_t ranks = (size_t) order->window->group->size;
    struct fab_win_rank_info *rank_infos = calloc(ranks, sizeof(*rank_infos));
    struct fab_peer **peers = calloc(ranks, sizeof(struct fab_peer *));
    bool *reach_all = calloc(ranks, sizeof(*reach_all));
    struct fab_win_rank_info own = {0};
    int status = ABI_ERR_NO_MEM;

    if (rank_infos != NULL && peers != NULL && reach_all != NULL) {
        enum trouble mine = open_win(order, peers, win, &own);

        own.trouble = mine;
        status = gather(order, &own, rank_infos, sizeof(own));
    }
    for (size_t i = 0; status == ABI_SUCCESS && i < ranks && *trouble == NO_TROUBLE; i++) {
        *trouble = rank_infos[i].trouble;
    }
    if (status == ABI_SUCCESS && *trouble == NO_TROUBLE) {
        status = join(order, *win, rank_infos, reach_all, trouble);
    } else {
        free(rank_infos);
    }
    free((void *) peers);
    free(reach_all);
    if (status == ABI_SUCCESS && *trouble == NO_TROUBLE) {
        fab_win_seal(*win);
    } else if (*win != NULL) {
        fab_win_discard(*win);
    }
    return status;
}

static abi_text *accept_hint(struct abi_subscriber *window, abi_text *key, abi_text *value)
{
    (void) window, (void) key;
    return value;
}

/*
 * Accepts the hints and ignores them: none would make anything faster, and osc/fabric's behaviour
 * satisfies every value.
 */
static void accept_hints(struct abi_window *window)
{
    static char hints[][2][24] = {{"no_locks", "false"},
                                  {"accumulate_ordering", "rar,raw,war,waw"},
                                  {"accumulate_ops", "same_op_no_op"},
                                  {"same_size", "false"},
                                  {"same_disp_unit", "false"}};

    for (size_t i = 0; i < FAB_COUNT(hints); i++) {
        (void) mpi.opal_infosubscribe_subscribe((struct abi_subscriber *) window, hints[i][0],
                                                hints[i][1], accept_hint);
    }
}

static int select_window(struct abi_window *window, void **base, size_t size, abi_unit unit,
                         struct abi_communicator *comm, struct abi_info *info, int flavor,
                         int *model)
{
    struct order order = {window, base, size, unit, comm, info, flavor};
    struct mca_osc_fabric_module *module;
    enum trouble trouble = NO_TROUBLE;
    int status;

    if (ask("sm", &order) >= 0 && !osc_rdma_would_beat_sm(&order)) {
        status =
            abi_osc_component("sm")->select(window, base, size, unit, comm, info, flavor, model);
        if (status == ABI_SUCCESS) {
            mca_osc_fabric_mend_sm(window->osc);
        }
        return status;
    }
    module = calloc(1, sizeof(*module));
    status = module != NULL ? make_win(&order, &module->win, &trouble) : ABI_ERR_NO_MEM;
    if (status != ABI_SUCCESS || trouble != NO_TROUBLE) {
        free(module);
        return status != ABI_SUCCESS ? status : pass_on(&order, trouble, model);
    }
    mca_osc_fabric_find_types();
    mca_osc_fabric_offer_access(&module->super);
    mca_osc_fabric_offer_synchronization(&module->super);
    module->flavor = flavor;
    window->osc = &module->super;
    accept_hints(window);
    if (flavor == ABI_FLAVOR_ALLOCATE) {
        *base = fab_win_base(module->win);
    }
    *model = ABI_UNIFIED;
    return ABI_SUCCESS;
}

static bool read_parameter(void)
{
    const char *const *value = (const char *const *) abi_variable("osc_fabric_unattached");
    struct fab_text error;

    if (!fab_parse_auto_switch("osc_fabric_unattached", value != NULL ? *value : NULL,
                               &unattached.is_auto, &unattached.is_on, &error)) {
        mca_btl_fabric_error("osc", "%s; this job runs without osc/fabric", error.chars);
        return false;
    }
    return true;
}

static int open_windows(void)
{
    return read_parameter() && abi_bind_mpi() && mca_osc_fabric_publish() ? ABI_SUCCESS
                                                                          : ABI_NOT_AVAILABLE;
}

const struct mca_osc_fabric_entry mca_btl_fabric_windows = {
    .version = MCA_OSC_FABRIC_ENTRY_VERSION,
    .open = open_windows,
    .close = mca_osc_fabric_forget_ranks,
    .query = query,
    .select = select_window,
};
