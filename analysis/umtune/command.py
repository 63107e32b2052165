"""The way between the umtune command and this package, in both directions."""

import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_executable = ""


class Failure(Exception):
    """Ends the command with a message that names the cause and the cure."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def executable() -> str:
    """The command that started this process, else the one installed with this package."""
    beside = (
        Path(__file__).parent.joinpath(*[os.pardir] * 4, "bin"),
        sysconfig.get_path("scripts"),
    )
    installed = (os.path.normpath(Path(folder, "umtune")) for folder in beside)
    return _executable or next(filter(os.path.isfile, installed), "umtune")


def ask(subcommand: str, *arguments: str) -> Json:
    """Runs a subcommand with --json. If it fails, so does the caller, with its message."""
    return answer(subcommand, "--json", *arguments)


def answer(subcommand: str, *arguments: str) -> Json:
    """The same, for a call that writes JSON as it is."""
    result: Json = json.loads(output(subcommand, *arguments))
    return result


def output(subcommand: str, *arguments: str) -> str:
    done = subprocess.run(
        [executable(), subcommand, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode != 0:
        message = done.stderr.rpartition(f"umtune {subcommand}: ")[2].partition("\n")[0]
        raise Failure(message or f"`umtune {subcommand}` ended with status {done.returncode}")
    if subcommand == "report":  # its own other half, whose warnings are for the user
        sys.stderr.write(done.stderr)
    return done.stdout


def is_descriptor(path: Path) -> bool:
    """Such as /dev/stdout, whose file others write to as well."""
    while path.is_symlink() and not path.parent.resolve().is_relative_to("/proc"):
        path = path.parent / path.readlink()
    return path.is_symlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` only if all goes well."""
    through = path.exists() and (not path.is_file() or is_descriptor(path))
    target = Path(os.path.realpath(path))
    draft = path if through else target.with_name(f"{target.name}.{os.getpid()}.part")
    try:
        if not through:
            draft.touch()
            if target.exists():
                shutil.copymode(target, draft)
        yield draft
        if not through:
            draft.replace(target)
    except OSError as error:
        raise Failure(
            f"cannot write {path}: {error.strerror}; "
            "choose a folder that exists, is writable and has room"
        ) from error
    finally:
        if not through and draft.exists():
            draft.unlink()


def enter(command: str, module: str, arguments: list[str]) -> int:
    """Runs `main(arguments)` of a module of this package, and returns its exit status."""
    global _executable
    _executable = command
    try:
        status: int = importlib.import_module(f"umtune.{module}").main(arguments)
        return status
    except ModuleNotFoundError as error:
        failure = Failure(
            f"{sys.executable} lacks {error.name}; run `{sys.executable} -m pip install "
            "matplotlib`, or set UMTUNE_PYTHON to a Python that has it"
        )
    except Failure as error:
        failure = error
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(f"umtune {module}: {failure}", file=sys.stderr)
    return failure.status
