"""What a sweep's figures depend on outside its call, so that a change makes new cells."""

import os
import shutil
from pathlib import Path

from umtune.sweep.spec import Spec, digest

SCRIPT_SUFFIXES = (".py", ".sh", ".jl", ".R")


def digests(path: str) -> list[str]:
    """Of a file, or of all in a folder. Other words, such as `pcie4`, have none."""
    files = sorted(Path(path).rglob("*")) if os.path.isdir(path) else [Path(path)]
    return [digest(str(file)) for file in files if os.path.isfile(file)]


def version(spec: Spec, name: str) -> list[str]:
    """A program's other arguments are left out, since they may be files that it writes."""
    operands = spec.operands_for(name)
    paths = [spec.options.get("machine"), spec.options.get("stdin")]
    paths += [path.replace("{}", name or "{}") for path in spec.options.get("times", [])]
    if not spec.live:
        return [*map(digest, operands), *(one for path in paths if path for one in digests(path))]
    paths += [name, shutil.which(operands[0])]
    paths += [word for word in operands[1:] if is_code(word)]
    return [one for path in paths if path for one in digests(path)]


def is_code(word: str) -> bool:
    return os.path.isfile(word) and (word.endswith(SCRIPT_SUFFIXES) or os.access(word, os.X_OK))
