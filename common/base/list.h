/* An intrusive, circular, doubly linked list. The head is a link too, to itself when empty. */
#ifndef COMMON_BASE_LIST_H
#define COMMON_BASE_LIST_H

#include "common/base/base.h"

struct list {
    struct list *previous;
    struct list *next;
};

static inline void list_init(struct list *head)
{
    head->previous = head->next = head;
}

static inline bool list_empty(const struct list *head)
{
    return head->next == head;
}

static inline void list_append(struct list *head, struct list *link)
{
    *link = (struct list){head->previous, head};
    head->previous = head->previous->next = link;
}

static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

/*
 * Iterates over structs of that type, whose link is named `link`. The body may remove `item` and no
 * other, and leaves early by `return`, not `break`.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type and a declared name cannot take them. */
#define LIST_EACH(type, item, head)                                          \
    for (struct list *at_ = (head)->next, *next_ = at_->next; at_ != (head); \
         at_ = next_, next_ = at_->next)                                     \
        for (type *item = CONTAINER_OF(at_, type, link); item; item = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
