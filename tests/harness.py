"""Where the built programs and the reference data are, and how tests run them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("UMTUNE_BUILD", ROOT / "build")).resolve()
BIN = BUILD / "bin"
TEST_BIN = BUILD / "tests" / "bin"
DATA = Path(os.environ.get("UMTUNE_DATA", ROOT.parent / "shared" / "data")).resolve()

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="no reference data; set UMTUNE_DATA")


def run(*command, status=0, env=None, **options):
    """Runs a command and checks its exit status, unless that is None. `env` adds variables."""
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        capture_output=True,
        text=True,
        errors="replace",
        **options,
    )
    if status is not None:
        assert done.returncode == status, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def umtune(*arguments, **options):
    return run(BIN / "umtune", *arguments, **options)


def umtune_json(subcommand, *arguments, **options):
    return json.loads(umtune(subcommand, "--json", *arguments, **options).stdout)
