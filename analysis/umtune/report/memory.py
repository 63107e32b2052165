"""What fills the memory: the stack of live objects, and the list of those at the peak."""

import json
import os
from pathlib import Path

from umtune import style, units
from umtune.command import Json, executable
from umtune.report.bands import MOST_NAME_LETTERS, POOL_GREY
from umtune.report.markup import Html, tag
from umtune.report.study import REST_OF_POOLS, Study

MOST_AT_PEAK = 8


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
    """What pools hold beside their named parts comes last, as one."""
    colours = {band["name"]: band["colour"] for band in study.stack["bands"]}
    rows = [row for row in study.shown["at_peak"] if not row["rest_of_pool"]]
    in_pools = study.at_peak("name")[REST_OF_POOLS]

    def line(name: str, size: int, colour: str, note: Html | None = None) -> Html:
        share = units.share(size / study.shown["peak_bytes"])
        return tag(
            "li",
            tag("i", style=f"background:{colour}"),
            tag("span.name", tag("bdi", name), title=name),
            tag("span.number", f"{units.size(size)} · {share}"),
            note,
        )

    def holder(row: Json) -> Html:
        site = os.path.basename(row["site"])
        notes = [
            "" if site in row["name"] else site,
            f"{row['allocations']:,} allocations" if row["allocations"] > 1 else "",
            f"{units.size(row['unused_bytes'])} unused" if row.get("unused_bytes") else "",
        ]
        note = tag("small", " · ".join(filter(None, notes)), title=row["stack"] or row["site"])
        colour = colours.get(style.label(row["name"], MOST_NAME_LETTERS), "transparent")
        return line(row["name"], row["bytes"], colour, note)

    lines = [*map(holder, rows[:MOST_AT_PEAK])]
    if rest := rows[MOST_AT_PEAK:]:
        lines.append(line(f"{len(rest):,} more", sum(row["bytes"] for row in rest), "none"))
    if in_pools:
        lines.append(line(REST_OF_POOLS, in_pools, POOL_GREY))
    return tag("div", tag("ol.holders", lines))
