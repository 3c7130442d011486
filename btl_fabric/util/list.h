/* SPDX-License-Identifier: BSD-3-Clause */
/* Intrusive containers: a doubly linked list and a singly linked queue. */
#ifndef FAB_LIST_H
#define FAB_LIST_H

#include <stdbool.h>
#include <stddef.h>

#define FAB_CONTAINER(pointer, type, member) \
    ((type *) (void *) ((char *) (pointer) -offsetof(type, member)))
#define FAB_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Serves both as a list's head and as an entry. An entry that is on no list points at itself. */
struct fab_list {
    struct fab_list *next;
    struct fab_list *previous;
};

/* The body may remove the current entry, but no other. */
#define FAB_LIST_EACH(entry, head)                                                \
    for (struct fab_list * (entry) = (head)->next, *entry##_next = (entry)->next; \
         (entry) != (head); (entry) = entry##_next, entry##_next = (entry)->next)

static inline void fab_list_init(struct fab_list *list)
{
    list->next = list;
    list->previous = list;
}

static inline bool fab_list_empty(const struct fab_list *list)
{
    return list->next == list;
}

static inline void fab_list_append(struct fab_list *head, struct fab_list *entry)
{
    entry->next = head;
    entry->previous = head->previous;
    head->previous->next = entry;
    head->previous = entry;
}

/* Appends `entry`, unless it is on some list already. `entry` must have been initialised. */
static inline void fab_list_ensure(struct fab_list *head, struct fab_list *entry)
{
    if (fab_list_empty(entry)) {
        fab_list_append(head, entry);
    }
}

static inline void fab_list_remove(struct fab_list *entry)
{
    entry->previous->next = entry->next;
    entry->next->previous = entry->previous;
    fab_list_init(entry);
}

/* Moves all entries of `from` to the new list head `to`, and leaves `from` empty. */
static inline void fab_list_move(struct fab_list *to, struct fab_list *from)
{
    fab_list_append(from, to);
    fab_list_remove(from);
}

struct fab_node {
    struct fab_node *next;
};

/* A zeroed struct is an empty queue. */
struct fab_queue {
    struct fab_node *head;
    struct fab_node *tail;
};

static inline bool fab_queue_empty(const struct fab_queue *queue)
{
    return queue->head == NULL;
}

static inline void fab_queue_push(struct fab_queue *queue, struct fab_node *node)
{
    node->next = NULL;
    if (queue->head == NULL) {
        queue->head = node;
    } else {
        queue->tail->next = node;
    }
    queue->tail = node;
}

static inline void fab_queue_push_front(struct fab_queue *queue, struct fab_node *node)
{
    if (queue->head == NULL) {
        queue->tail = node;
    }
    node->next = queue->head;
    queue->head = node;
}

static inline struct fab_node *fab_queue_pop(struct fab_queue *queue)
{
    struct fab_node *node = queue->head;

    if (node != NULL) {
        queue->head = node->next;
    }
    return node;
}

/* Moves all of `from` to the end of `to`. */
static inline void fab_queue_splice(struct fab_queue *to, struct fab_queue *from)
{
    if (from->head == NULL) {
        return;
    }
    if (to->head == NULL) {
        to->head = from->head;
    } else {
        to->tail->next = from->head;
    }
    to->tail = from->tail;
    from->head = NULL;
}

#endif
