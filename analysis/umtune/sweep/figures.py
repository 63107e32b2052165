"""A sweep's times as plots, after the Louvain paper's figures 4 and 5."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from umtune import style
from umtune.sweep.cells import Cell, Result
from umtune.sweep.spec import Spec


def draw_bars(axes: Axes, results: list[Result], series_of: Callable[[Cell], str]) -> None:
    """A cluster for each configuration. Series run from dark to light, so they need no colour."""
    configs = list(dict.fromkeys(result.cell.config.name for result in results))
    series = list(dict.fromkeys(series_of(result.cell) for result in results))
    width = 0.8 / len(series)
    swatches = {}
    for result in results:
        if not result.seconds:
            continue
        name, median = series_of(result.cell), result.seconds
        place = configs.index(result.cell.config.name) - 0.4 + (series.index(name) + 0.5) * width
        colour = style.HEAT(series.index(name) / max(len(series) - 1, 1))
        spread = [[median - min(result.times)], [max(result.times) - median]]
        swatches[name] = axes.bar(place, median, width, color=colour, yerr=spread, ecolor="0.4")
        if result.status == "timeout":
            axes.plot(place, median * 1.15, marker="^", color="black", markersize=4)
    axes.set_xticks(range(len(configs)), map(style.label, configs), rotation=30, ha="right")
    axes.set_ylabel("seconds of GPU work")
    if swatches:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        low, high = axes.get_ylim()
        labelled = "25" if high < 300 * low else ""
        axes.yaxis.set_minor_formatter(lambda y, _: f"{y:g}" if f"{y:e}"[0] in labelled else "")
        axes.grid(axis="y")
    if swatches and any(series):
        axes.legend(
            swatches.values(),
            list(map(style.label, swatches)),
            bbox_to_anchor=(1, 1),
            loc="upper left",
        )


def new_figure(results: list[Result], panels: int, title: str, spec: Spec) -> Figure:
    configs = len({result.cell.config for result in results})
    figure = Figure((min(max(6, 0.7 * configs), 40), 0.5 + 2.8 * panels), layout="constrained")
    bounds = any(result.status == "timeout" for result in results)
    figure.suptitle(f"{title} ({spec.source}, {spec.backend}{'; ▲ timed out' * bounds})")
    return figure


def by_oversubscription(results: list[Result], spec: Spec) -> Figure:
    figure = new_figure(results, len(spec.inputs), f"Time by {spec.levels[-1].kind}", spec)
    for number, name in enumerate(spec.inputs, 1):
        axes = figure.add_subplot(len(spec.inputs), 1, number, title=style.label(name, 80))
        own = [result for result in results if result.cell.input == name]
        draw_bars(axes, own, lambda cell: str(cell.level))
    return figure


def by_input(results: list[Result], spec: Spec) -> Figure:
    tightest = [result for result in results if result.cell.level == spec.levels[-1]]
    figure = new_figure(tightest, 1, f"Time at {spec.levels[-1]} {spec.levels[-1].kind}", spec)
    draw_bars(figure.add_subplot(), tightest, lambda cell: cell.input)
    return figure


def write(results: list[Result], spec: Spec, folder: Path) -> None:
    style.save(by_input(results, spec), folder / "by-input")
    style.save(by_oversubscription(results, spec), folder / "by-oversubscription")
