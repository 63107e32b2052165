"""A sweep's folder. Each cell is a small file of its own, replaced whole after every run, so a
sweep resumes wherever it was cut, and parts merge when their folders are copied together."""

import dataclasses
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from umtune.command import Failure, Json, replacing
from umtune.sweep.cells import Cell, Result, Run
from umtune.sweep.inputs import version
from umtune.sweep.spec import Spec, digest

FORMAT = 1


def identity(spec: Spec) -> Json:
    """What all cells share. Lists, repeats and the timeout may change between calls."""
    options = {name: value for name, value in spec.options.items() if name != "timeout"}
    if "groups" in options:
        options["groups"] = digest(options["groups"])
    return {"format": FORMAT, "command": spec.operands, "backend": spec.backend, "options": options}


def read_json(path: Path) -> Json | None:
    try:
        content: Json = json.loads(path.read_bytes())
        return content
    except (FileNotFoundError, ValueError):
        return None


def write_json(path: Path, content: Json) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=1) + "\n")


class Folder:
    def __init__(self, spec: Spec) -> None:
        self.path = spec.output
        wanted = identity(spec)
        self._versions = {name: version(spec, name) for name in spec.inputs}
        try:
            (self.path / "cells").mkdir(parents=True, exist_ok=True)
            with self.locked():
                self._claim(wanted)
        except OSError as error:
            raise Failure(
                f"cannot write {self.path}: {error.strerror}; choose another folder with -o"
            ) from error

    def _claim(self, wanted: Json) -> None:
        found = read_json(self.path / "sweep.json")
        if found is None or not any((self.path / "cells").glob("*.json")):
            write_json(self.path / "sweep.json", wanted)
        elif found != wanted:
            differs = next(key for key in wanted if found.get(key) != wanted[key])
            raise Failure(
                f"{self.path} holds a sweep whose {differs} was {json.dumps(found.get(differs))}; "
                "choose another folder with -o, or remove it"
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        descriptor = os.open(self.path / "cells" / "lock", os.O_WRONLY | os.O_CREAT, 0o666)
        try:
            with suppress(OSError):  # some cluster file systems have no locks
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def file(self, suffix: str, name: str, *key: object) -> Path:
        """A file of this input, whatever the names in its key hold."""
        text = json.dumps([name, self._versions[name], *key])
        return self.path / "cells" / (hashlib.sha256(text.encode()).hexdigest()[:20] + suffix)

    def cell_file(self, cell: Cell, suffix: str = ".json") -> Path:
        level = str(cell.level) if cell.level.budget_bytes else cell.level.percent
        return self.file(suffix, cell.input, cell.config.name, cell.config.digest, level)

    def load(self, cell: Cell) -> Result:
        found = read_json(self.cell_file(cell)) or {"runs": []}
        return Result(cell, [Run(**run) for run in found["runs"]])

    def save(self, result: Result) -> None:
        write_json(self.cell_file(result.cell), dataclasses.asdict(result))
