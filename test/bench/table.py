# SPDX-License-Identifier: BSD-3-Clause
"""Keeps the measurements, and judges and prints them as Markdown tables."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from groups import Group, Row
from launch import Site
from programs import Outcome, Trial

NOTHING = "-"


class Results:
    """Each round's outcome, by site, transport and trial."""

    def __init__(self) -> None:
        self.outcomes: dict[tuple[Site, str, Trial], list[Outcome]] = defaultdict(list)

    def add(self, site: Site, transport: str, trial: Trial, outcome: Outcome) -> None:
        self.outcomes[site, transport, trial].append(outcome)

    def failures(self, site: Site, transport: str, trial: Trial) -> list[str]:
        return [o for o in self.outcomes[site, transport, trial] if isinstance(o, str)]

    def is_hopeless(self, site: Site, transport: str, trial: Trial) -> bool:
        """Whether it failed in the first round, after which it gets no more time."""
        return any(isinstance(o, str) for o in self.outcomes[site, transport, trial][:1])

    def samples(self, site: Site, transport: str, row: Row) -> list[float]:
        outcomes = self.outcomes[site, transport, row.trial]
        return [o[row.figure] for o in outcomes if not isinstance(o, str)]

    def pairs(self, group: Group, peer: str, row: Row) -> list[tuple[float, float]]:
        """The subject's figure and the peer's, for each round in which both have one."""
        own, other = (self.outcomes[group.site, name, row.trial] for name in (group.subject, peer))
        return [
            (a[row.figure], b[row.figure])
            for a, b in zip(own, other, strict=False)
            if not isinstance(a, str) and not isinstance(b, str)
        ]


def three_digits(number: float) -> str:
    return f"{number:,.0f}" if number >= 99.95 else f"{number:#.3g}"


def figure_cell(samples: Sequence[float], failures: Sequence[str]) -> str:
    if not samples:
        return failures[0] if failures else NOTHING
    text = three_digits(middle := median(samples))
    if len(samples) > 1 and middle > 0:
        text += f" ±{(max(samples) - min(samples)) / 2 / middle:.0%}"
    if failures:
        text += f" ({failures[0]} in {len(failures)} of {len(samples) + len(failures)})"
    return text


def best_ratio(results: Results, group: Group, row: Row) -> tuple[float, str] | None:
    """The least favourable of the subject's median ratios to its peers, and that peer."""
    ratios = sorted(
        (median(rounds), peer)
        for peer in row.against or group.peers
        if (rounds := [own / other for own, other in results.pairs(group, peer, row) if other])
    )
    return ratios[-1 if row.lower_is_better else 0] if ratios else None


def verdict_cells(results: Results, group: Group, row: Row) -> list[str]:
    """The ratio to the best peer, the target, and whether it is met."""
    samples = results.samples(group.site, group.subject, row)
    own = median(samples) if samples else None
    ratio, ratio_cell = None, NOTHING
    if best := best_ratio(results, group, row):
        ratio, ratio_cell = best[0], f"{three_digits(best[0])}x {best[1]}"

    sign = "≤" if row.lower_is_better else "≥"
    if row.bound is not None:
        reached, limit, target = own, row.bound, f"{sign} {row.bound:,g}"
    elif row.margin is not None:
        gaps = [a - b for peer in group.peers for a, b in results.pairs(group, peer, row)]
        reached, limit, target = median(gaps) if gaps else None, row.margin, f"≤ +{row.margin:g}"
    elif row.ratio is not None:
        reached, limit, target = ratio, row.ratio, f"{sign} {row.ratio:g}x"
    else:
        return [ratio_cell, NOTHING, NOTHING]

    if results.failures(group.site, group.subject, row.trial):
        return [ratio_cell, target, "NO"]
    if reached is None:
        return [ratio_cell, target, NOTHING]
    met = reached <= limit if row.lower_is_better else reached >= limit
    return [ratio_cell, target, "yes" if met else "NO"]


def markdown(lines: Sequence[Sequence[str]]) -> str:
    """A table whose first line is its head, with figures to the right."""
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "\n".join(
        f"| {line[0].ljust(widths[0])} | {' | '.join(map(str.rjust, line[1:], widths[1:]))} |"
        for line in (lines[0], rule, *lines[1:])
    )


def group_table(results: Results, group: Group) -> str:
    names = group.transports
    lines = [["Measure", *names, "Ratio", "Target", "Met"]]
    for row in group.rows:
        figures = (
            figure_cell(
                results.samples(group.site, name, row),
                results.failures(group.site, name, row.trial),
            )
            for name in names
        )
        lines.append([row.title, *figures, *verdict_cells(results, group, row)])
    return markdown(lines)
