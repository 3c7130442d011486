/* SPDX-License-Identifier: BSD-3-Clause */
/* A link's life, whatever its kind: it is created, comes up, may break, closes and is freed. */
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/link/link.h"

#define HANDSHAKE_TIMEOUT (3 * FAB_SECOND)

static const struct fab_link_kind *const kinds[] = {&fab_connected_kind, &fab_connectionless_kind};

const struct fab_link_kind *fab_link_kind_of(const struct fab_domain *domain)
{
    size_t i = 0;

    while (kinds[i]->endpoint_type != domain->info->ep_attr->type && i + 1 < FAB_COUNT(kinds)) {
        i++;
    }
    FAB_ASSERT(kinds[i]->endpoint_type == domain->info->ep_attr->type);
    return kinds[i];
}

void fab_link_event_set_hello(struct fab_link_event *event, const void *bytes, size_t length)
{
    event->hello = (struct fab_wire_hello){0};
    if (length >= sizeof(event->hello)) {
        memcpy(&event->hello, bytes, sizeof(event->hello));
    }
}

void fab_links_init(struct fab_links *links, struct fab_providers *providers, size_t object_size)
{
    FAB_ASSERT(object_size >= sizeof(struct fab_link));
    *links = (struct fab_links){.providers = providers, .object_size = object_size};
    fab_list_init(&links->opening);
    fab_list_init(&links->changed);
    fab_list_init(&links->exposed);
    fab_list_init(&links->closed);
}

void fab_links_destroy(struct fab_links *links)
{
    FAB_ASSERT(links->domains_in_use == 0);
    fab_table_destroy(&links->table);
}

struct fab_link *fab_link_create(struct fab_links *links, struct fab_rail *rail,
                                 struct fab_bundle *bundle, enum fab_link_state state,
                                 enum fab_link_role role)
{
    struct fab_link *link = calloc(1, links->object_size);

    FAB_ASSERT_LOCKED(links->providers->context);
    FAB_ASSERT(state == FAB_LINK_CONNECTING || state == FAB_LINK_ACCEPTING);
    if (link == NULL || !fab_table_add(&links->table, link, &link->local.slot)) {
        free(link);
        return NULL;
    }
    link->control = fab_pool_take(&links->providers->pool, FAB_CLASS_CONTROL);
    if (link->control == NULL) {
        fab_table_remove(&links->table, link->local.slot);
        free(link);
        return NULL;
    }
    link->requested = state == FAB_LINK_CONNECTING;
    link->kind = fab_link_kind_of(rail->domain);
    link->domain =
        role == FAB_LINK_STREAM && !link->requested ? rail->domain->streams : rail->domain;
    link->rail = rail;
    link->all = links;
    link->bundle = bundle;
    link->role = role;
    link->state = state;
    FAB_ASSERT(role == FAB_LINK_MAIN || link->kind->replaceable);
    link->domain->context->descriptors.optional += role != FAB_LINK_MAIN;
    fab_list_init(&link->posts);
    fab_list_init(&link->on_bundle);
    fab_list_init(&link->on_changed);
    if (bundle != NULL) {
        link->local.epoch = ++bundle->epoch;
        fab_list_append(&bundle->links, &link->on_bundle);
    }
    fab_list_append(&links->opening, &link->on_stage);
    links->counts[link->domain->index]++;
    links->domains_in_use |= 1U << link->domain->index;
    return link;
}

void fab_link_establish(struct fab_link *link)
{
    FAB_ASSERT(link->state < FAB_LINK_UP && link->bundle != NULL);
    fab_count_event(link->domain->context,
                    link->state == FAB_LINK_CONNECTING ? FAB_LINKS_OPENED : FAB_LINKS_ACCEPTED);
    link->state = FAB_LINK_UP;
    link->received = true;
    fab_link_find_socket(link);
    fab_list_remove(&link->on_stage);
    fab_list_ensure(&link->all->changed, &link->on_changed);
}

FAB_COLD void fab_link_break(struct fab_link *link, int error)
{
    FAB_ASSERT(error < 0);
    if (link->state == FAB_LINK_CLOSED || link->error != 0) {
        return;
    }
    link->error = error;
    if (link->bundle != NULL) {
        fab_list_ensure(&link->all->changed, &link->on_changed);
    } else {
        fab_link_close(link);
    }
}

struct fab_link *fab_links_next_change(struct fab_links *links)
{
    struct fab_link *link;

    if (fab_list_empty(&links->changed)) {
        return NULL;
    }
    link = FAB_CONTAINER(links->changed.next, struct fab_link, on_changed);
    fab_list_remove(&link->on_changed);
    return link;
}

void fab_links_repost_hellos(struct fab_links *links)
{
    FAB_LIST_EACH (entry, &links->opening) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_stage);

        if (link->hello_pending && link->error == 0) {
            link->kind->repost_hello(link);
        }
    }
}

void fab_links_expire(struct fab_links *links, fab_time step)
{
    FAB_LIST_EACH (entry, &links->opening) {
        struct fab_link *link = FAB_CONTAINER(entry, struct fab_link, on_stage);

        link->opening_for += step;
        if (link->opening_for > HANDSHAKE_TIMEOUT * links->providers->context->crowding) {
            fab_link_break(link, -FI_ETIMEDOUT);
        }
    }
}

void fab_link_close(struct fab_link *link)
{
    FAB_ASSERT_LOCKED(link->domain->context);
    FAB_ASSERT(link->state != FAB_LINK_CLOSED);
    if (link->state == FAB_LINK_UP && link->kind->shut_down != NULL) {
        link->kind->shut_down(link);
    }
    if (link->bundle != NULL && link->bundle->primary == link) {
        link->bundle->primary = NULL;
    }
    fab_link_end_datagrams(link);
    link->state = FAB_LINK_CLOSED;
    link->domain->context->descriptors.optional -= link->role != FAB_LINK_MAIN;
    fab_table_remove(&link->all->table, link->local.slot);
    fab_list_remove(&link->on_bundle);
    fab_list_remove(&link->on_changed);
    fab_list_remove(&link->on_stage);
    fab_list_append(&link->all->closed, &link->on_stage);
}

void fab_links_close_all(struct fab_links *links)
{
    for (uint32_t slot = 0; slot < links->table.size; slot++) {
        struct fab_link *link = fab_table_find(&links->table, slot);

        if (link != NULL) {
            fab_link_close(link);
        }
    }
}

void fab_link_free(struct fab_link *link)
{
    FAB_ASSERT(link->state == FAB_LINK_CLOSED && link->posted == 0);
    if (link->address != NULL) {
        fab_address_release(&link->domain->addresses, link->address);
    }
    fab_pool_give(&link->all->providers->pool, link->control);
    if (--link->all->counts[link->domain->index] == 0) {
        link->all->domains_in_use &= ~(1U << link->domain->index);
    }
    fab_list_remove(&link->on_stage);
    free(link);
}

struct fab_link *fab_bundle_find(const struct fab_bundle *bundle, size_t local, size_t remote)
{
    FAB_BUNDLE_EACH (link, bundle) {
        if (link->rail->index == local && link->remote_rail == remote
            && link->role == FAB_LINK_MAIN) {
            return link;
        }
    }
    return NULL;
}

struct fab_link *fab_bundle_stream(const struct fab_bundle *bundle)
{
    FAB_BUNDLE_EACH (link, bundle) {
        if (link->role == FAB_LINK_STREAM && link->requested) {
            return link;
        }
    }
    return NULL;
}

bool fab_link_is_main_on_its_nic(const struct fab_link *link)
{
    const struct fab_link *primary = link->bundle->primary;

    return link == primary
           || (link->role == FAB_LINK_MAIN && fab_link_is_usable(link)
               && link->domain->context->settings.max_rails > 1
               && link->rail->nic.interface != primary->rail->nic.interface);
}

bool fab_link_has_other_lanes(const struct fab_link *link)
{
    FAB_BUNDLE_EACH (other, link->bundle) {
        if (other != link
            && (other->role == FAB_LINK_EXTRA || fab_link_is_main_on_its_nic(other))) {
            return true;
        }
    }
    return false;
}
