"""job.sh, and what the fake driver makes of it."""

import json
from pathlib import Path

import pytest
from harness import MIB, umtune

JOB = Path(__file__).with_name("job.sh")
LAUNCHES = 55


def job_seconds(*on_host, size=32 * MIB):
    """The fake takes 2 µs a launch, and reads 1000 GB/s on the device and 50 GB/s on the host."""
    reads = {"cold": 5, "hot": 50}
    rates = {name: 50e9 if name in on_host else 1e12 for name in reads}
    return sum(reads[name] * (2e-6 + size / rates[name]) for name in reads)


def about(seconds):
    return pytest.approx(seconds, rel=0.01)


def figures(*arguments, command="run", backend=("--backend=pinned",), **options):
    """On `pinned`, whose times job_seconds gives, unless the arguments name another back end."""
    umtune(command, "--json-file", "f.json", *backend, *arguments, **options)
    return json.loads(Path("f.json").read_text())
