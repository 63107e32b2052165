"""The page. Each section has a column for each job, so that two stand side by side."""

import base64
import hashlib
import os
from collections.abc import Callable, Iterator
from importlib import resources
from itertools import groupby

from umtune import style, units
from umtune.command import Json
from umtune.report import answers, budget, memory
from umtune.report.markup import Column, Content, Html, badge, commands, join, table, tag
from umtune.report.plots import Plot, Plots, kernel_name
from umtune.report.study import PLAN_FILE, Study

MOST_ROWS = 1000
MOST_FINDINGS = 20
MOST_WARNINGS = 20
MAPS_UNFOLDED = 6
MOST_PLAN_LETTERS = 500_000

WITHOUT_UNIFIED_MEMORY = (
    "This plan runs on real Unified Memory, on which umtune itself is untested. For one that needs "
    "none, add --backend {} to report or tune."
)

POOLS = "A pool's size includes its parts, except at the peak, and predictions count for the pool. "
GUESSES = "~ All that an untraced kernel points to counts as touched."

# The page loads nothing, and runs its own script alone.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def picture(plot: Plot) -> Html:
    svg = Html(style.inline_svg(plot.figure, plot.name))
    return tag("div", svg, role="img", aria_label=plot.description)


def figure(*plots: Plot, caption: str | None = None) -> Html:
    return tag("figure", map(picture, plots), tag("figcaption", caption) if caption else None)


def facts(study: Study) -> Html:
    shown = study.shown
    had_probes = study.probed and shown["launches"] and not shown["imported"]
    items = [
        f"from {shown['profiler']}" if shown["profiler"] else "",
        shown["gpu"] or ("an imported log" if shown["imported"] and study.probed else ""),
        f"peak {units.size(shown['peak_bytes'])}" if shown["objects"] else "",
        f"{units.size(shown['immovable_bytes'])} immovable" if shown["immovable_bytes"] else "",
        f"objects: {len(shown['objects']):,}",
        f"launches: {shown['launches']:,}",
        f"{shown['traced_share']:.0%} of kernel time traced" if had_probes else "",
    ]
    return tag("p.note", " · ".join(filter(None, items)))


def panel(question: str, source: str, *content: Content, anchor: str) -> Html:
    return tag(f"div.panel.{anchor}", tag("h2", question, " ", badge(source)), content)


def panels(study: Study, plots: Plots) -> Iterator[Html]:
    if plots.stack:
        timeline = memory.timeline(study, picture(plots.stack))
        question = f"What holds the peak of {units.size(study.shown['peak_bytes'])}?"
        yield panel(
            question, "measured", tag("div", timeline, memory.holders(study)), anchor="peak"
        )
    if plots.budget and study.tuning:
        content = (picture(plots.budget), budget.least_memory(study.tuning))
        yield panel("How little memory will do?", "predicted", content, anchor="budget")


def first_screen(study: Study, plots: Plots) -> Content:
    warnings = [tag("li", text) for text in study.warnings[:MOST_WARNINGS]]
    return [
        tag("p.command", tag("code", study.shown["command"])),
        facts(study),
        answers.cards(study),
        tag("div.panels", panels(study, plots)),
        tag("ul.warnings", warnings) if warnings else None,
    ]


def figure_columns(study: Study) -> list[Column]:
    columns = [Column("Size", "bytes", units.size, "measured")]
    if any(row["bytes_at_peak"] != row["bytes"] for row in study.objects):
        columns.append(Column("At the peak", "bytes_at_peak", units.size, "measured"))
    if study.probed:
        columns += [
            Column("Touched", "touched_bytes", units.size, "measured", "guessed"),
            Column("Accesses", "accesses", units.count, "measured"),
            Column("Read", "read_bytes", units.size, "measured"),
            Column("Written", "written_bytes", units.size, "measured"),
        ]
    if harm := study.harm:
        prefix = "predicted_" if harm.source == "predicted" else ""
        if harm.source == "measured" or harm.key.endswith("faults"):
            columns += [
                Column("Faults", f"{prefix}faults", units.count, harm.source),
                Column("Evictions", f"{prefix}evictions", units.count, harm.source),
                Column("To GPU", f"{prefix}h2d_bytes", units.size, harm.source),
            ]
        else:
            moved = Column("To GPU", "predicted_h2d_bytes", units.size, harm.source)
            columns += [moved] if study.backend["moves_data"] else []
            columns.append(Column("Remote", "predicted_remote_bytes", units.size, harm.source))
    if study.tuning:
        columns.append(Column("Stalls", "predicted_seconds", units.duration, "predicted"))
    return columns


def with_origins(row: Json) -> Json:
    kernel = row["kernels"][0]["name"] if row["kernels"] else ""
    line = "{file}:{line}".format(**row["lines"][0]) if row["lines"] else ""
    site = os.path.basename(row["site"]) + " (pool)" * row["pool"]
    return row | {"kernel": style.label(kernel, 60), "line": os.path.basename(line), "site": site}


def usage(study: Study, plots: Plots) -> Content:
    if not study.objects:
        return None
    has_groups, figures = len(study.groups) > 1, figure_columns(study)
    columns = [
        Column("Object", "name"),
        *([Column("Group", "group")] if has_groups else []),
        *figures,
        Column("Call site", "site"),
        *([Column("Busiest kernel", "kernel")] if study.knows_accesses else []),
        Column("Busiest line", "line"),
    ]
    # A group would count a pool beside its parts, and get all its predictions.
    lists_groups = has_groups and not study.is_pooled
    notes = [
        POOLS * any(row["pool"] for row in study.objects),
        GUESSES * any(row["guessed"] for row in study.objects),
    ]
    return [
        tag("div.figures", map(figure, plots.usage)),
        table(columns, [*map(with_origins, study.objects)], MOST_ROWS),
        tag("p.note", notes),
        table([Column("Group", "name"), *figures], study.groups, MOST_ROWS)
        if lists_groups
        else None,
    ]


def map_caption(study: Study, row: Json) -> str | None:
    harm = study.harm
    if harm is None:
        return None
    prefix = "predicted_" if harm.source == "predicted" else ""
    if prefix and not harm.key.endswith("faults"):
        return f"{units.size(row.get(harm.key, 0))} over the link (predicted)"
    moved, evictions = row.get(f"{prefix}h2d_bytes", 0), row.get(f"{prefix}evictions", 0)
    return f"{units.size(moved)} to the GPU, {units.count(evictions)} evictions ({harm.source})"


def maps(study: Study, plots: Plots) -> Content:
    if not plots.maps:
        return None
    panels = [
        figure(*some, caption=map_caption(study, row or {}))
        for row, some in groupby(plots.maps, lambda plot: plot.row)
    ]
    first, rest = panels[:MAPS_UNFOLDED], panels[MAPS_UNFOLDED:]
    key = "Measured colours count accesses by traced kernels. " * study.knows_accesses
    if study.shown["faults_recorded"]:
        key += "A triangle is a migration to the GPU, and a cross an eviction. "
    elif study.link_maps:
        key += "Predicted maps show what would cross the link without a plan. "
    return [
        tag("p.note", key, f"Objects shown: {len(panels)} of {len(study.objects):,}."),
        tag("div.maps", first),
        tag("details", tag("summary", f"{len(rest)} more"), tag("div.maps", rest))
        if rest
        else None,
    ]


def kernels(study: Study, plots: Plots) -> Content:
    if not study.shown["kernels"] and not plots.memory:
        return None
    found = sorted(study.shown["kernels"], key=lambda row: (-row["seconds"], -row["accesses"]))
    columns = [
        Column("Kernel", "name"),
        Column("Launches", "launches", units.count, "measured"),
        Column("Time as recorded", "seconds", units.duration, "measured"),
        Column("Working set", "working_set_bytes", units.size, "measured", "untraced"),
        Column("Accesses", "accesses", units.count, "measured"),
        Column("Faults", "faults", units.count, "measured"),
        Column("To GPU", "h2d_bytes", units.size, "measured"),
        *([Column("Why it is untraced", "untraced")] if study.knows_accesses else []),
    ]
    rows = [row | {"name": style.label(kernel_name(row), 200)} for row in found]
    return [tag("div.figures", map(figure, plots.memory)), table(columns, rows, MOST_ROWS)]


def traffic(_: Study, plots: Plots) -> Content:
    return tag("div.figures", map(figure, plots.traffic)) if plots.traffic else None


def finding(item: Json, sites: dict[str, str]) -> Html:
    site = sites.get(item["object"])
    allocated = f" It is allocated at {site}." if site else ""
    return tag("li", f"{item['problem']}.{allocated} ", tag("span.note", f"{item['cure']}."))


def given_plan(tuning: Json) -> Content:
    """The objects on which the given plan loses most, beside the best plan."""
    given, best = tuning["given"], tuning["best"]
    rows = [
        {"name": one["name"], "given": one["seconds"], "best": other["seconds"]}
        for one, other in zip(given["objects"], best["objects"], strict=True)
        if one["seconds"] or other["seconds"]
    ]
    rows.sort(key=lambda row: row["best"] - row["given"])
    columns = [
        Column("Object", "name"),
        Column(f"Stalls with {given['label']}", "given", units.duration, "predicted"),
        Column("Stalls with the best plan", "best", units.duration, "predicted"),
    ]
    times = (
        f"{units.duration(one['elapsed_seconds'])} on {one['backend']}" for one in (given, best)
    )
    return [
        tag("h3", f"{given['label']} beside the best plan ", badge("predicted")),
        tag("p", "It takes {}, and the best plan {}.".format(*times)),
        table(columns, rows, MOST_ROWS),
    ]


def plan(study: Study, _: Plots) -> Content:
    if study.tuning is None:
        return None
    sites = {row["name"]: row["site"] for row in study.objects}
    places = {name: place for place, name in enumerate(sites)}
    worst_first = sorted(study.tuning["findings"], key=lambda item: places.get(item["object"], -1))
    findings = [finding(item, sites) for item in worst_first[:MOST_FINDINGS]]
    more, text = len(study.tuning["findings"]) - MOST_FINDINGS, study.tuning["plan"]
    if len(text) > MOST_PLAN_LETTERS:
        text = f"{text[:MOST_PLAN_LETTERS]}\n# ... cut here; the command below writes it whole"
    code = study.tuning.get("code")
    others = [row["name"] for row in study.tuning["backends"] if row["is_default_for_run"]]
    bound = units.duration(study.tuning["lower_bound_seconds"])
    return [
        tag("h3", "Without a plan ", badge("predicted")),
        tag("ul.findings", findings) if findings else tag("p", "Nothing stands out."),
        tag("p.note", f"`umtune tune --json` lists {more:,} more.") if more > 0 else None,
        given_plan(study.tuning) if "given" in study.tuning else None,
        [tag("h3", "The hints, hints.h"), tag("pre.plan", code, tabindex="0")] if code else None,
        tag("h3", f"The plan, {PLAN_FILE}"),
        tag("pre.plan", text, tabindex="0"),
        tag("p.note", f"No plan is predicted to take less than {bound} in this budget."),
        tag("h3", "To write it and apply it"),
        commands(study.commands),
        tag("p.note", WITHOUT_UNIFIED_MEMORY.format(*others or ["NAME"])) if code else None,
    ]


def comparison(studies: list[Study], ratios: list[Plot]) -> Html:
    """One row for each object's name, with every job's figures."""
    rows: dict[str, Json] = {}
    for number, study in enumerate(studies):
        for row in study.objects:
            cells = {f"{number} {key}": value for key, value in row.items()}
            rows.setdefault(row["name"], {"name": row["name"]}).update(cells)
    columns = [
        Column(f"{column.title}, {number + 1}", f"{number} {key}", column.spell, column.source)
        for key in ("bytes", "accesses", "faults", "predicted_seconds")
        for number, study in enumerate(studies)
        for column in figure_columns(study)
        if column.key == key
    ]
    shown = table([Column("Object", "name"), *columns], list(rows.values()), MOST_ROWS)
    figures = tag("div.figures", map(figure, ratios))
    return tag("section", tag("h2", "Object by object"), figures, shown, id="comparison")


Section = Callable[[Study, Plots], Content]  # None if it has nothing to show
SECTIONS: list[tuple[str, str, Section]] = [
    ("objects", "Objects and groups", usage),
    ("addresses", "Addresses over time", maps),
    ("memory", "Memory and kernels", kernels),
    ("traffic", "Placement and traffic", traffic),
    ("plan", "Findings and plan", plan),
]


def own_file(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def render(studies: list[Study], drawn: list[Plots], ratios: list[Plot]) -> str:
    several = len(studies) > 1

    def side_by_side(section: Section) -> Html | None:
        contents = [section(study, plots) for study, plots in zip(studies, drawn, strict=True)]
        sides = (
            tag("div", tag("h3", f"{number}: {study.title}") if several else None, content)
            for number, (study, content) in enumerate(zip(studies, contents, strict=True), 1)
        )
        return tag("div.sides", sides) if any(contents) else None

    sections = [
        (anchor, heading, content)
        for anchor, heading, section in SECTIONS
        if (content := side_by_side(section))
    ]
    scripts = [own_file("page.js")]
    if memory.chart_js().exists():
        library = memory.chart_js().read_text(encoding="utf-8")
        scripts += [library, own_file("bands.js"), own_file("timeline.js")]
    script = "\n".join(scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{POLICY}; script-src 'sha256-{digest}'"
    title = " against ".join(study.title for study in studies)
    head = [
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        Html('<link rel="icon" href="data:,">'),
        tag("title", f"umtune: {title}"),
        tag("style", Html(own_file("page.css"))),
    ]
    links = (tag("a", heading, href=f"#{anchor}") for anchor, heading, _ in sections)
    body = [
        tag("header", tag("h1", tag("span.note", "umtune "), title), tag("nav", links)),
        tag("section", side_by_side(first_screen), id="answers"),
        comparison(studies, ratios) if several else None,
        [
            tag("section", tag("h2", heading), content, id=anchor)
            for anchor, heading, content in sections
        ],
        tag("script", Html(script)),
    ]
    return join(
        [Html("<!DOCTYPE html>\n"), tag("html", tag("head", head), tag("body", body), lang="en")]
    )
