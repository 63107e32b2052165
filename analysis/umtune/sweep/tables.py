"""A sweep as tables: every run, each cell's median, and speed-ups over `base` (Table III)."""

import csv
import dataclasses
import statistics
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from umtune import units
from umtune.command import Json, replacing
from umtune.sweep.cells import TRAFFIC, Level, Result
from umtune.sweep.spec import Spec

MEAN = "geometric mean"


def key_of(result: Result) -> Json:
    cell = result.cell
    return {"input": cell.input, "config": cell.config.name, "oversubscribe": cell.level.percent}


def level_of(row: Json) -> Level:
    return Level(
        row["oversubscribe"], row["budget_bytes"] if row["oversubscribe"] is None else None
    )


def cell_row(result: Result) -> Json:
    return key_of(result) | {
        "status": result.status,
        "budget_bytes": result.runs[-1].budget_bytes,
        "runs": len(result.runs),
        "seconds": result.seconds,
        "min_seconds": min(result.times, default=None),
        "max_seconds": max(result.times, default=None),
        "wall_seconds": result.wall_seconds,
        **{key: result.traffic(key) for key in TRAFFIC},
    }


def bounded(speedup: float | None, bounds: set[str]) -> Json:
    """Bounds in both directions say nothing."""
    if speedup is None or {"<", ">"} <= bounds:
        return {"speedup": None, "bound": ""}
    return {"speedup": speedup, "bound": max(bounds)}


def speedup_row(result: Result, base: Result) -> Json:
    ratio = base.seconds / result.seconds if base.seconds and result.seconds else None
    bounds = {"<" * (result.status == "timeout"), ">" * (base.status == "timeout")}
    return key_of(result) | bounded(ratio, bounds) | {"budget_bytes": result.runs[-1].budget_bytes}


def mean_rows(rows: list[Json]) -> list[Json]:
    by_cell = defaultdict(list)
    for row in rows:
        by_cell[row["config"], level_of(row)].append(row)
    means = []
    for (config, level), alike in by_cell.items():
        speedups = [row["speedup"] for row in alike]
        mean = statistics.geometric_mean(speedups) if all(speedups) else None
        key = {"input": MEAN, "config": config, "oversubscribe": level.percent}
        means.append(
            key
            | bounded(mean, {row["bound"] for row in alike})
            | {"budget_bytes": level.budget_bytes}
        )
    return means


def summarise(results: list[Result], spec: Spec) -> Json:
    bases = {(r.cell.input, r.cell.level): r for r in results if r.cell.config.name == "base"}
    speedups = [
        speedup_row(result, bases[result.cell.input, result.cell.level])
        for result in results
        if bases and result.cell.config.name != "base"
    ]
    return {
        "source": spec.source,
        "backend": spec.backend,
        "complete": True,
        "cells": [cell_row(result) for result in results],
        "speedups": speedups + (mean_rows(speedups) if len(spec.inputs) > 1 else []),
    }


def time_text(row: Json) -> str:
    if row["seconds"] is None:
        return str(row["status"])
    text = f"{'> ' * (row['status'] == 'timeout')}{row['seconds']:.4g}"
    half_range = (row["max_seconds"] - row["min_seconds"]) / 2 / row["seconds"]
    text += f" ±{half_range:.0%}" if row["runs"] > 1 else ""
    return text + (f" ({row['wall_seconds']:.3g})" if row["wall_seconds"] else "")


def speedup_text(row: Json) -> str:
    return "-" if row["speedup"] is None else f"{row['bound']} {row['speedup']:.3f}".strip()


def faults_text(row: Json) -> str:
    return "-" if row["faults"] is None else units.count(row["faults"])


def migrated_text(row: Json) -> str:
    return "-" if row["h2d_bytes"] is None else units.size(row["h2d_bytes"] + row["d2h_bytes"])


def plain(name: str) -> str:
    """A user's name, so that Markdown and terminals show it as text."""
    shown = "".join(sign if sign.isprintable() else "?" for sign in name)
    return "".join("\\" + sign if sign in "\\|<>*`[$" else sign for sign in shown)


def grid(rows: list[Json], text_of: Callable[[Json], str]) -> str:
    levels = dict.fromkeys(map(level_of, rows))
    by_config: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        by_config[row["config"]].append(text_of(row))
    lines = [["config", *map(str, levels)]]
    lines += [[plain(config), *texts] for config, texts in by_config.items()]
    widths = [max(4, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    return "\n".join(
        "| " + " | ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) + " |"
        for line in lines
    )


def as_markdown(summary: Json) -> str:
    label = f"{summary['source']}, {summary['backend']}"
    spread = ": median, ± half the range, and (wall)" if summary["source"] == "measured" else ""
    sections = [f"Warning: {plain(text)}" for text in summary.get("warnings", [])]
    traffic = [
        ("faults", "GPU faults", faults_text),
        ("h2d_bytes", "Bytes migrated", migrated_text),
    ]
    for key, title, text_of in [
        ("cells", f"Seconds of GPU work{spread}", time_text),
        ("speedups", "Speed-up over base", speedup_text),
        *(
            ("cells", title, text_of)
            for column, title, text_of in traffic
            if any(row[column] for row in summary["cells"])
        ),
    ]:
        for name in dict.fromkeys(row["input"] for row in summary[key]):
            rows = [row for row in summary[key] if row["input"] == name]
            heading = f"{title} [{label}]" + (name and f", {plain(name)}")
            sections.append(f"{heading}\n\n{grid(rows, text_of)}")
    return "\n\n".join(sections)


def spreadsheet_safe(value: object) -> object:
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{value}" if is_formula else value


def write_csv(path: Path, rows: list[Json]) -> None:
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerows(rows[:1])
        table.writerows(map(spreadsheet_safe, row.values()) for row in rows)


def write(results: list[Result], summary: Json, folder: Path) -> None:
    runs = [
        key_of(result) | {"repeat": repeat} | dataclasses.asdict(run)
        for result in results
        for repeat, run in enumerate(result.runs, 1)
    ]
    label = {"source": summary["source"], "backend": summary["backend"]}
    for name, rows in [
        ("runs", runs),
        ("cells", summary["cells"]),
        ("speedups", summary["speedups"]),
    ]:
        write_csv(folder / f"{name}.csv", [row | label for row in rows])
    with replacing(folder / "tables.md") as draft:
        draft.write_text(as_markdown(summary) + "\n", encoding="utf-8")
