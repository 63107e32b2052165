"""What fills the memory: the stack of live objects, and the list of those at the peak."""

import json
from pathlib import Path

from umtune import style, units
from umtune.command import Json, executable
from umtune.report.bands import MOST_NAME_LETTERS, name_of
from umtune.report.markup import Html, tag
from umtune.report.study import Study

MOST_AT_PEAK = 9


def chart_js() -> Path:
    """The build puts it there, if the system has it."""
    return Path(executable()).parent.parent / "share/umtune/chart.min.js"


def timeline(study: Study, still: Html) -> Html:
    """`still` is the picture that stands wherever the script does not run."""
    shown = study.shown
    key = "Hatched: long unused. " if study.probed else ""
    if len(shown["processes"]) > 1:
        key += "This is the process with the highest peak. "
    if not chart_js().exists():
        cure = f"To zoom and see call stacks, save Chart.js 3 as {chart_js()} and report again."
        return tag("div", still, tag("p.note", key, cure))
    data = study.stack | {"budget_bytes": study.budget_of_one_process}
    return tag(
        "div",
        tag("div.timeline", still, data_stack=json.dumps(data, separators=(",", ":"))),
        tag("p.note", key, "Drag to zoom; double-click to go back."),
    )


def holders(study: Study) -> Html:
    colours = {band["name"]: band["colour"] for band in study.stack["bands"]}
    rows, peak = study.shown["at_peak"], study.shown["peak_bytes"]

    def line(row: Json) -> Html:
        name = name_of(row, row["rest_of_pool"])
        colour = colours.get(style.label(name, MOST_NAME_LETTERS), "transparent")
        notes = [
            row["site"],
            f"{row['allocations']:,} allocations" if row["allocations"] > 1 else "",
            f"{units.size(row['unused_bytes'])} unused" if row.get("unused_bytes") else "",
        ]
        return tag(
            "li",
            tag("i", style=f"background:{colour}"),
            tag("span.name", tag("bdi", name), title=name),
            tag("span.number", f"{units.size(row['bytes'])} · {units.share(row['bytes'] / peak)}"),
            tag("small", " · ".join(filter(None, notes)), title=row["stack"] or row["site"]),
        )

    rest = rows[MOST_AT_PEAK:]
    more = f"{len(rest):,} more hold {units.size(sum(row['bytes'] for row in rest))}."
    listed = tag("ol.holders", map(line, rows[:MOST_AT_PEAK]))
    return tag("div", listed, tag("p.note", more) if rest else None)
