# SPDX-License-Identifier: BSD-3-Clause
"""Hosts that are short of something: the job falls back, or the error names the limit."""

import os
from dataclasses import replace

from runner.hosts import expect_explained_failure, scripted, wrapped
from runner.outcomes import expect
from runner.registry import case, on

from cases import STRICT

MIB = 1024 * 1024
TWO_HOSTS = on("mixed", "2on2")
DESCRIPTOR_LIMIT = r"ulimit -n"


def with_shm_of(job, size):
    return scripted(
        job,
        f"for host in h1 h2; do mount -n -o remount,size={size} /run/cluster/$host/shm; done",
        '"$@"',
    )


def room_for_shm(job):
    """libfabric offers shm to the last rank only if there is still room for one on each CPU."""
    return f"{16 * (job.layout.ranks_per_host + os.cpu_count())}m"


def expect_network_between_neighbours(job):
    transport = replace(job.transport, paths=("self", "network", "network"))
    job.but(transport=transport).run_scenarios("all_pairs", "first_contact")


@case(quick=on("mixed", "4on2"))
def shm_of_1_mib(job):
    expect_network_between_neighbours(with_shm_of(job, "1m"))


# The shm provider wants 16 MiB for each rank.
@case(full=on("mixed", "10on2"))
def shm_of_64_mib(job):
    expect_network_between_neighbours(with_shm_of(job, "64m"))


@case(full=on("mixed", "10on2"))
def shm_with_just_enough_room(job):
    """Room that the first ranks have reserved does not count against the last."""
    with_shm_of(job, room_for_shm(job)).run_scenarios("all_to_all")


@case(quick=on("mixed", "4on2"))
def shm_fills_up(job):
    with_shm_of(job, room_for_shm(job)).run_scenarios("fill_shm", "all_to_all", "small_stream")


@case(seconds=30, full=on("mixed", "4on2"))
def shm_too_small_and_no_network(job):
    job = with_shm_of(job.but({"btl_fabric_provider": "shm"}), "1m")
    expect_explained_failure(job, "/dev/shm has", "all_to_all")


@case(quick=on("shm", "2on1"))
def stale_shm_file_is_removed(job):
    """A killed process with no launcher leaves its file allocated, and no longer locked."""
    script = """
        name=/dev/shm/btl-fabric-1-1
        fallocate --length 1M $name-stale
        fallocate --length 1M $name-locked
        truncate --size 1M $name-starting
        start_job flock --shared $name-locked "$@"
        await_cue ready
        for file in /dev/shm/btl-fabric-*-????????-*; do
            flock --nonblock "$file" true || echo "in use: $file"
        done
        give_cue go
        wait "$job"
        printf 'left: %s\\n' $name-*
    """
    output = scripted(job, script).run_scenarios("paused", "all_to_all")
    left = output.lines("left: .*-(.*)")
    expect(left == ["locked", "starting"], f"the files that are left: {left}")
    expect(len(output.lines("in use: ")) == job.layout.ranks, "a rank's file is not locked")


def with_small_files(job):
    return wrapped(job, "prlimit", f"--fsize={8 * MIB}")


@case(quick=on("mixed", "4on2"))
def file_size_limit(job):
    expect_network_between_neighbours(with_small_files(job))


@case(seconds=30, full=on("shm", "2on1"))
def file_size_limit_and_no_network(job):
    expect_explained_failure(with_small_files(job), "ulimit -f", "all_to_all")


# The shm provider addresses 256 peers at most.
@case(seconds=900, full=on("mixed", "260on1"))
def more_neighbours_than_shm_addresses(job):
    transport = replace(job.transport, paths=("self", "network", "network"))
    job.but(transport=transport).run_scenarios("lazy_ring")


@case(quick=on("mixed", "2on1"), full=on("mixed", "4on2"))
def cross_process_reads_denied(job):
    job = wrapped(job, job.build.file("test/mpi/without_cma"))
    job.run_scenarios("all_pairs", "first_contact", "rma_flush", "completion_is_visibility")


@case(seconds=30, quick=TWO_HOSTS)
def too_few_descriptors_to_listen(job):
    job = scripted(job, '"$@"', rails=60)
    expect_explained_failure(wrapped(job, "prlimit", "--nofile=40"), DESCRIPTOR_LIMIT, "all_pairs")


@case(seconds=30, full=TWO_HOSTS)
def too_few_descriptors_to_call(job):
    job = job.but({"btl_fabric_peer_timeout": "2"})
    expect_explained_failure(job, DESCRIPTOR_LIMIT, "caller_without_descriptors")


@case(seconds=30, full=TWO_HOSTS)
def too_few_descriptors_to_answer(job):
    job = job.but({"btl_fabric_peer_timeout": "2"})
    expect_explained_failure(job, DESCRIPTOR_LIMIT, "listener_without_descriptors")


def with_memlock(job, size):
    return job.but(environment={"FABRIC_STRICT_MEMLOCK": size})


@case(quick=on("strict-efa", "2on2"), strict=on(STRICT, "2on2"))
def memlock_below_a_message(job):
    """The plugin's pools fit, but none of the messages does."""
    with_memlock(job, 8 * MIB).run_scenarios("large_stream", "rma_flush")


@case(seconds=30, strict=on("strict-efa", "2on2"))
def memlock_below_the_pools(job):
    expect_explained_failure(with_memlock(job, 64 * 1024), "ulimit -l", "all_pairs")
