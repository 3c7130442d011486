# SPDX-License-Identifier: BSD-3-Clause
"""Transfers on memory that cannot be read or written end the job, and name the cause."""

from runner.hosts import expect_explanation, is_connectionless
from runner.outcomes import expect
from runner.registry import case, on

KIB = 1024
CONNECTED = on("mixed", "2on2")
SHM = on("shm", "2on1")
CONNECTIONLESS = on("tcp-rdm", "2on2")
# Without gets and puts, ob1 sends fragments, which are copied like eager messages.
FRAGMENTS_ONLY = {"btl_fabric_flags": "send,inplace"}
# The length of the transfer, and how much of it lies in sound memory.
SHAPES = {"": (200 * KIB, 0), "_overrun": (1024 * KIB, 1020 * KIB)}


def faulted_on_bad_memory(output):
    """The TCP providers copy some bytes themselves, and fault there as any eager receive would."""
    faults = output.lines(r".*(?:Failing at address:|Caught signal 11 .* at address) (0x\w+)")
    [(start, end)] = output.lines(r"test: spoiled (0x\w+) to (0x\w+)")
    for address in faults:
        expect(int(start, 16) <= int(address, 16) < int(end, 16), f"a crash at {address}")
    return bool(faults)


def bad_address(scenario, shape, mca=None, name=None, **suites):
    length, good = SHAPES[shape]
    sizes = {"FABRIC_TEST_BYTES": str(length), "FABRIC_TEST_GOOD_BYTES": str(good)}

    @case(name or scenario + shape, seconds=30, **suites)
    def _(job):
        job = job.but(mca, sizes)
        # Windows reach a neighbour by copies through its mailbox.
        is_copied = job.layout.hosts == 1 and scenario.startswith(("put", "get"))
        is_copied |= mca == FRAGMENTS_ONLY
        output = job.start("run_scenarios", scenario, may_crash=is_copied or "into" in scenario)
        expect(output.status != 0, "the job succeeded")
        if not faulted_on_bad_memory(output):
            # A connectionless link ends with its first error, so the owner cannot be asked.
            expect_explanation(
                job, output, "(?i)bad address" if is_connectionless(job) else "Bad address"
            )


bad_address("send_from_bad_memory", "", quick=CONNECTED + SHM, full=CONNECTIONLESS)
bad_address("send_from_bad_memory", "_overrun", quick=CONNECTED, full=SHM + CONNECTIONLESS)
for way in ("receive_into", "put_from", "put_into", "get_from", "get_into"):
    bad_address(f"{way}_bad_memory", "", quick=CONNECTED, full=SHM + CONNECTIONLESS)
    bad_address(f"{way}_bad_memory", "_overrun", full=CONNECTED + SHM + CONNECTIONLESS)
for way in ("stream_from", "stream_into"):
    bad_address(f"{way}_bad_memory", "", full=CONNECTED)
    bad_address(f"{way}_bad_memory", "_overrun", quick=CONNECTED)

bad_address(
    "send_from_bad_memory",
    "_overrun",
    FRAGMENTS_ONLY,
    "fragment_from_bad_memory",
    full=CONNECTED + CONNECTIONLESS,
)
