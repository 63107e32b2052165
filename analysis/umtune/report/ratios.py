"""The Louvain paper's figures 2 and 3: each group's share of the accesses, and of the faults."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from umtune import style, units
from umtune.report.study import Study

MOST_GROUPS = len(style.HUES)
HATCHES = ("", "//", "..", "\\\\", "xx", "--", "oo", "||")
REST = "all others"


@dataclass(frozen=True)
class Shares:
    """By group. They add up to 1."""

    of: dict[str, float]
    source: str
    condition: str = ""


def shares(counts: dict[str, int], source: str, condition: str = "") -> Shares | None:
    total = sum(counts.values())
    return (
        Shares({name: n / total for name, n in counts.items()}, source, condition)
        if total
        else None
    )


def of_accesses(study: Study) -> Shares | None:
    return shares({row["name"]: row["accesses"] for row in study.shown["groups"]}, "measured")


def of_faults(study: Study) -> Shares | None:
    """Recorded ones, else those that Unified Memory would have without hints."""
    if study.shown["faults_recorded"]:
        return shares({row["name"]: row["faults"] for row in study.shown["groups"]}, "measured")
    if study.tuning is None:
        return None
    counts = {row["name"]: row["faults"] for row in study.tuning["faults_by_group"]}
    return shares(counts, "predicted", f"in {units.size(study.tuning['best']['budget_bytes'])}")


def leading_groups(sets: list[Shares]) -> list[str]:
    sums: Counter[str] = Counter()
    for one in sets:
        sums.update(one.of)
    names = [name for name, _ in sums.most_common()]
    return names if len(names) <= MOST_GROUPS else [*names[: MOST_GROUPS - 1], REST]


def values(one: Shares, groups: list[str]) -> list[float]:
    leading = [one.of.get(name, 0) for name in groups[:-1]]
    return [*leading, max(1 - sum(leading), 0)]


def by_input(what: str, inputs: list[tuple[str, Shares]], groups: list[str]) -> Figure:
    """A stacked bar for each recording, as the paper has one for each graph."""
    sources = " and ".join(sorted({one.source for _, one in inputs}))
    figure = style.titled_figure(f"{what} by group ({sources})", max(6.4, 0.9 * len(inputs)), 3.2)
    axes = figure.subplots()
    heights = np.array([values(one, groups) for _, one in inputs]).T
    floors = heights.cumsum(axis=0) - heights
    bars = [
        axes.bar(range(len(inputs)), height, 0.6, floor, color=hue, hatch=hatch, edgecolor="white")
        for height, floor, hue, hatch in zip(heights, floors, style.HUES, HATCHES, strict=False)
    ]
    names = [f"{style.label(name, 18)}\n{one.condition}".strip() for name, one in inputs]
    axes.set_xticks(range(len(inputs)), names)
    axes.set(xlim=(-0.8, len(inputs) - 0.2), ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    swatches = [layer.patches[0] for layer in reversed(bars)]
    figure.legend(swatches, map(style.label, groups[::-1]), loc="outside right center")
    return figure


def against_each_other(accesses: Shares, faults: Shares) -> Figure:
    """A group above its share of accesses faults more than its use explains."""
    groups = leading_groups([accesses, faults])
    title = f"Accesses (measured) against faults {faults.condition}".strip()
    figure = style.titled_figure(f"{title} ({faults.source})", 6.4, 1.0 + 0.45 * len(groups))
    axes, places = figure.subplots(), np.arange(len(groups))
    hatch = "////" if faults.source == "predicted" else ""
    outline = {"fill": not hatch, "fc": style.RED, "ec": style.RED, "hatch": hatch}
    for shift, one, look in (
        (-0.2, accesses, {"color": style.BLUE, "label": "share of accesses"}),
        (0.2, faults, outline | {"label": "share of faults"}),
    ):
        bars = axes.barh(places + shift, values(one, groups), 0.36, **look)
        axes.bar_label(bars, fmt="{:.1%}", padding=3)
    axes.set_yticks(places, map(style.label, groups))
    axes.set_ylim(len(groups) - 0.5, -0.5)
    axes.margins(x=0.12)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside lower center", ncols=2)
    return figure
