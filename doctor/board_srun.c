/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The board under srun. Slurm has no name service, so notes go into PMIx's key-value store, and
 * fences distribute them. Open MPI may be installed without PMIx's headers, so this file declares
 * the few parts of PMIx's standard ABI that it uses.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "btl_fabric/util/assert.h"
#include "btl_fabric/util/text.h"
#include "doctor/board.h"
#include "doctor/support.h"

enum {
    PMIX_BOOL = 1,
    PMIX_BYTE_OBJECT = 27,
    PMIX_GLOBAL = 3
};

struct pmix_proc {
    char nspace[256];
    uint32_t rank;
};

struct pmix_value {
    uint16_t type;
    union {
        bool flag;
        struct {
            char *bytes;
            size_t size;
        };
        uint64_t longest[3];
    };
};

struct pmix_info {
    char key[512];
    uint32_t flags;
    struct pmix_value value;
};

static struct {
    int (*Init)(struct pmix_proc *self, struct pmix_info *info, size_t count);
    int (*Finalize)(const struct pmix_info *info, size_t count);
    int (*Put)(uint8_t scope, const char *key, struct pmix_value *value);
    int (*Commit)(void);
    int (*Fence)(const struct pmix_proc *ranks, size_t rank_count, const struct pmix_info *info,
                 size_t count);
    int (*Get)(const struct pmix_proc *owner, const char *key, const struct pmix_info *info,
               size_t count, struct pmix_value **value);
    const char *(*Error_string)(int status);
} pmix;

static struct pmix_proc self;

static void *found(void *address)
{
    if (address == NULL) {
        die("%s; add the folder of Slurm's PMIx to LD_LIBRARY_PATH, or use mpirun", dlerror());
    }
    return address;
}

#define BIND(library, name) (pmix.name = found(dlsym(library, "PMIx_" #name)))

static void require(int status, const char *action)
{
    if (status != 0) {
        die("cannot %s through Slurm's PMIx: %s", action, pmix.Error_string(status));
    }
}

static void open_board(void)
{
    /* RTLD_GLOBAL is needed because PMIx's own plugins look up the library's symbols. */
    void *library = found(dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL));

    BIND(library, Init);
    BIND(library, Finalize);
    BIND(library, Put);
    BIND(library, Commit);
    BIND(library, Fence);
    BIND(library, Get);
    BIND(library, Error_string);
    require(pmix.Init(&self, NULL, 0), "join the job");
}

/*
 * Always collects data, because Slurm may complete a fence that collects nothing as soon as the
 * ranks of one host have entered it.
 */
static void share(void)
{
    const struct pmix_info collect = {.key = "pmix.collect",
                                      .value = {.type = PMIX_BOOL, .flag = true}};

    require(pmix.Commit(), "send notes");
    require(pmix.Fence(NULL, 0, &collect, 1), "gather notes");
}

/* All ranks synchronise, because even a note for the partner alone would be sent to every host. */
static void start_round(int partner)
{
    (void) partner;
    share();
}

static void close_board(void)
{
    share();
    require(pmix.Finalize(NULL, 0), "leave the job");
}

static struct fab_text name_note(const char *topic)
{
    struct fab_text key;

    fab_text_set(&key, "doctor.%s", topic);
    return key;
}

/* The terminating zero byte is posted with the data, so that no value is empty. */
static void post(const char *topic, const void *data, size_t size)
{
    struct pmix_value value = {
        .type = PMIX_BYTE_OBJECT, .bytes = allocated(calloc(size + 1, 1)), .size = size + 1};

    if (size > 0) {
        memcpy(value.bytes, data, size);
    }
    require(pmix.Put(PMIX_GLOBAL, name_note(topic).chars, &value), "post a note");
    free(value.bytes);
}

static void *read_note(int rank, const char *topic, size_t *size)
{
    struct pmix_proc owner = self;
    struct pmix_value *value;
    void *data;

    owner.rank = (uint32_t) rank;
    require(pmix.Get(&owner, name_note(topic).chars, NULL, 0, &value), "read a note");
    FAB_ASSERT(value->type == PMIX_BYTE_OBJECT && value->size > 0);
    data = value->bytes;
    *size = value->size - 1;
    free(value);
    return data;
}

const struct board srun_board = {
    .advice = "check that the hosts reach each other at the addresses that Slurm has for them",
    .open = open_board,
    .share = share,
    .start_round = start_round,
    .close = close_board,
    .post = post,
    .read = read_note,
};
