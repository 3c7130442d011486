# SPDX-License-Identifier: BSD-3-Clause
"""The ways to carry a job's traffic, and the ways to spread its ranks over hosts."""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Layout:
    """Ranks fill the hosts in order, so only the last host may have fewer."""

    ranks: int
    hosts: int

    @classmethod
    def parse(cls, name):
        ranks, hosts = map(int, name.split("on"))
        layout = cls(ranks, hosts)
        if hosts < 1 or (hosts - 1) * layout.ranks_per_host >= ranks:
            raise ValueError(f"{name} leaves a host empty")
        return layout

    @property
    def ranks_per_host(self):
        return math.ceil(self.ranks / max(self.hosts, 1))

    def __str__(self):
        return f"{self.ranks}on{self.hosts}"


@dataclass(frozen=True)
class Transport:
    # The plugin's path to the rank itself, to its host and to other hosts; "other" is another BTL.
    paths: tuple[str, str, str]
    # In values, {sm} is Open MPI's own shared-memory BTL, and {osc} what windows need without us.
    mca: dict[str, str]
    # A pattern for the report's first lines, which proves the provider and the link kind.
    route: str | None = None
    environment: dict[str, str] = field(default_factory=dict)
    # A library of the build, to load into every rank.
    preload: str | None = None
    one_host: bool = False
    in_verbs_guest: bool = False

    @property
    def has_plugin(self):
        return set(self.paths) != {"other"}

    def fits(self, layout):
        return layout.hosts == 1 or not self.one_host


def only(provider, route, path="network", endpoint=None, **details):
    """One provider for every peer, on the same host too."""
    mca = {"btl": "fabric", "btl_fabric_provider": provider, "btl_fabric_report": "1"}
    if endpoint:
        mca["btl_fabric_endpoint"] = endpoint
    return Transport(("self", path, path), mca, rf"{path}: provider {route}\b", **details)


def strict(profile):
    return only(
        profile,
        f"{profile}, connectionless",
        environment={"FABRIC_STRICT_PROFILE": profile},
        preload="test/rig/strict/.libs/libstrict.so",
    )


TRANSPORTS = {
    "shm": only("shm", "shm, connectionless", path="shm", one_host=True),
    "tcp-msg": only("tcp", "(tcp|net), connected", endpoint="msg"),
    "tcp-rdm": only("tcp", "(tcp|net), connectionless", endpoint="rdm"),
    "rxm": only("tcp;ofi_rxm", "tcp;ofi_rxm, connectionless"),
    # What a user types, and nothing more: shm and the network in one job.
    "mixed": Transport(("self", "shm", "network"), {"btl": "fabric"}),
    "beside": Transport(("other", "other", "network"), {"btl": "self,{sm},fabric"}),
    # With no flag at all, the plugin outranks btl/tcp and leaves the host to Open MPI.
    "unasked": Transport(("other", "other", "network"), {}),
    "verbs": only("verbs", "verbs, connected", one_host=True, in_verbs_guest=True),
    **{f"strict-{profile}": strict(profile) for profile in ("efa", "cxi", "psm3", "opx")},
    # No plugin: shows what Open MPI does by itself.
    "baseline": Transport(("other",) * 3, {"btl": "self,{sm},tcp", "osc": "{osc}"}),
}
