/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A preloaded library that records which library asked for each heap block and each anonymous
 * mapping. A block counts at its full size, whether or not its pages have been touched.
 */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,*-parameter-name): glibc's own names */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

/* Returns the bytes currently allocated by the library whose file name contains `library`. */
size_t ledger_bytes(const char *library);

int opal_free_list_grow_st(void *list, size_t count, void *item);

enum {
    BUCKETS = 1 << 16
};

struct entry {
    struct entry *next;
    void *block;
    size_t size;
    void *caller;
};

static struct entry *buckets[BUCKETS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local __attribute__((tls_model("initial-exec"))) void *list_owner;

static struct entry **bucket_of(void *block)
{
    return &buckets[(uintptr_t) block / sizeof(struct entry) % BUCKETS];
}

static void *enter(void *block, size_t size, void *caller)
{
    struct entry *entry = block ? __libc_malloc(sizeof(*entry)) : NULL;

    if (entry) {
        pthread_mutex_lock(&lock);
        *entry = (struct entry){*bucket_of(block), block, size, list_owner ? list_owner : caller};
        *bucket_of(block) = entry;
        pthread_mutex_unlock(&lock);
    }
    return block;
}

static void strike(void *block)
{
    struct entry **place = bucket_of(block);

    pthread_mutex_lock(&lock);
    while (*place && (*place)->block != block) {
        place = &(*place)->next;
    }
    struct entry *entry = *place;

    if (entry) {
        *place = entry->next;
    }
    pthread_mutex_unlock(&lock);
    __libc_free(entry);
}

void *malloc(size_t size)
{
    return enter(__libc_malloc(size), size, __builtin_return_address(0));
}

void *calloc(size_t count, size_t size)
{
    return enter(__libc_calloc(count, size), count * size, __builtin_return_address(0));
}

void *realloc(void *block, size_t size)
{
    strike(block);
    return enter(__libc_realloc(block, size), size, __builtin_return_address(0));
}

void *reallocarray(void *block, size_t count, size_t size)
{
    strike(block);
    return enter(__libc_realloc(block, count * size), count * size, __builtin_return_address(0));
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = enter(__libc_memalign(alignment, size), size, __builtin_return_address(0));
    return *block ? 0 : ENOMEM;
}

void free(void *block)
{
    strike(block);
    __libc_free(block);
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    void *block = (void *) syscall(SYS_mmap, address, size, protection, flags, file, offset);

    return block != MAP_FAILED && (flags & MAP_ANONYMOUS)
               ? enter(block, size, __builtin_return_address(0))
               : block;
}

int munmap(void *block, size_t size)
{
    strike(block);
    return (int) syscall(SYS_munmap, block, size);
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*,*-parameter-name) */

/* When Open MPI grows a free list, charge the memory to the library that takes from the list. */
int opal_free_list_grow_st(void *list, size_t count, void *item)
{
    int (*grow)(void *, size_t, void *) =
        (int (*)(void *, size_t, void *)) dlsym(RTLD_NEXT, __func__);
    void *outer = list_owner;

    list_owner = __builtin_return_address(0);
    int status = grow(list, count, item);

    list_owner = outer;
    return status;
}

size_t ledger_bytes(const char *library)
{
    size_t bytes = 0;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < BUCKETS; i++) {
        for (const struct entry *entry = buckets[i]; entry; entry = entry->next) {
            Dl_info owner;

            if (dladdr(entry->caller, &owner) && strstr(basename(owner.dli_fname), library)) {
                bytes += entry->size;
            }
        }
    }
    pthread_mutex_unlock(&lock);
    return bytes;
}
