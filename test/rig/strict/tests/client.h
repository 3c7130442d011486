/* SPDX-License-Identifier: BSD-3-Clause */
/* A client that obeys whichever provider it is given, on loopback. */

#ifndef STRICT_CLIENT_H
#define STRICT_CLIENT_H

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>

#include <cmocka.h>

#define OK(call) assert_int_equal(call, 0)
#define ANY_ACCESS (FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)

/* Repeats a post for as long as it is refused. */
#define POST(call)                                \
    do {                                          \
        ssize_t posted;                           \
        while ((posted = (call)) != 0) {          \
            assert_int_equal(posted, -FI_EAGAIN); \
            poll_both();                          \
        }                                         \
    } while (0)

enum {
    MEMORY_SIZE = 2 << 20,
    CONTEXTS = 64
};

struct client {
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_cq *cq;
    struct fid_av *av;
    struct fid_ep *ep;
    fi_addr_t peer;
    unsigned char *memory; /* MEMORY_SIZE bytes, registered as `mr` */
    struct fid_mr *mr;
    void *desc;
    struct fi_context2 contexts[CONTEXTS];
    size_t completed; /* operations, including those that failed */
    struct fi_cq_msg_entry last;
    struct fi_cq_err_entry error;
};

extern struct client near, far;

/* Returns hints that offer everything that a well-written client supports. */
struct fi_info *new_hints(void);
int get_info(const struct fi_info *hints, struct fi_info **info);

/*
 * Opens `near` and `far`, each the other's peer. A `cq_size` of 0 selects the provider's default.
 */
void open_both(size_t cq_size);
void close_both(void);

void poll_both(void);
void await(const struct client *client, size_t completed);

/*
 * Both try_* functions may return a refusal. try_region also binds and enables the region, if the
 * provider requires that.
 */
int try_register(struct client *client, void *memory, size_t length, uint64_t access,
                 struct fid_mr **mr);
int try_region(struct client *client, void *memory, size_t length, uint64_t access,
               struct fid_mr **mr);
struct fid_mr *new_region(struct client *client, void *memory, size_t length, uint64_t access);

/* These act from `near` on `far`, at the same offset in the memory of both. */
void post_send(size_t offset, size_t length, void *context);
void post_receive(size_t offset, size_t length, void *context);
void post_rma(uint64_t action, size_t offset, size_t length, uint64_t key, uint64_t flags);

/* Puts new pages in the place of those at `memory`, as munmap and mmap may. */
void replace_pages(void *memory, size_t length);

#endif
