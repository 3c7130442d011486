# SPDX-License-Identifier: BSD-3-Clause
"""Tests how the benchmark's driver reads jobs, picks rows and judges figures."""

import signal
import unittest
from xml.etree import ElementTree

from applications import read_figure
from budget import read_profile
from groups import Group, Row, select
from launch import Job
from osu import reported_bytes
from plot import draw, headline_bars
from programs import NOT_CARRIED, Outcome, Trial, read_outcomes
from table import Results, figure_cell, verdict_cells

FIRST, SECOND, THIRD = (Trial("latency", size) for size in (8, 4096, 1 << 20))


def printed(trial: Trial, network: int = 100) -> str:
    figures = {"value": 1.5, "payload": 100, "shm": 0, "network": network}
    lines = "".join(f"figure {trial} {name} {number}\n" for name, number in figures.items())
    return f"begin {trial}\n{lines}end {trial}\n"


def verdict(row: Row, **rounds: list[float | str]) -> list[str]:
    group = Group("", "", [row], peers=("a", "b"))
    results = Results()
    for name, values in rounds.items():
        for value in values:
            outcome: Outcome = value if isinstance(value, str) else {"value": value}
            results.add(group.site, name, row.trial, outcome)
    return verdict_cells(results, group, row)


class Reading(unittest.TestCase):
    def test_a_failure_spoils_only_its_own_trial(self) -> None:
        job = Job(1, f"{printed(FIRST)}begin {SECOND}\nfigure {SECOND} value 1\nbench: hangs\n")
        outcomes = read_outcomes(job, [FIRST, SECOND, THIRD], None)
        self.assertIsInstance(outcomes.pop(FIRST), dict)
        self.assertEqual(outcomes, {SECOND: "hangs"})

    def test_a_job_that_does_not_start_is_not_repeated(self) -> None:
        outcomes = read_outcomes(Job(0, ""), [FIRST, SECOND], None)
        self.assertEqual(list(outcomes.values()), ["does not start"] * 2)

    def test_the_plugin_must_count_every_byte_on_the_right_path(self) -> None:
        for counted, path, carried in (100, "network", 1), (99, "network", 0), (100, "shm", 0):
            outcome = read_outcomes(Job(0, printed(FIRST, counted)), [FIRST], path)[FIRST]
            self.assertEqual(outcome != NOT_CARRIED, carried)

    def test_only_the_plugin_must_end_cleanly(self) -> None:
        job = Job(-signal.SIGKILL, printed(FIRST))
        self.assertEqual(read_outcomes(job, [FIRST], "network"), {FIRST: "hangs at the end"})
        self.assertIsInstance(read_outcomes(job, [FIRST], None)[FIRST], dict)

    def test_the_report_counts_what_was_sent(self) -> None:
        kinds = {"network put": 1, "network batched": 2, "network received": 4, "shm put": 8}
        report = "".join(
            f"btl/fabric: rank 0 on h1: {kind}: 1 messages, {size} bytes\n"
            for kind, size in kinds.items()
        )
        self.assertEqual(reported_bytes(report, "network"), 3)

    def test_a_profile_counts_each_instruction_once_and_no_clock_as_a_system_call(self) -> None:
        profile = (
            "events: Ir sysCount sysTime\n"
            "ob=/a/mca_btl_fabric.so\nfn=send\n0x10 5\n"
            "cob=/a/libfabric.so.1\ncfn=inject\ncalls=1 0x20\n0x11 37 2\n0x12 1\n"
            "ob=/a/libfabric.so.1\nfn=inject\n0x20 30\n"
            "ob=/a/libc.so.6\nfn=sendmsg\n0x30 3\n0x32 1\n0x32 0 9\n"
            "fn=clock_gettime\n0x40 3 3\n"
        )
        costs = {"plugin": 6, "libfabric": 30, "rest": 7, "system_calls": 1}
        self.assertEqual(read_profile(profile), costs)

    def test_wrong_updates_earn_no_figure(self) -> None:
        for errors, figure in (0, 500), (1, None):
            summary = f"MPIRandomAccess_Errors={errors}\nMPIRandomAccess_GUPs=0.5\n"
            self.assertEqual(read_figure(summary), figure)


class Selecting(unittest.TestCase):
    def test_a_row_comes_from_the_first_group_unless_one_is_named(self) -> None:
        for name, owner in ("bandwidth:4k", "messages"), ("one-host/bandwidth:4k", "one-host"):
            (group,) = select([name], ["ucx", "btl/sm"])
            self.assertEqual((group.name, len(group.rows), len(group.peers)), (owner, 1, 1))

    def test_unknown_names_are_refused(self) -> None:
        self.assertRaisesRegex(ValueError, '"speed"', select, ["speed"], None)
        self.assertRaisesRegex(ValueError, '"tcp"', select, ["default"], ["tcp"])


class Judging(unittest.TestCase):
    def test_the_best_peer_has_the_lowest_time_or_the_highest_rate(self) -> None:
        for measure, cells in (
            ("latency", ["1.50x a", "≤ 1.2x", "NO"]),
            ("rate", ["1.20x b", "≥ 1.2x", "yes"]),
        ):
            row = Row(measure, 8, 1.2)
            self.assertEqual(verdict(row, fabric=[1, 6, 90], a=[4, 4, 4], b=[5, 5, 5]), cells)

    def test_a_ratio_compares_figures_of_one_round(self) -> None:
        cells = verdict(Row("latency", 8), fabric=[2, 20, 9, 200], a=[1, 10, "hangs", 1])
        self.assertEqual(cells[0], "2.00x a")

    def test_a_margin_bounds_the_difference(self) -> None:
        for own, met in (350, "yes"), (351, "NO"):
            self.assertEqual(verdict(Row("start-up", margin=50), fabric=[own], a=[300])[2], met)

    def test_a_row_may_name_its_peer(self) -> None:
        row = Row("latency", 8, 1, against=("b",))
        self.assertEqual(verdict(row, fabric=[5], a=[4], b=[5]), ["1.00x b", "≤ 1x", "yes"])

    def test_there_is_no_verdict_without_a_peer(self) -> None:
        self.assertEqual(verdict(Row("rate", 8, 1), fabric=[5], a=["crashes"])[2], "-")

    def test_a_bound_needs_no_peer(self) -> None:
        self.assertEqual(verdict(Row("tail-send", 8, bound=10), fabric=[9])[2], "yes")
        self.assertEqual(verdict(Row("tail-send", 8, bound=10), fabric=[11])[2], "NO")

    def test_one_failed_round_misses_the_target(self) -> None:
        self.assertEqual(verdict(Row("rate", 8, 1), fabric=[5, "hangs"], a=[1])[2], "NO")

    def test_a_cell_shows_spread_and_failures(self) -> None:
        self.assertEqual(figure_cell([9, 10, 13], ["hangs"]), "10.0 ±20% (hangs in 1 of 4)")


class Plotting(unittest.TestCase):
    def test_a_longer_bar_is_faster_and_a_failure_is_shown(self) -> None:
        (group,) = select(["latency:8", "rate:8", "bandwidth:4k", "tail-send:8"], ["ucx"])
        results = Results()
        outcomes: list[dict[str, float] | str] = [{"value": 2.0}, {"value": 2.0}, "hangs"]
        for row, own in zip(group.rows, outcomes, strict=False):
            results.add(group.site, "fabric", row.trial, own)
            results.add(group.site, "ucx", row.trial, {"value": 8})
        bars = headline_bars(results, [group])
        self.assertEqual([bar.note for bar in bars], ["4.00x ucx", "0.25x ucx", "hangs"])
        gain, loss, failure = ElementTree.fromstring(draw(bars, "a < b")).findall("{*}rect")
        self.assertLess(float(loss.attrib["x"]), float(gain.attrib["x"]))
        self.assertEqual(failure.attrib["width"], "0.0")


if __name__ == "__main__":
    unittest.main()
