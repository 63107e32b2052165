"""One object's addresses against time: its accesses, and what would cross the link."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray

from umtune import style, units
from umtune.command import Json

# By the bits of model/pcie_maps.h. They differ in lightness as well as in hue.
LINK_USES = {
    1: ("to GPU", style.SKY),
    2: ("evicted", style.RED),
    3: ("both", "#6a2c91"),
    4: ("remote", "#e8d44d"),
}
MOVED = 3


def set_time_axis(axes: Axes, timeline: Json) -> float:
    """Returns the run's length in the axis's unit."""
    unit, name = units.time_unit(timeline["length"])
    titles = {"gpu": f"GPU time as recorded ({name})", "wall": f"wall time ({name})"}
    if timeline["clock"] not in titles:
        unit = 1
        axes.xaxis.set_major_formatter(lambda value, _: units.short_count(value))
    length: float = timeline["length"] / unit
    axes.set_xlabel(titles.get(timeline["clock"], "launches"))
    axes.set_xlim(0, length)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=timeline["clock"] not in titles))
    return length


def grid_of(timeline: Json, amounts: list[int]) -> NDArray[np.float64]:
    """By band and period, with NaN where nothing happened."""
    cells = np.full(timeline["bands"] * timeline["periods"], np.nan)
    cells[: len(amounts)] = [amount or np.nan for amount in amounts]
    return cells.reshape(timeline["bands"], -1)


def new_map(name: str, source: str, size: int) -> tuple[Figure, Axes, float]:
    """Also returns the height of `size` bytes on its axis."""
    # Fixed margins: there are many of these, and a layout engine doubles the time of each.
    figure = style.titled_figure(f"{style.label(name, 32)} ({source})", 4.3, 2.3, lays_out=False)
    axes = figure.add_axes((0.14, 0.2, 0.68, 0.66))
    unit, unit_name = units.size_unit(size / 2)
    axes.set_ylim(0, size / unit)
    axes.set_ylabel(f"offset ({unit_name})")
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return figure, axes, size / unit


def filling(length: float, height: float) -> Json:
    """How an image's cells fill a map."""
    extent = (0, length, 0, height)
    return {"extent": extent, "origin": "lower", "aspect": "auto", "interpolation": "none"}


def heat_map(name: str, heat: Json, timeline: Json) -> Figure:
    bands, periods = timeline["bands"], timeline["periods"]
    figure, axes, height = new_map(name, "measured", heat["bytes"])
    length = set_time_axis(axes, timeline)
    if heat["accesses"]:
        cells = grid_of(timeline, heat["accesses"])
        most = max(float(np.nanmax(cells)), 10)
        norm = LogNorm(min(float(np.nanmin(cells)), most / 10), most)
        image = axes.imshow(cells, norm=norm, cmap=style.HEAT, **filling(length, height))
        scale = figure.colorbar(image, figure.add_axes((0.84, 0.2, 0.025, 0.66)))
        scale.ax.yaxis.set_major_locator(LogLocator(numticks=4))
        scale.ax.yaxis.set_major_formatter(lambda value, _: units.short_count(value))
        scale.ax.yaxis.set_minor_locator(NullLocator())
    for key, marker, colour in (("h2d_bytes", "^", style.INK), ("evicted_bytes", "x", style.RED)):
        if heat[key]:
            places = np.argwhere(np.isfinite(grid_of(timeline, heat[key]))) + 0.5
            times, offsets = places[:, 1] * length / periods, places[:, 0] * height / bands
            axes.scatter(
                times, offsets, 7, colour, marker=marker, lw=0.6, rasterized=len(times) > 300
            )
    return figure


def link_map(uses: Json, seconds: float) -> Figure:
    figure, axes, height = new_map(uses["name"], "predicted", uses["bytes"])
    unit, unit_name = units.time_unit(seconds)
    axes.set_xlabel(f"time without a plan ({unit_name})")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    cells = np.array([list(band.encode()) for band in uses["bands"]]) - ord("0")
    cells = np.where(cells & MOVED, cells & MOVED, cells)
    colours, key = np.zeros((*cells.shape, 4)), []
    for use, (title, colour) in LINK_USES.items():
        colours[cells == use] = to_rgba(colour)
        if use in cells:
            key.append(Patch(color=colour, label=title))
    axes.imshow(colours, **filling(seconds / unit, height))
    figure.legend(
        handles=key, loc="center right", borderaxespad=0, handlelength=0.9, handletextpad=0.4
    )
    return figure
