# SPDX-License-Identifier: BSD-3-Clause
"""Buffers on the mock accelerator, whose pages the processor cannot read."""

from runner.outcomes import Skip
from runner.registry import case, on

from cases import EVERY_TRANSPORT, SMALL_LAYOUTS, STRICT


def with_accelerator(job):
    mock = job.build.folder / "test/mpi/.libs/mca_accelerator_mock.so"
    if not mock.exists():
        raise Skip("the mock accelerator needs Open MPI's developer headers")
    if job.build.ompi_major < 5:
        return job.but(environment={"LD_PRELOAD": mock})
    return job.but({"accelerator": "mock,null"}, components=(mock.parent,))


@case(
    least_ompi=5,
    portable=True,
    quick=on("mixed", "3on2"),
    full=on(EVERY_TRANSPORT, SMALL_LAYOUTS),
    strict=on(STRICT, "2on2"),
)
def device_messages(job):
    with_accelerator(job).run_scenarios("device_messages")


# A rank that is alone on its host copies to itself, which 4.1 cannot do with the mock.
@case(quick=on("mixed", "3on2"), full=on("tcp-rdm rxm", "3on2"))
def device_origin(job):
    with_accelerator(job).run_scenarios("device_origin")
