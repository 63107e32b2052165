"""The report's figures. Each title says whether it is measured or predicted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from umtune import style, units
from umtune.command import Json
from umtune.report import budget, maps, placement, ratios
from umtune.report.bands import POOL_GREY
from umtune.report.study import REST_OF_POOLS, Study

WIDTH = 6.4  # inches
MOST_BARS = 12
MOST_MAPPED_OBJECTS = 12  # on the page: each takes a tenth of a second to draw
STILL_COLUMNS, STILL_BANDS = 400, 40
MOST_OUTLINED_BANDS = 8  # more are pixels: each outline takes 80 KB of the page

Spell = Callable[[float], str]


@dataclass(frozen=True)
class Plot:
    name: str  # of its file
    figure: Figure
    description: str  # for who cannot see it
    row: Json | None = None  # the object that it shows


@dataclass(frozen=True)
class Plots:
    stack: Plot | None
    budget: Plot | None
    usage: list[Plot]
    maps: list[Plot]
    memory: list[Plot]
    traffic: list[Plot]

    def all(self) -> list[Plot]:
        first = filter(None, (self.stack, self.budget))
        return [*first, *self.usage, *self.maps, *self.memory, *self.traffic]


def new_axes(title: str, height: float = 3.2) -> tuple[Figure, Axes]:
    figure = style.titled_figure(title, WIDTH, height)
    return figure, figure.subplots()


def bar_height(bars: int) -> float:
    return 0.6 + 0.24 * bars


def draw_bars(axes: Axes, values: Sequence[float], spell: Spell, source: str) -> None:
    look: Json = {"color": style.BLUE}
    if source == "predicted":
        look = {"facecolor": "none", "edgecolor": style.RED, "hatch": "////"}
    bars = axes.barh(range(len(values)), np.array(values, float), height=0.68, **look)
    axes.bar_label(bars, [spell(value) for value in values], padding=3)
    axes.set_xlim(0, 1.38 * max(*values, 1))
    axes.set_ylim(len(values) - 0.5, -0.5)
    axes.xaxis.set_visible(False)
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(axis="y", length=0, labelcolor=style.INK)


def name_bars(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), [style.label(name, 36) for name in names])


def kernel_name(row: Json) -> str:
    """A template's arguments tell its instances apart; namespaces and parameters only hide them."""
    name: str = row["name"]
    if not name.endswith("<...>"):
        return name
    name, found = re.sub(r"^void |(\b\w+|\(anonymous namespace\))::", "", row["signature"]), 1
    while found:
        name, found = re.subn(r"\([^()]*\)", "", name)
    return re.sub(r"(?:::(?:operator )?)?\{lambda(#\d+)\}", r"\1", name)


def usage(study: Study, rows: list[Json], kind: str) -> Plot | None:
    panels = [("accesses", "Accesses", "measured")] if study.knows_accesses else []
    if study.harm and not (study.is_pooled and study.harm.source == "predicted"):
        panels.append((study.harm.key, study.harm.title, study.harm.source))
    if len(panels) < 2:
        panels.insert(0, ("bytes_at_peak", "Size at the peak", "measured"))
    if study.is_pooled and not study.shown["faults_recorded"]:
        rows = sorted(rows, key=lambda row: -row[panels[-1][0]])
    keys = ["bytes_at_peak", *(key for key, _, _ in panels)]
    rows = [row for row in rows if any(map(row.get, keys))][:MOST_BARS]
    if not rows:
        return None
    figure = Figure(figsize=(WIDTH, bar_height(len(rows)) + 0.15), layout="constrained")
    grid = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (key, title, source) in zip(grid, panels, strict=True):
        spell = units.size if "bytes" in key else units.short_count
        draw_bars(axes, [row.get(key, 0) for row in rows], spell, source)
        axes.set_title(f"{title}\nby {kind} ({source})")
    name_bars(grid[0], [row["name"] for row in rows])
    return Plot(f"by-{kind}", figure, f"{' and '.join(panel[1] for panel in panels)} by {kind}")


def object_maps(study: Study, most_objects: int | None) -> list[Plot]:
    """In the order of the objects, worst first. A prediction stands in for recorded migrations."""
    shown = study.shown
    heats = {
        shown["objects"][heat["object"]]["name"]: heat
        for heat in shown["timeline"]["maps"]
        if heat["accesses"] or heat["h2d_bytes"] or heat["evicted_bytes"]
    }
    # A map would lay a pool's segments over each other, whose offsets have nothing in common.
    rows = [row for row in study.objects if not (row["pool"] and row["allocations"] > 1)]
    mapped = [row for row in rows if row["name"] in heats or row["name"] in study.link_maps]
    drawn = []
    for number, row in enumerate(mapped[:most_objects], 1):
        name = row["name"]
        if name in heats:
            figure = maps.heat_map(name, heats[name], shown["timeline"])
            description = f"Accesses to {name}, by address and time"
            drawn.append(Plot(f"heat-map-{number:02}", figure, description, row))
        if study.tuning and name in study.link_maps and not shown["faults_recorded"]:
            figure = maps.link_map(study.link_maps[name], study.tuning["baseline"]["seconds"])
            description = f"Where and when {name} crosses the link"
            drawn.append(Plot(f"migrations-{number:02}", figure, description, row))
    return drawn


def stack(study: Study) -> Plot:
    """The page's timeline as a still picture. Many bands are added up by group."""
    history = study.stack
    figure, axes = new_axes("Live memory by object (measured)")
    unit, name = units.size_unit(history["peak_bytes"] / 2)
    calls = np.linspace(0, history["calls"], STILL_COLUMNS).astype(int)
    calls = np.union1d(calls, [history["peak_call"], history["peak_call"] + 1])

    def amounts(band: Json, column: int) -> NDArray[np.float64]:
        steps = np.array([0, 0, 0, *band["steps"]], float).reshape(-1, 3)
        at = np.searchsorted(steps[:, 0], calls, side="right") - 1
        found: NDArray[np.float64] = steps[at, column] / unit
        return found

    layers: dict[str, tuple[NDArray[np.float64], str]] = {}
    for band in history["bands"]:
        label, colour = band["name"], band["colour"]
        if band["rest_of_pool"]:
            label, colour = REST_OF_POOLS, POOL_GREY
        elif len(history["bands"]) > STILL_BANDS and band["group"]:
            label, colour = band["group"], history["hues"].get(band["group"], colour)
        if label not in layers and len(layers) >= STILL_BANDS:
            label, colour = "all others", "#bbbbbb"
        earlier = layers[label][0] if label in layers else 0
        layers[label] = (earlier + np.array([amounts(band, 1), amounts(band, 2)]), colour)
    floor = np.zeros(len(calls))
    for label, ((sizes, unused), colour) in layers.items():
        look: Json = {"step": "post", "lw": 0, "rasterized": len(layers) > MOST_OUTLINED_BANDS}
        axes.fill_between(calls, floor, floor + sizes, color=colour, **look)
        if unused.any():
            look |= {"facecolor": "white", "edgecolor": colour, "hatch": "////"}
            axes.fill_between(calls, floor, floor + unused, **look)
        wide = np.flatnonzero(sizes > history["peak_bytes"] / unit / 16)
        if len(wide) > len(calls) / 5:
            at = wide[len(wide) // 2]
            middle = floor[at] + sizes[at] / 2
            axes.text(calls[at], middle, style.label(label), ha="center", va="center", c="k")
        floor = floor + sizes
    places, launches, _ = np.array(history["milestones"], float).T
    axes.xaxis.set_major_formatter(lambda x, _: units.count(np.interp(x, places, launches)))
    axes.set(xlabel="launches so far; a long one is wider", ylabel=name)
    axes.set(xlim=(0, history["calls"]), ylim=(0, 1.06 * history["peak_bytes"] / unit))
    return Plot("memory-by-object", figure, "Live memory as a stack of objects")


def live_memory(study: Study) -> Plot:
    timeline = study.shown["timeline"]
    figure, axes = new_axes("Live memory over time (measured)")
    edges = np.linspace(0, maps.set_time_axis(axes, timeline), timeline["periods"] + 1)
    unit, name = units.size_unit(study.shown["peak_bytes"] / 2)
    live = np.array(timeline["live_bytes"], float) / unit
    axes.stairs(live, edges, baseline=None, color=style.INK, lw=1.5, label="allocated")
    if study.probed:
        used = np.array(timeline["working_set_bytes"], float) / unit
        label = "in use by a launch" + ", or pointed to if untraced" * (
            study.shown["traced_share"] < 1
        )
        axes.stairs(used, edges, fill=True, color=style.BLUE, alpha=0.6, label=label)
    if study.budget_of_one_process:
        axes.axhline(study.budget_of_one_process / unit, color=style.RED, ls="--", label="budget")
    axes.set_ylabel(name)
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=3)
    return Plot("live-memory", figure, "Allocated and used memory over time")


def working_sets(study: Study, kernels: list[Json]) -> Plot:
    rows = sorted(kernels, key=lambda row: -row["working_set_bytes"])[:MOST_BARS]
    title = "Largest working set by traced kernel (measured)"
    figure, axes = new_axes(title, bar_height(len(rows)) + 0.3)
    draw_bars(axes, [row["working_set_bytes"] for row in rows], units.size, "measured")
    name_bars(axes, [*map(kernel_name, rows)])
    if 0 < study.budget_of_one_process < axes.get_xlim()[1]:
        axes.axvline(
            study.budget_of_one_process, color=style.RED, ls="--", label="budget", zorder=0
        )
        figure.legend(loc="outside lower center")
    return Plot("working-sets", figure, "The most memory that one launch of each kernel uses")


def traffic(tuning: Json) -> Plot:
    baseline = tuning["baseline"]
    figure, axes = new_axes("Traffic so far, without a plan (predicted)")
    points = baseline["timeline"]
    time_unit, time_name = units.time_unit(baseline["seconds"])
    curves = (
        ("h2d_bytes", "to the GPU", style.BLUE, "-"),
        ("d2h_bytes", "to the host", style.RED, "--"),
        ("refetched_bytes", "evicted, fetched again", style.GREEN, "-."),
        ("remote_bytes", "remote accesses", style.PURPLE, ":"),
    )
    unit, name = units.size_unit(max(baseline["totals"][key] for key, *_ in curves) / 2)
    times = [0, *(point["seconds"] / time_unit for point in points)]
    for key, title, colour, dashes in curves:
        if baseline["totals"][key] or key == "h2d_bytes":
            amounts = [0, *(point[key] / unit for point in points)]
            axes.plot(times, amounts, color=colour, ls=dashes, label=title)
    axes.set(xlabel=f"predicted time ({time_name})", ylabel=name)
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=4, columnspacing=1.2)
    return Plot("traffic", figure, "Predicted migrations, evictions and remote accesses over time")


def ratio_plots(studies: list[Study]) -> list[Plot]:
    """The paper's figures 2 and 3, with the same colours in both."""
    kinds = {
        name: [(study.title, one) for study in studies if (one := of(study))]
        for name, of in (("access", ratios.of_accesses), ("fault", ratios.of_faults))
    }
    groups = ratios.leading_groups([one for inputs in kinds.values() for _, one in inputs])
    titles = {"access": "Memory access ratios", "fault": "Page fault ratios"}
    return [
        Plot(f"{name}-ratios", ratios.by_input(titles[name], inputs, groups), titles[name])
        for name, inputs in kinds.items()
        if inputs
    ]


def draw(study: Study, prefix: str, most_maps: int | None = MOST_MAPPED_OBJECTS) -> Plots:
    """Only the plots for which there are data. `prefix` begins each one's name."""

    def named(plot: Plot) -> Plot:
        return replace(plot, name=prefix + plot.name)

    kinds = (("object", study.objects), ("group", study.groups if len(study.groups) > 1 else []))
    uses = [plot for kind, rows in kinds if (plot := usage(study, rows, kind))]
    accesses, faults = ratios.of_accesses(study), ratios.of_faults(study)
    if accesses and faults and len(study.groups) > 1:
        figure = ratios.against_each_other(accesses, faults)
        uses.append(Plot("accesses-against-faults", figure, "Shares of accesses and of faults"))
    has_memory, tuning = study.shown["peak_bytes"] > 0, study.tuning
    memory = [live_memory(study)] if has_memory else []
    if traced := [row for row in study.shown["kernels"] if row["traced_launches"]]:
        memory.append(working_sets(study, traced))
    curves = None
    if tuning:
        description = "Predicted time by budget for each back end, with and without a plan"
        curves = Plot("time-against-budget", budget.time_against_budget(tuning), description)
    moves = [traffic(tuning)] if tuning else []
    if tuning and tuning.get("placement", {}).get("maps"):
        description = "The share of each large object on the GPU over time, and its moves"
        moves.insert(0, Plot("placement", placement.draw(tuning["placement"]), description))
    return Plots(
        stack=named(stack(study)) if has_memory else None,
        budget=named(curves) if curves else None,
        usage=[*map(named, uses)],
        maps=[*map(named, object_maps(study, most_maps))],
        memory=[*map(named, memory)],
        traffic=[*map(named, moves)],
    )
