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
PUPPET = TEST_BIN / "puppet"
PRELOAD = BUILD / "lib" / "libumtune-preload.so"
DATA = Path(os.environ.get("UMTUNE_DATA", ROOT.parent / "shared" / "data")).resolve()

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="no reference data; set UMTUNE_DATA")
IS_SANITIZED = PRELOAD.exists() and b"san_init" in PRELOAD.read_bytes()
measures_memory = pytest.mark.skipif(
    PRELOAD.exists() and b"__tsan_init" in PRELOAD.read_bytes(),
    reason="ThreadSanitizer's own memory would be measured",
)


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


class FakeGpu:
    """Runs umtune on tests/puppet and the fake driver, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.recording = folder / "run.umt"
        self.env = {
            "LD_LIBRARY_PATH": BUILD / "tests" / "lib",
            "FAKE_LOG": folder / "driver.log",
            # In a sanitized build, the preload library comes before the sanitizer's.
            "ASAN_OPTIONS": "verify_asan_link_order=0",
        }

    def run(self, *command, env=None, **options):
        return run(*command, env={**self.env, **(env or {})}, cwd=self.folder, **options)

    def umtune(self, *arguments, script=None, **options):
        program = [] if script is None else ["--", PUPPET, *script]
        return self.run(BIN / "umtune", *arguments, *program, **options)

    def record(self, script, *arguments, **options):
        return self.umtune("record", "-o", self.recording, *arguments, script=script, **options)

    def peaks_kib(self, script, *arguments):
        """Records, and returns the peak memory at each `resident` step."""
        quarantine = {"ASAN_OPTIONS": f"{self.env['ASAN_OPTIONS']}:quarantine_size_mb=1"}
        lines = self.record(script, *arguments, env=quarantine).stdout.splitlines()
        return [int(line.split()[0]) for line in lines]

    def show(self, *arguments):
        return umtune_json("show", self.recording, *arguments)

    def library(self, name, source, *links):
        """Builds a library in the folder, which may call the driver, and returns its path."""
        (self.folder / f"{name}.c").write_text(source)
        driver = BUILD / "tests" / "lib" / "libcuda.so.1"
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{name},-rpath,{self.folder}"]
        self.run("cc", *flags, "-o", name, f"{name}.c", driver, *links)
        return self.folder / name

    def calls(self):
        """What the driver has logged since the last call of this."""
        log = self.env["FAKE_LOG"]
        lines = log.read_text().splitlines() if log.exists() else []
        log.write_text("")
        return lines


def peaks(calls):
    """From the fake driver's log: the most that each process held, by place, in their order."""
    lines = [call.split()[1:] for call in calls if call.startswith("peak ")]
    rows = [{word.split("=")[0]: int(word.split("=")[1]) for word in line} for line in lines]
    return list({row["pid"]: row for row in rows}.values())


def by_name(rows):
    return {row["name"]: row for row in rows}
