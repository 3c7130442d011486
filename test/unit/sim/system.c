/* SPDX-License-Identifier: BSD-3-Clause */
/* The simulated clock, random numbers, memory and log. */
#include "test/unit/sim/system.h"

#include <inttypes.h>
#include <malloc.h>
#include <rdma/fi_errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "btl_fabric/common/log.h"
#include "btl_fabric/util/list.h"
#include "test/unit/sim/wrap.h"

/* These are null without AddressSanitizer. */
void __asan_poison_memory_region(const volatile void *memory, size_t size) __attribute__((weak));
void __asan_unpoison_memory_region(const volatile void *memory, size_t size) __attribute__((weak));

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_reallocarray(void *memory, size_t count, size_t size);
void __real_free(void *memory);

struct sim_system sim;

/* Mappings are reused, because page faults would otherwise take most of a run's time. */
static struct mapping {
    void *memory;
    size_t size;
    bool in_use;
} mappings[1 << 15];

void sim_system_reset(uint64_t seed)
{
    sim = (struct sim_system){.seed = seed,
                              .dice = {seed},
                              .now = 1000 * FAB_SECOND,
                              .tracing = getenv("SIM_TRACE") != NULL,
                              .fault_status = -FI_ENOMEM};
}

static void print_line(const char *format, va_list arguments)
{
    fprintf(stderr, "%.6f ", (double) sim.now / (double) FAB_SECOND);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void sim_trace(const char *format, ...)
{
    va_list arguments;

    if (sim.tracing) {
        va_start(arguments, format);
        print_line(format, arguments);
        va_end(arguments);
    }
}

void sim_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    fprintf(stderr, "To replay: SIM_TRACE=1 SIM_SEED=%" PRIu64 "\n", sim.seed);
    signal(SIGABRT, SIG_DFL); /* some providers hook it as they load */
    abort();
}

int sim_fault(void)
{
    sim.calls++;
    if (++sim.fallible - sim.first_fault >= sim.fault_count) {
        return 0;
    }
    sim_trace("call %" PRIu64 " fails", sim.fallible);
    return sim.fault_status;
}

void *sim_allocate(size_t size)
{
    void *memory = __real_calloc(1, fab_max(size, 1));

    SIM_REQUIRE(memory != NULL);
    return memory;
}

void sim_free(void *memory)
{
    __real_free(memory);
}

void sim_fence(void *memory, size_t size)
{
    if (__asan_poison_memory_region != NULL) {
        __asan_poison_memory_region(memory, size);
    }
}

void sim_unfence(void *memory, size_t size)
{
    if (__asan_unpoison_memory_region != NULL) {
        __asan_unpoison_memory_region(memory, size);
    }
}

static void *counted(void *memory)
{
    sim.memory += malloc_usable_size(memory);
    sim.peak_memory = fab_max(sim.peak_memory, sim.memory);
    return memory;
}

WRAP(void *, malloc, (size_t size))
{
    return sim_fault() != 0 ? NULL : counted(__real_malloc(size));
}

WRAP(void *, calloc, (size_t count, size_t size))
{
    return sim_fault() != 0 ? NULL : counted(__real_calloc(count, size));
}

WRAP(void *, reallocarray, (void *memory, size_t count, size_t size))
{
    if (sim_fault() != 0) {
        return NULL;
    }
    sim.memory -= malloc_usable_size(memory);
    return counted(__real_reallocarray(memory, count, size));
}

WRAP(void, free, (void *memory))
{
    sim.memory -= malloc_usable_size(memory);
    __real_free(memory);
}

WRAP(void *, mmap, (void *address, size_t size, int access, int flags, int file, off_t offset))
{
    struct mapping *mapping = mappings;

    if (sim_fault() != 0) {
        return MAP_FAILED;
    }
    while (mapping->memory != NULL && (mapping->in_use || mapping->size != size)) {
        mapping++;
        SIM_REQUIRE(mapping < mappings + FAB_COUNT(mappings));
    }
    if (mapping->memory == NULL) {
        *mapping = (struct mapping){.memory = sim_allocate(size), .size = size};
    }
    mapping->in_use = true;
    sim_unfence(mapping->memory, size);
    return counted(mapping->memory);
}

WRAP(int, munmap, (void *address, size_t size))
{
    for (size_t i = 0; i < FAB_COUNT(mappings); i++) {
        if (mappings[i].memory == address && mappings[i].size == size && mappings[i].in_use) {
            mappings[i].in_use = false;
            sim.memory -= malloc_usable_size(address);
            return 0;
        }
    }
    sim_fail("munmap of memory that is not mapped");
}

WRAP(int, clock_gettime, (clockid_t clock, struct timespec *now))
{
    sim.calls++;
    *now = fab_timespec(sim.now);
    return 0;
}

WRAP(ssize_t, getrandom, (void *bytes, size_t size, unsigned flags))
{
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word = dice_roll(&sim.dice);

        memcpy((uint8_t *) bytes + done, &word, fab_min(sizeof(word), size - done));
    }
    return (ssize_t) size;
}

WRAP(long, syscall, (long number, ...))
{
    errno = ENOSYS;
    return -1;
}

WRAP(void, fab_log,
     (const struct fab_process *process, enum fab_log_level level, const char *format, ...))
{
    struct fab_text line;
    va_list arguments;

    fab_text_clear(&line);
    va_start(arguments, format);
    fab_text_add_list(&line, format, arguments);
    va_end(arguments);
    sim_trace("rank %u: %s", process->name.rank, line.chars);
    if (level == FAB_LOG_ALWAYS) {
        sim.printed++;
        sim.last_printed = line;
    }
}
