# SPDX-License-Identifier: BSD-3-Clause
"""The features, each with its cases. CI must run one case of each, on each Open MPI that has it."""

from fnmatch import fnmatchcase

from runner.outcomes import expect
from runner.registry import CASES, case, on

FEATURES = {
    # Messages
    "sizes and modes": "sizes modes",
    "collectives, among many ranks": "all_ranks many_ranks ring_then_all_to_all",
    "batching": "batching",
    "batching switched off": "batching_off",
    "flow control": "smallest_window",
    "zero-copy sends": "zero_copy",
    "large messages by get": "large_by_get",
    "pushed messages": "pushes",
    "datagrams": "datagrams*",
    "large messages by put": "large_by_put",
    "large messages by fragments": "large_by_fragments",
    "the registration cache": "registration_cache",
    "the memory monitor": "libfabric_takes_our_monitor",
    "device memory in messages": "device_messages",
    "device memory in puts and gets": "device_origin",
    # Windows
    "puts and gets": "put_get windows",
    "atomics": "atomics contention",
    "windows on uneven hosts": "uneven_hosts*",
    "osc/rdma": "osc_rdma faulty_osc_rdma_*",
    "random one-sided programs": "random_programs random_programs_in_little_room",
    "one-sided programs under faults": "random_programs_amid_* random_programs_through_*",
    "types, ranges and epochs of windows": "window_rules window_past_2_gib",
    "locks and round trips": "window_locks",
    "several locks, and MPI_Win_lock_all beside writers": "random_transfers",
    "what Open MPI's own components allow": "window_habits window_requests_*",
    "memory that is not attached": "unattached_*",
    "neighbours in a window": "window_neighbours* window_maps",
    "windows on one host": "one_host_windows*",
    "a lost holder of a lock": "lock_holder_*",
    "the choice of an osc component": "windows_come_* windows_yield_* windows_where_*",
    "windows of other jobs and of sessions": "window_with_spawned_rank window_in_session",
    # Collectives
    "coll/fabric": "random_collectives* collective_rules collectives_beyond_2_gib",
    "the order of sums": "sums_keep_their_bits naming_fabric_allows_reordering",
    "the choice of a coll component": "coll_is_* coll_yields_* coll_parameters_*",
    "hosts that differ in coll/fabric": "coll_where_*",
    "calls that coll/fabric passes on": "calls_passed_on_*",
    # Threads and waiting
    "threads": "threads_* ticker",
    "adaptive waiting": "adaptive_*",
    "the progress thread": "background_* outside_mpi short_jobs",
    "both ways of waiting at once": "both_modes_*",
    # The life cycle
    "links on demand": "lazy_links simultaneous_connects",
    "finalizing with messages in flight": "last_* unreceived_messages",
    "nothing left behind": "nothing_left killed_ranks aborted_job cancelled_job",
    "stale files": "stale_shm_file_is_removed",
    "fork": "fork",
    "signal handlers": "signal_* libfabric_takes_no_signal",
    "spawn": "spawn*",
    "connect and accept": "connect_*",
    "sessions": "sessions",
    # Networks
    "several rails": "two_rails different_nic_counts small_messages_on_one_rail",
    "striping": "striping striping_by_put",
    "unequal rails": "striping_unequal_rails",
    "the limit on rails": "max_rails four_rails_of_five",
    "addresses that lead nowhere": "docker0* vpn dead_ends_* two_subnets_on_one_nic",
    "routers": "routed routed_with_docker0",
    "routing by source": "source_route*",
    "many addresses": "addresses_*",
    "IPv6": "ipv6_only",
    "included interfaces": "if_include*",
    "excluded interfaces": "if_exclude",
    "port ranges": "port_range*",
    "extra connections": "connections_*",
    "distant links": "distant_* short_link_*",
    "the buffer limit": "smallest_buffer_limit",
    "congestion control": "congestion_control",
    # Faults
    "outages": "outage* longest_outage",
    "reset connections": "reset*",
    "a rail that goes silent": "*rail_silent*",
    "a rail that goes down": "*_rail_down",
    "peers that compute": "peer_computes* all_compute peer_finalizes_late",
    "waiting for ever": "peer_in_debugger",
    "lost peers": "*_sending *_receiving *_in_a_collective partition_connecting death_connecting"
    " partition_getting",
    "lost TCP segments": "lost_segments_*",
    "a loss amid other traffic": "loss_amid_bursts",
    "a loss while finalizing": "*_in_finalize*",
    "a loss under another PML": "partition_under_*",
    "fault tolerance": "ulfm_*",
    "transfers that are stuck": "mtu_stops_*",
    "transfers that are slow": "slow_*",
    "bad addresses": "*_bad_memory*",
    "ranks that cannot talk": "mismatched_*",
    "ranks with different settings": "harmless_mismatches",
    "callers from outside the job": "probes caller_without_token",
    "silent connections": "*silent_connections*",
    # Limits
    "a small /dev/shm": "shm_of_* shm_with_just_enough_room shm_too_small_and_no_network",
    "a /dev/shm that fills up": "shm_fills_up",
    "the file size limit": "file_size_limit*",
    "the descriptor limit": "too_few_descriptors_* routed_without_descriptors",
    "the memlock limit": "memlock_*",
    "denied cross-process reads": "cross_process_reads_*",
    # The site, and jobs that did not ask
    "btl/tcp's interfaces": "tcp_if_* tcp_allows_no_interface",
    "btl/tcp's address families": "tcp_disable_family",
    "btl/tcp's ports": "tcp_rules_in_a_file tcp_needs_every_port",
    "our settings before btl/tcp's": "own_interfaces_come_first",
    "serving only when named": "only_when_named",
    "staying out of the way": "stays_out_* yields_to_* another_pml_wins",
    "loading libfabric on need": "*_loads_no_library",
    "opening shm on need": "shm_only_on_need",
    "hosts without the plugin": "on_some_hosts*",
    "leaving windows to others": "windows_stay_*",
    "opting out": "opting_out*",
    # The program's process
    "what the plugin takes": "footprint",
    "the provider's memory": "provider_pool_is_small",
    "floating point": "program_with_traps",
    "stacks": "program_with_small_stack program_with_thread_data",
    "the program's descriptors": "program_with_silent_socket program_that_reuses_descriptors",
    "the budget of descriptors": "descriptors_*",
    "exiting without MPI_Finalize": "program_without_finalize program_that_exits_early",
    "programs with ThreadSanitizer": "program_with_thread_sanitizer",
    # What the user is told
    "wrong values": "wrong_*",
    "missing providers and interfaces": "unknown_provider missing_provider no_such_interface",
    "misspelt names": "misspelt_names",
    "pasted spaces": "pasted_*",
    "the report": "report silent_by_default",
    "looking into a running job": "job_* questions_to_* stall_report_*",
    "the libraries of Open MPI 6": "split_library_*",
    "finding the mistake in a job": "doctor_*",
    "diagnosis on one host": "watching_one_host_*",
    "the report file": "report_file_of_a_* report_file_in_* report_file_on_* report_file_past_*",
    "reading report files": "report_file_of_version_* report_file_is_* report_file_blames_*",
    "where the time went": "report_file_times_* report_file_prices_*",
    "parameters and counters": "ompi_info counters_before_init manual",
    "symbols": "imports_* exports_* links_no_host one_libfabric",
    "the tests' own checks": "race_* is_instrumented every_feature_is_in_ci",
}
# These need 9 GiB of memory, and 260 processes.
TOO_LARGE_FOR_CI = {"past_4_gib", "more_neighbours_than_shm_addresses"}
# For each major release of Open MPI, the suites that .ci/run runs on it.
CI_SUITES = {4: ("quick", "address", "thread"), 5: ("quick", "strict")}


def cases_like(patterns):
    found = []
    for pattern in patterns.split():
        matches = [one for name, one in CASES.items() if fnmatchcase(name, pattern)]
        expect(matches, f"no case is named like {pattern}")
        found += matches
    return found


@case(quick=on("mixed", "1on1"))
def every_feature_is_in_ci(job):
    gaps = []
    unlisted = set(CASES) - TOO_LARGE_FOR_CI
    for feature, patterns in FEATURES.items():
        members = cases_like(patterns)
        unlisted -= {member.name for member in members}
        for major, suites in CI_SUITES.items():
            places = [
                member.suites.get(suite)
                for member in members
                if member.least_ompi <= major <= member.most_ompi
                for suite in suites
            ]
            if places and not any(places):
                gaps.append(f'"{feature}" on Open MPI {major}')
    expect(not gaps, f"CI runs no case of {', '.join(gaps)}")
    expect(not unlisted, f"add these cases to a feature in {__file__}: {sorted(unlisted)}")
