"""How much memory is enough: time against budget for each back end, and the least that will do."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from umtune import style, units
from umtune.command import Json
from umtune.report.markup import Html, tag

LOOKS = ((style.BLUE, "o"), (style.RED, "s"), (style.GREEN, "^"), (style.PURPLE, "D"))
LIMITS = (
    ("within 10%", "within_10_percent_bytes"),
    ("within 2\N{MULTIPLICATION SIGN}", "within_2_times_bytes"),
)


def time_against_budget(tuning: Json) -> Figure:
    figure = style.titled_figure("Time against budget (predicted)", 4.4, 2.9)
    axes = figure.subplots()
    budget, fitting = (tuning["baseline"][key] for key in ("budget_bytes", "fitting_budget_bytes"))
    unit, name = units.size_unit(fitting / 2)
    for number, backend in enumerate(tuning["backends"]):
        colour, marker = LOOKS[number % len(LOOKS)]
        budgets, plain, best = (
            np.array([max(point[key], 1e-9) for point in backend["curve"]])
            for key in ("budget_bytes", "seconds_without_plan", "seconds")
        )
        axes.plot(budgets / unit, plain, ":", color=colour, lw=1.2)
        width = max(3.2 - number, 1)  # so that curves which coincide all show
        look: Json = {"marker": marker, "ms": width + 1.5, "lw": width, "color": colour}
        axes.plot(budgets / unit, best, label=backend["name"], **look)
    axes.plot([], [], ":", color=style.MUTED, label="no plan")
    if given := tuning.get("given"):
        label = style.label(given["label"], 16)
        axes.plot(budget / unit, given["elapsed_seconds"], "*", ms=9, color=style.INK, label=label)
    low, high = axes.dataLim.intervaly
    if high > 8 * low > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 1000 * low else (1,)))
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.set_ylim(bottom=0)
    axes.axvline(budget / unit, color=style.MUTED, lw=0.8, ls="--")
    axes.yaxis.set_major_formatter(lambda value, _: units.duration(value))
    axes.set_xlabel(f"budget ({name})")
    axes.set_xlim(left=0)
    axes.grid(axis="y")
    figure.legend(
        loc="outside lower center", ncols=4, handlelength=1.4, columnspacing=1, borderpad=0
    )
    return figure


def least_memory(tuning: Json) -> Html:
    fitting = tuning["baseline"]["fitting_budget_bytes"]

    def cell(size: int | None) -> Html:
        if size is None:
            return tag("td.number", "never")
        return tag("td.number", units.size(size), " ", tag("small", f"{size / fitting:.0%}"))

    head = tag("tr", tag("td", "With a plan"), (tag("td.number", title) for title, _ in LIMITS))
    rows = (
        tag("tr", tag("td", backend["name"]), (cell(backend[key]) for _, key in LIMITS))
        for backend in tuning["backends"]
    )
    return tag("table.least", head, rows)
