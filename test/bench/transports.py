# SPDX-License-Identifier: BSD-3-Clause
"""The plugin, the transports that it is compared with, and the options that select each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

FABRIC = "fabric"


@dataclass(frozen=True)
class Transport:
    parameters: Mapping[str, str]
    flags: tuple[str, ...] = ()
    # "socket" or a provider, which the benchmark then uses without MPI.
    bare: str | None = None
    # The plugin is there to be found, though the job does not ask for it.
    has_plugin_installed: bool = False
    # The plugin carries what leaves the host, and Open MPI's own BTL the rest.
    is_beside_sm: bool = False
    # The folder of a plugin to load in place of this build's.
    other_build: Path | None = None

    @property
    def is_plugin(self) -> bool:
        return self.parameters.get("btl") == FABRIC or self.is_beside_sm

    def reporting(self) -> "Transport":
        """The same, but the plugin prints its counters at the end."""
        report = {"btl_fabric_report": "1"} if self.is_plugin else {}
        return replace(self, parameters={**self.parameters, **report})


def known_transports(
    open_mpi_major: int, ledger: Path, fabric_flags: tuple[str, ...] = ()
) -> dict[str, Transport]:
    """Debian's parameter file turns most of these off, so each is named in full."""
    old = open_mpi_major < 5
    # Open MPI 4.1 comes with libfabric 1.17, where the faster TCP provider is called net.
    tcp = "net" if old else "tcp"
    windows = {"osc": "rdma,pt2pt" if old else "rdma"}
    fabric = {"pml": "ob1", "btl": FABRIC}
    btl_tcp = {"pml": "ob1", "btl": "self,tcp", "btl_tcp_if_include": "eth0", **windows}
    sm = {"pml": "ob1", "btl": "self,vader" if old else "self,sm"}

    def btl_ofi(provider: str) -> dict[str, str]:
        return {
            "pml": "ob1",
            "btl": "self,ofi",
            # Mode 2 also asks for atomics, which libfabric 2's tcp provider lacks.
            "btl_ofi_mode": "2" if old else "1",
            "btl_ofi_provider_include": provider,
            "opal_common_ofi_provider_include": provider,
            "osc": "rdma",
        }

    mtl_ofi = {
        "pml": "cm",
        "mtl": "ofi",
        "btl": "self",
        "mtl_ofi_provider_include": tcp,
        "opal_common_ofi_provider_include": tcp,
        **windows,
    }
    ucx = {
        "pml": "ucx",
        "osc": "ucx",
        "btl": "self",
        "pml_ucx_tls": "any",
        "pml_ucx_devices": "any",
    }
    with_sm = {**sm, "btl": f"{sm['btl']},{FABRIC}"}
    tcp_with_sm = {**btl_tcp, "btl": f"{sm['btl']},tcp"}
    beside = {**with_sm, "btl_fabric_wait": "adaptive"}
    crowd = {**fabric, "mpi_yield_when_idle": "1"}
    excluded = {"btl": f"^{FABRIC},ofi,openib,uct"}
    accounted = (*fabric_flags, "-x", f"LD_PRELOAD={ledger}")
    return {
        FABRIC: Transport(fabric, fabric_flags),
        "fabric+sm": Transport(with_sm, fabric_flags, is_beside_sm=True),
        "shm-and-network": Transport(crowd, accounted),
        "network-alone": Transport({**crowd, "btl_fabric_provider": "^shm"}, accounted),
        "installed": Transport({}, has_plugin_installed=True),
        "not-installed": Transport({}),
        "excluded": Transport(excluded, has_plugin_installed=True),
        "excluded-not-installed": Transport(excluded),
        "no-datagrams": Transport({**fabric, "btl_fabric_datagrams": "0"}, fabric_flags),
        "no-datagrams+sm": Transport(
            {**with_sm, "btl_fabric_datagrams": "0"}, fabric_flags, is_beside_sm=True
        ),
        "one-link": Transport({**fabric, "btl_fabric_if_include": "eth0"}, fabric_flags),
        "adaptive": Transport({**fabric, "btl_fabric_wait": "adaptive"}, fabric_flags),
        "adaptive-beside": Transport(beside, fabric_flags, has_plugin_installed=True),
        "progress-thread": Transport({**fabric, "btl_fabric_progress_thread": "1"}, fabric_flags),
        "btl/tcp": Transport(btl_tcp),
        "btl/tcp+sm": Transport(tcp_with_sm),
        "coll/tuned": Transport({**tcp_with_sm, "coll": "^han"}),
        "coll/han": Transport({**tcp_with_sm, "coll_han_priority": "35"}),
        "no-coll+sm": Transport({**with_sm, "coll": "^fabric"}, fabric_flags, is_beside_sm=True),
        "btl/tcp-yield": Transport({**btl_tcp, "mpi_yield_when_idle": "1"}),
        "btl/ofi": Transport(btl_ofi(tcp)),
        "mtl/ofi": Transport(mtl_ofi),
        "ucx": Transport(ucx, ("-x", "UCX_TLS=tcp,self", "-x", "UCX_NET_DEVICES=eth0")),
        "btl/sm": Transport(sm),
        "btl/ofi-shm": Transport(btl_ofi("shm")),
        "bare-tcp": Transport(btl_tcp, bare=tcp),
        "bare-socket": Transport(btl_tcp, bare="socket"),
        "bare-shm": Transport(sm, bare="shm"),
    }
