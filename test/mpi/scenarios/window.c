/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes windows and synchronises them. */
#include "test/mpi/scenarios/window.h"

struct window window_new(enum window_kind kind, size_t size, bool intrinsic)
{
    struct window window = {.kind = kind, .start = allocate((size_t) job.size, sizeof(MPI_Aint))};
    MPI_Info info = MPI_INFO_NULL;
    MPI_Aint start = 0;

    describe_step("making a window of kind %d", kind);
    MPI_Info_create(&info);
    MPI_Info_set(info, "acc_single_intrinsic", intrinsic ? "true" : "false");
    if (kind == ALLOCATED) {
        window.memory.size = size;
        MPI_Win_allocate((MPI_Aint) size, 1, info, MPI_COMM_WORLD, (void *) &window.memory.data,
                         &window.handle);
        memset(window.memory.data, BLANK, size);
    } else if (kind == CREATED) {
        window.memory = buffer_blank(size);
        MPI_Win_create(window.memory.data, (MPI_Aint) size, 1, info, MPI_COMM_WORLD,
                       &window.handle);
    } else {
        window.memory = buffer_blank(size);
        MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &window.handle);
        MPI_Win_attach(window.handle, window.memory.data, (MPI_Aint) size);
        MPI_Get_address(window.memory.data, &start);
    }
    MPI_Info_free(&info);
    MPI_Allgather(&start, 1, MPI_AINT, window.start, 1, MPI_AINT, MPI_COMM_WORLD);
    return window;
}

void window_free(struct window *window)
{
    meet();
    if (window->kind == DYNAMIC) {
        MPI_Win_detach(window->handle, window->memory.data);
    }
    MPI_Win_free(&window->handle);
    if (window->kind != ALLOCATED) {
        buffer_free(window->memory);
    }
    free(window->start);
}

MPI_Aint window_at(const struct window *window, int rank, size_t offset)
{
    return window->start[rank] + (MPI_Aint) offset;
}

void window_claim(const struct window *window, int target, enum cargo cargo, size_t amount)
{
    enum distance distance = distance_to(target);

    if (distance == OTHER_HOST || (distance == SAME_HOST && window->kind != ALLOCATED)) {
        claim(path_to(target), cargo, amount);
    }
}

void with_group_of(int rank, int (*call)(MPI_Group, int, MPI_Win), MPI_Win handle)
{
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group group = MPI_GROUP_NULL;

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &rank, &group);
    call(group, 0, handle);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
}

void epoch_open(const struct window *window, enum epoch epoch, int steps)
{
    meet();
    if (epoch == FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window->handle);
    } else if (epoch == PSCW) {
        with_group_of(rank_after(-steps), MPI_Win_post, window->handle);
        with_group_of(rank_after(steps), MPI_Win_start, window->handle);
    } else if (epoch == LOCK) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank_after(steps), 0, window->handle);
    } else {
        MPI_Win_lock_all(0, window->handle);
    }
}

void epoch_close(const struct window *window, enum epoch epoch, int steps)
{
    if (epoch == FENCE) {
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window->handle);
    } else if (epoch == PSCW) {
        MPI_Win_complete(window->handle);
        MPI_Win_wait(window->handle);
    } else if (epoch == LOCK) {
        MPI_Win_unlock(rank_after(steps), window->handle);
        meet();
    } else {
        MPI_Win_unlock_all(window->handle);
        meet();
    }
}
