# SPDX-License-Identifier: BSD-3-Clause
"""The build under test, and the Open MPI that it was made for."""

import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from runner.outcomes import expect


@dataclass(frozen=True)
class Build:
    folder: Path
    mpirun: str
    ompi_info: str
    sanitizer: str
    # Whether jobs get the plugin that is installed, and not the one with assertions.
    shipped: bool

    @cached_property
    def ompi_version(self):
        version = subprocess.check_output([self.ompi_info, "--version"], text=True)
        return tuple(map(int, re.search(r"v(\d+)\.(\d+)\.(\d+)", version).groups()))

    @property
    def ompi_major(self):
        return self.ompi_version[0]

    @property
    def has_faulty_osc_rdma(self):
        return self.ompi_version <= (4, 1, 4)

    @property
    def shipped_plugin(self):
        return self.file("mca/.libs/mca_btl_fabric.so")

    @property
    def plugin(self):
        checked = "test/mpi/checked/.libs/mca_btl_fabric.so"
        return self.shipped_plugin if self.shipped else self.file(checked)

    def file(self, name):
        path = self.folder / name
        expect(path.exists(), f"{path} is not built")
        return path
