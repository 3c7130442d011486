# SPDX-License-Identifier: BSD-3-Clause
"""The table of cases, which the modules in cases/ fill."""

from collections.abc import Callable
from dataclasses import dataclass

from runner.transports import TRANSPORTS, Layout

SUITES = ("quick", "full", "address", "thread", "strict", "verbs")
CASES = {}


@dataclass(frozen=True)
class Case:
    name: str
    # Takes a Job, and raises Failure or Skip.
    body: Callable
    # For each suite, the pairs of a transport's name and a layout.
    suites: dict[str, list[tuple[str, Layout]]]
    seconds: int
    least_ompi: int
    most_ompi: int
    # Whether the case means anything without the plugin.
    portable: bool
    # Whether it runs osc/rdma over the plugin, which refuses the faulty releases of that.
    needs_osc_rdma: bool
    # Whether a test beside it would disturb what it checks.
    runs_alone: bool

    def places(self, suite):
        included = self.suites.get("quick", []) if suite == "full" else []
        return included + self.suites.get(suite, [])


def on(transports, layouts):
    """Each of the transports at each of the layouts that it can have: on("shm rxm", "2on1")."""
    places = [
        (transport, layout)
        for transport in transports.split()
        for layout in map(Layout.parse, layouts.split())
        if TRANSPORTS[transport].fits(layout)
    ]
    if not places:
        raise ValueError(f"none of {transports} can have any of the layouts {layouts}")
    return places


def case(
    name=None,
    *,
    seconds=90,
    least_ompi=4,
    most_ompi=99,
    portable=False,
    osc_rdma=False,
    alone=False,
    **suites,
):
    """Declare a function as a case. The other keywords name suites: quick=on(...)."""

    def register(body):
        key = name or body.__name__
        if key in CASES or not suites or not set(suites) <= set(SUITES):
            raise ValueError(f"the case {key} needs a name of its own, and suites among {SUITES}")
        CASES[key] = Case(
            key, body, suites, seconds, least_ompi, most_ompi, portable, osc_rdma, alone
        )
        return body

    return register


def scenarios(name, names, mca=None, **details):
    """Declare a case that is one job, which runs the named scenarios of scenarios/ in turn."""
    case(name, portable=True, **details)(lambda job: job.but(mca).run_scenarios(*names.split()))
