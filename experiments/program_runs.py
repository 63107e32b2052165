"""Other people's programs, as a manifest describes them: runs, checks and their own timers.

experiments/programs/standard.ini lists a manifest's keys.
"""

import argparse
import configparser
import importlib.util
import itertools
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from workload_runs import BIN, ROOT, Report

UMTUNE = BIN / "umtune"
KERNEL_CLOCK = BIN.parent / "lib" / "libumtune-kernel-clock.so"
# A first recording compiles the probes, which takes seconds for each of CUB's larger kernels.
FIRST_RECORDING, FIRST_RECORDING_TIMEOUTS = "check-record", 5


class Program:
    """One section of the manifest. `results` holds its runs by label, and lasts between calls."""

    def __init__(self, entry: configparser.SectionProxy, options: argparse.Namespace) -> None:
        self.name, self.entry, self.options = entry.name, entry, options
        self.folder: Path = options.folder.resolve() / self.name
        self.folder.mkdir(parents=True, exist_ok=True)
        self.recording = self.folder / "record.umt"
        self.saved = self.folder / "results.json"
        self.results: Report = json.loads(self.saved.read_text()) if self.saved.exists() else {}
        folders = [BIN, *options.path, os.environ["PATH"]]
        self.environment = os.environ | {
            "PATH": os.pathsep.join(map(str, folders)),
            "PYTHONPATH": f"{ROOT / 'analysis'}{os.pathsep}{os.environ.get('PYTHONPATH', '')}",
            **dict(word.split("=", 1) for word in self.words("environment")),
        }

    def words(self, key: str) -> list[str]:
        here = self.options.manifest.resolve().parent
        folder = self.options.path[0] if self.options.path else BIN
        return [
            word.format(here=here, folder=folder, python=sys.executable)
            for word in shlex.split(self.entry.get(key, ""))
        ]

    def is_installed(self) -> bool:
        found = shutil.which(self.words("command")[0], path=self.environment["PATH"])
        return bool(found) and all(map(importlib.util.find_spec, self.words("imports")))

    def keep(self, label: str, result: Report) -> Report:
        self.results[label] = result
        self.saved.write_text(json.dumps(self.results, indent=1))
        return result

    def execute(self, label: str, command: Sequence[object], **variables: str) -> tuple[int, str]:
        """Its status and output, which stays in LABEL.log."""
        log = self.folder / f"{label}.log"
        seconds = self.options.timeout
        seconds *= FIRST_RECORDING_TIMEOUTS if label == FIRST_RECORDING else 1
        with log.open("w") as output:
            child = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=self.folder,
                env=self.environment | variables,
            )
            # Waiting with a timeout polls, which would round the wall time. Unlike a kill, umtune
            # can pass this signal on.
            limit = threading.Timer(seconds, child.terminate)
            start = time.monotonic()
            limit.start()
            child.wait()
            if time.monotonic() - start >= seconds:
                print(f"\nIt was stopped after {seconds:g} s; raise --timeout.", file=output)
            limit.cancel()
        return child.returncode, log.read_text(errors="replace")

    def own_time(self, output: str) -> float:
        pattern = self.entry.get("timer") or self.entry["rate"]
        numbers = [float(text.replace(",", "")) for text in re.findall(pattern, output)]
        times = numbers if "timer" in self.entry else [1 / rate for rate in numbers if rate]
        return self.entry.getfloat("scale", 1) * sum(times)

    def run_once(self, label: str, prefix: Sequence[object], clocked: bool) -> Report:
        figures, clock = self.folder / "figures.json", self.folder / "clock"
        figures.unlink(missing_ok=True)
        clock.unlink(missing_ok=True)
        # After a status other than 0, which is right for some programs, umtune keeps an older one.
        for flag, path in itertools.pairwise(prefix):
            if flag == "-o":
                Path(str(path)).unlink(missing_ok=True)
        if prefix and prefix[0] == UMTUNE and prefix[-1] != "--":
            prefix = [*prefix, "--json-file", figures, "--"]
        written = [self.folder / name for name in self.words("writes")]
        for path in written:
            path.unlink(missing_ok=True)
        variables = {"CUDA_INJECTION64_PATH": str(KERNEL_CLOCK), "UMTUNE_KERNEL_CLOCK": str(clock)}
        start = time.monotonic()
        status, output = self.execute(
            label, [*prefix, *self.words("command")], **(variables if clocked else {})
        )
        result: Report = json.loads(figures.read_text()) if figures.exists() else {}
        result["wall_seconds"] = time.monotonic() - start
        output += "".join(path.read_text() for path in written if path.exists())
        if clock.exists():
            result["busy_seconds"], result["undrained_seconds"] = map(
                float, clock.read_text().split()
            )
        if "timer" in self.entry or "rate" in self.entry:
            result["own_time"] = self.own_time(output)
        passed = status == self.entry.getint("status", 0)
        passed = passed and bool(re.search(self.entry.get("passes", ""), output))
        if passed and "answer" in self.entry:
            answer = re.findall(self.entry["answer"], output)
            passed = bool(answer) and answer == self.results.setdefault("answer", answer)
        return result | {"passed": passed}

    def run(self, label: str, *prefix: object, clocked: bool = False, timed: bool = True) -> Report:
        """Keeps the median of each time. One failure fails all."""
        count = self.options.repeats if timed else 1
        runs = [self.run_once(label, prefix, clocked) for _ in range(count)]
        result = next((run for run in runs if not run["passed"]), runs[0])
        for key in ("seconds", "wall_seconds", "busy_seconds", "undrained_seconds", "own_time"):
            if all(key in run for run in runs):
                result[key] = statistics.median(run[key] for run in runs)
        return self.keep(label, result)

    def ask(self, label: str, *arguments: object) -> Report:
        """The JSON of a command that needs no GPU; empty if it fails."""
        words = [str(word) for word in (UMTUNE, *arguments, "--json")]
        with (self.folder / f"{label}.log").open("w") as log:
            done = subprocess.run(words, stdout=subprocess.PIPE, stderr=log)
        return {} if done.returncode else dict(json.loads(done.stdout))

    def figure(self, label: str, key: str) -> float | None:
        run = self.results.get(label, {})
        return run.get(key) if run.get("passed", True) else None

    def ratio(self, label: str, base: str, key: str) -> float | None:
        above, below = self.figure(label, key), self.figure(base, key)
        return above / below if above and below else None

    def record(self) -> None:
        """A program's first run: under umtune, which can keep it from managed memory."""
        if "prepare" in self.entry:
            self.execute("prepare", self.words("prepare"))
        self.run(FIRST_RECORDING, UMTUNE, "record", "-o", self.recording, timed=False)

    def may_run_bare(self) -> bool:
        return self.figure(FIRST_RECORDING, "managed_requests") == 0


def installed_programs(options: argparse.Namespace) -> list[Program]:
    """Those of `options.manifest`, or of `options.only`, that can be found."""
    manifest = configparser.ConfigParser(interpolation=None)
    if not manifest.read(options.manifest):
        sys.exit(f"cannot read {options.manifest}")
    if unknown := [name for name in options.only or () if name not in manifest]:
        sys.exit(f"{options.manifest} has no program called {unknown[0]}")
    listed = [Program(manifest[name], options) for name in options.only or manifest.sections()]
    programs = [program for program in listed if program.is_installed()]
    if missing := [program.name for program in listed if program not in programs]:
        print("Not installed, so left out:", ", ".join(missing))
    return programs
