# SPDX-License-Identifier: BSD-3-Clause
"""Open MPI 6 splits libmpi in two. test/mpi/split_library.c stands in for that."""

from runner.outcomes import expect
from runner.registry import case, on

from cases.mistakes import HALO, SUM, UNDER_WAY, needs_lines
from cases.watch import expect_verdict, watched


def with_split_library(job):
    return job.but(environment={"LD_PRELOAD": job.build.file("test/mpi/.libs/libopen_mpi.so")})


def expect_stand_in(output):
    expect(output.lines("test: progress passes through libopen_mpi"), "the stand-in was not called")


@case(quick=on("unasked", "2on2"))
def split_library_makes_windows(job):
    expect_stand_in(with_split_library(job).run_scenarios("window_of_fabric"))


@case(seconds=60, quick=on("unasked", "4on2"))
def split_library_is_not_the_program(job):
    needs_lines(job)
    script = "await_verdict found h1 'deadlock|cannot tell'; kill_job"
    output = watched(with_split_library(job), UNDER_WAY, script).start("patients/patient", "tag")
    expect_stand_in(output)
    expect_verdict(output, "found", f"deadlock: rank 3 is in {HALO}; ranks 0-2 wait in {SUM}")
