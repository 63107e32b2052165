"""A recording's tables, ready for pandas. Only the standard library is imported.

run = umtune.load("run.umt")
pandas.DataFrame(run.objects).nlargest(10, "bytes")
"""

import csv
import io
import os
from functools import cached_property
from typing import Any

from umtune.command import Json, ask, output

Table = dict[str, list[Any]]  # by column

TEXT_COLUMNS = {"source", "object", "group", "kernel", "op", "kind", "cause"}


def columns_of(rows: list[Json], *always: str) -> Table:
    """Lists inside a row are left out; the summary has them."""
    keys = [key for row in rows[:1] for key, value in row.items() if not isinstance(value, list)]
    return {key: [row[key] for row in rows] for key in keys or always}


class Recording:
    """Each table is a dict of equally long lists. The long ones are read on first use."""

    def __init__(self, words: list[str]) -> None:
        self._words = words
        self.summary = ask("show", "--at-peak", *words)
        self.objects, self.groups, self.at_peak, self.allocations_at_peak = (
            columns_of(self.summary[key], "name", "bytes")
            for key in ("objects", "groups", "at_peak", "allocations_at_peak")
        )
        self.kernels = columns_of(self.summary["kernels"], "name", "launches", "seconds")

    def __repr__(self) -> str:
        paths = ", ".join(process["path"] for process in self.summary["processes"])
        return f"<Recording {paths}: {len(self.objects['name'])} objects>"

    @cached_property
    def launches(self) -> Table:
        return self._export("launches")

    @cached_property
    def pages(self) -> Table:
        return self._export("pages")

    @cached_property
    def accesses(self) -> Table:
        return self._export("accesses")

    @cached_property
    def faults(self) -> Table:
        return self._export("faults")

    def _export(self, name: str) -> Table:
        text = output("export", f"--table={name}", *self._words)
        rows = csv.reader(io.StringIO(text, newline=""))
        table: Table = {title: [] for title in next(rows)}
        # The CSV has an apostrophe before each name that a spreadsheet would take for a formula.
        names = {*self.objects["name"], *self.groups["name"], *self.kernels["name"]}
        plain = {f"'{name}": name for name in names} | {name: name for name in names}
        for row in rows:
            for (title, column), cell in zip(table.items(), row, strict=True):
                is_text = title in TEXT_COLUMNS
                column.append(plain.get(cell, cell) if is_text else int(cell) if cell else None)
        return table


def load(
    *paths: str | os.PathLike[str],
    phase: str | None = None,
    groups: str | os.PathLike[str] | None = None,
) -> Recording:
    """Several recordings are added up by name, as by `umtune show`.

    Raises `umtune.command.Failure`, with the command's message, if one cannot be read.
    """
    options = [f"--phase={phase}"] if phase else []
    options += [f"--groups={os.path.abspath(groups)}"] if groups else []
    return Recording([*options, "--", *map(os.path.abspath, paths)])
