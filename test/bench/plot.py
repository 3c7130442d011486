# SPDX-License-Identifier: BSD-3-Clause
"""Draws the headline ratios as an SVG bar plot, in colours that suit light and dark pages."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from groups import HEADLINE_GROUPS, Group, Row
from table import Results, best_ratio

WIDTH, LABEL_WIDTH, NOTE_WIDTH = 760, 230, 150
TOP, ROW_HEIGHT, BAR_HEIGHT, BOTTOM = 44, 28, 16, 56
INK, FASTER, SLOWER = "#737d89", "#2f81f7", "#d1702a"
TICKS = (0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 1000)


@dataclass(frozen=True)
class Bar:
    label: str
    # How many times as fast as the peer the plugin is.
    speed: float
    note: str


def headline_rows(groups: Sequence[Group]) -> list[tuple[Group, Row]]:
    return [
        (group, row)
        for group in groups
        for row in group.rows
        if group.name in HEADLINE_GROUPS and group.peers and row.ratio
    ]


def headline_bars(results: Results, groups: Sequence[Group]) -> list[Bar]:
    bars = []
    for group, row in headline_rows(groups):
        label = row.name.replace("`", "")
        if failures := results.failures(group.site, group.subject, row.trial):
            bars.append(Bar(label, 1, failures[0]))
        elif best := best_ratio(results, group, row):
            ratio, peer = best
            speed = 1 / ratio if row.lower_is_better else ratio
            bars.append(Bar(label, speed, f"{speed:.{2 if speed < 10 else 1}f}x {peer}"))
        else:
            bars.append(Bar(label, 1, "no peer ran"))
    return bars


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def draw(bars: Sequence[Bar], caption: str) -> str:
    """The bars start at 1x on a logarithmic axis, so a loss points to the left."""
    title = "Speed of btl/fabric over that of the best other transport"
    low = min(1, *(bar.speed for bar in bars))
    high = max(2, *(bar.speed for bar in bars))
    floor = TOP + ROW_HEIGHT * len(bars)

    def place(speed: float) -> float:
        share = math.log(speed / low) / math.log(high / low)
        return LABEL_WIDTH + share * (WIDTH - LABEL_WIDTH - NOTE_WIDTH)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{floor + BOTTOM}"'
        f' viewBox="0 0 {WIDTH} {floor + BOTTOM}" role="img" fill="{INK}"'
        ' font-family="system-ui, sans-serif" font-size="14">',
        f"<title>{title}</title>",
        text(WIDTH / 2, 22, title, 'text-anchor="middle" font-size="16" font-weight="600"'),
        text(WIDTH / 2, floor + 44, caption, 'text-anchor="middle" font-size="12"'),
    ]
    for tick in (tick for tick in TICKS if low <= tick <= high):
        parts += [
            f'<path d="M{place(tick):.1f} {TOP}V{floor}" stroke="{INK}"'
            f' opacity="{1 if tick == 1 else 0.2}"/>',
            text(place(tick), floor + 18, f"{tick:g}x", 'text-anchor="middle" font-size="12"'),
        ]
    for number, bar in enumerate(bars):
        middle = TOP + ROW_HEIGHT * (number + 0.5)
        left, right = sorted((place(1), place(bar.speed)))
        parts += [
            text(LABEL_WIDTH - 12, middle + 5, bar.label, 'text-anchor="end"'),
            f'<rect x="{left:.1f}" y="{middle - BAR_HEIGHT / 2:.1f}" width="{right - left:.1f}"'
            f' height="{BAR_HEIGHT}" rx="2" fill="{FASTER if bar.speed >= 1 else SLOWER}"/>',
            text(right + 8, middle + 5, bar.note, 'font-weight="600"'),
        ]
    return "\n".join([*parts, "</svg>\n"])
