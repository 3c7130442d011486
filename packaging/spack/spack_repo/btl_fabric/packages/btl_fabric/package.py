# SPDX-License-Identifier: BSD-3-Clause
# ruff: noqa: F403, F405, I001
import os

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import *


class BtlFabric(AutotoolsPackage):
    """A byte transfer layer (BTL) that carries Open MPI's messages and one-sided operations
    over libfabric's providers, such as shared memory, TCP and verbs."""

    # Spack looks for the release archive in the current folder, and in its mirrors.
    url = f"file://{os.getcwd()}/btl-fabric-0.1.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause")

    # This file is part of the archive, and so cannot hold its checksum.
    version("0.1.0")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("elfutils")
    depends_on("hwloc@2:")
    # Unless it is asked, Spack builds only the providers for sockets.
    depends_on("libfabric@1.17: fabrics=shm,tcp,udp,verbs")
    depends_on("openmpi@4.1,5.0,6.0", type=("build", "link", "run"))

    @property
    def component_dir(self) -> str:
        return self.prefix.lib.openmpi

    def configure_args(self) -> "list[str]":
        return [
            f"--with-ompi={self.spec['openmpi'].prefix}",
            f"--with-libfabric={self.spec['libfabric'].prefix}",
            f"--with-libdw={self.spec['elfutils'].prefix}",
            f"--with-hwloc={self.spec['hwloc'].prefix}",
            f"--with-component-dir={self.component_dir}",
        ]

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        # Open MPI's own folder is left alone, so only those who load this get the plugin.
        path = f"{self.component_dir}:SYS_DEFAULT:USER_DEFAULT"
        env.set("OMPI_MCA_opal_mca_base_component_path", path)
