"""`umtune sweep`: configurations, by oversubscription, by inputs, measured or predicted.

spec.py reads the call, subject.py gets each cell's figure from the umtune command, folder.py
keeps the figures, and tables.py and figures.py present them.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from umtune.command import Failure
from umtune.sweep import tables
from umtune.sweep.cells import Cell, Result
from umtune.sweep.folder import Folder
from umtune.sweep.spec import Spec, read_spec
from umtune.sweep.stdin import with_saved_input
from umtune.sweep.subject import Program, Recordings, Subject

MOST_PREDICTIONS_AT_ONCE = 4  # each holds a trace in memory


def show_progress(done: int, total: int, cell: Cell) -> None:
    label = f"{done}/{total} {cell}"
    if sys.stderr.isatty():
        bar = ("#" * (24 * done // total)).ljust(24, ".")
        line = f"[{bar}] {label}"[: max(os.get_terminal_size(2).columns, 40) - 1]
        print(f"\r\033[K{line}", end="\n" if done == total else "", file=sys.stderr, flush=True)
    else:
        print(f"umtune: {label}", file=sys.stderr)


def fill(cell: Cell, subjects: dict[str, Subject], spec: Spec, folder: Folder) -> None:
    """Adds runs to the cell until it has all that it needs, and saves after each."""
    result = folder.load(cell)
    if result.is_settled(spec.repeats, spec.timeout):
        return
    result = Result(cell, runs=[run for run in result.runs if run.status == "ok"])
    while not result.is_settled(spec.repeats, spec.timeout) and result.status != "failed":
        result.runs.append(subjects[cell.input].run(cell))
        folder.save(result)


def fill_all(cells: list[Cell], subjects: dict[str, Subject], spec: Spec, folder: Folder) -> None:
    new = [one for one in cells if not folder.load(one).is_settled(spec.repeats, spec.timeout)]
    if kept := len(cells) - len(new):
        print(f"umtune: kept {kept} of {len(cells)} cells from {folder.path}", file=sys.stderr)
    cells = new
    pool = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MOST_PREDICTIONS_AT_ONCE))
    fill_one = partial(fill, subjects=subjects, spec=spec, folder=folder)
    filled = map(fill_one, cells) if spec.live else pool.map(fill_one, cells)
    try:
        for done, (cell, _) in enumerate(zip(cells, filled, strict=True), 1):
            show_progress(done, len(cells), cell)
    finally:
        pool.shutdown(cancel_futures=True)


def present(results: list[Result], spec: Spec, folder: Folder, warnings: list[str]) -> None:
    summary = tables.summarise(results, spec) | {"warnings": warnings}
    with folder.locked():  # the last parts of a sweep may end together
        tables.write(results, summary, folder.path)
        print(json.dumps(summary) if spec.json else tables.as_markdown(summary), flush=True)
        from umtune.sweep import figures  # the tables stand even without matplotlib

        figures.write(results, spec, folder.path)
    print(f"umtune: wrote the runs, tables and figures to {folder.path}", file=sys.stderr)


def check(results: list[Result], spec: Spec) -> None:
    """The paper's eleven may name groups that a program lacks. Ones that were asked for may not."""
    faulty = {"failed", "empty"} if spec.configs_were_named else {"failed"}
    failed = [result for result in results if result.status in faulty]
    if failed:
        raise Failure(
            f"{len(failed)} of {len(results)} cells failed, and the same call tries them again; "
            f"first, {failed[0].cell}: {failed[0].runs[-1].note}"
        )


def main(arguments: list[str]) -> int:
    spec = with_saved_input(read_spec(json.loads(arguments[0]), arguments[1:]))
    folder = Folder(spec)
    kind = Program if spec.live else Recordings
    subjects: dict[str, Subject] = {name: kind(name, spec, folder) for name in spec.inputs}
    warnings = [text for subject in subjects.values() for text in subject.facts.warnings]
    for text in warnings:
        print(f"umtune: warning: {text}", file=sys.stderr)
    groups = sorted({group for subject in subjects.values() for group in subject.facts.groups})
    spec = spec.suited_to(groups)
    cells = spec.cells(groups)
    fill_all(cells[spec.shard.index :: spec.shard.count], subjects, spec, folder)

    results = [folder.load(cell) for cell in cells]
    waiting = sum(
        r.status != "failed" and not r.is_settled(spec.repeats, spec.timeout) for r in results
    )
    if waiting:
        print(f"umtune: this part is done; {waiting} cells wait for the others", file=sys.stderr)
        if spec.json:
            print(json.dumps({"complete": False, "waiting": waiting}))
    else:
        present(results, spec, folder, warnings)
    check(results, spec)
    return 0
