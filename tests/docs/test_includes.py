"""The check of includes that `./dev lint` runs."""

import sys
from pathlib import Path

import pytest
from harness import run

CHECK = Path(__file__).parents[2] / ".ci" / "check_includes.py"
TABLE = "| `low/` | a job | |\n| `mid/` | a job | low |\n| `top/` | a job | mid |\n"


@pytest.mark.parametrize(
    ("includes", "fault"),
    [
        ({"top/a.c": "low/b.h", "low/b.c": "low/b.h"}, ""),
        ({"low/b.c": "top/a.h"}, "low/b.c includes top/a.h, which low/ may not use"),
        ({"mid/a.c": "mid/b.h", "mid/b.h": "a.h"}, "a circle of files: mid/"),
    ],
)
def test_includes_follow_the_table_and_run_one_way(tmp_path, includes, fault):
    files = {"docs/architecture.md": TABLE, "mid/a.h": "", "top/a.h": "", "low/b.h": ""}
    files |= {name: f'#include "{header}"\n' for name, header in includes.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert fault in run(sys.executable, CHECK, tmp_path, status=int(bool(fault))).stderr
