"""What a sweep asks of one input: of its recordings, or of the program run on it."""

import dataclasses
import os
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from umtune.command import Failure, Json, ask, executable
from umtune.sweep.cells import TRAFFIC, Cell, Run
from umtune.sweep.folder import Folder, read_json, write_json
from umtune.sweep.spec import Spec
from umtune.sweep.stdin import check_none_came

NAMING = ("groups", "wrapper")
RUNNING = ("stdin", "host-budget", "report-memory", "ranks-per-gpu")
LAUNCHER_VARIABLES = ("OMPI_", "PMI_", "PMIX_", "MPI_LOCAL", "SLURM_PROCID")


@dataclass(frozen=True)
class Facts:
    """What every cell of an input shares, in all parts of a sweep."""

    peak_bytes: int
    groups: list[str]
    launches: int = 0  # where each run ends; 0: at the program's own end
    warnings: list[str] = dataclasses.field(default_factory=list)


class Subject(ABC):
    def __init__(self, name: str, spec: Spec, folder: Folder) -> None:
        self.spec, self.folder = spec, folder
        self.operands = spec.operands_for(name)
        self.times = [word.replace("{}", name or "{}") for word in spec.words("times")]
        path = folder.file(".json", name, "facts")
        with folder.locked():
            found = read_json(path)
            self.facts = Facts(**found) if found else self.find_facts()
            write_json(path, dataclasses.asdict(self.facts))

    @abstractmethod
    def find_facts(self) -> Facts: ...

    @abstractmethod
    def take(self, cell: Cell, budget: int) -> Run: ...

    def run(self, cell: Cell) -> Run:
        budget = cell.level.bytes_for(self.facts.peak_bytes)
        if cell.config.groups and {*self.facts.groups, "*"}.isdisjoint(cell.config.groups):
            return Run("empty", budget, note="its groups are all empty; see --groups")
        try:
            return self.take(cell, budget)
        except Failure as failure:
            return Run("failed", budget, note=str(failure))

    def groups_in(self, recordings: list[str]) -> list[str]:
        shown = ask("show", *self.spec.words(*NAMING, "phase"), "--", *recordings)
        return sorted({item["group"] for item in shown["objects"]})

    def limit(self, budget: int) -> list[str]:
        return [f"--backend={self.spec.backend}", f"--budget={budget}", *self.spec.words("phase")]


class Recordings(Subject):
    def find_facts(self) -> Facts:
        fitting = ["--backend=pinned", "--oversubscribe=0", *self.spec.words("ranks-per-gpu")]
        peak_bytes = ask("predict", *fitting, "--", *self.operands)["budget_bytes"]
        warnings = [
            f"{one['path']} is incomplete, so the figures cover only the part that it holds"
            for one in ask("show", "--", *self.operands)["processes"]
            if not one["complete"]
        ]
        return Facts(peak_bytes, self.groups_in(self.operands), warnings=warnings)

    def take(self, cell: Cell, budget: int) -> Run:
        words = [*self.limit(budget), *self.spec.words(*NAMING, "machine", "ranks-per-gpu")]
        words += [*self.times, *cell.config.options]
        if cell.config.name == "tuned":
            plan = self.folder.cell_file(cell, ".plan")
            # After --, tune would see a program.
            words.append("--allow-incomplete")  # the tables say so
            answer = ask("tune", *words, f"-o{plan}", *map(os.path.abspath, self.operands))["best"]
        else:
            answer = ask("predict", *words, "--", *self.operands)
        traffic = {key: answer["totals"][key] for key in TRAFFIC}
        return Run("ok", budget, answer[self.spec.time_key], **traffic)


class Program(Subject):
    def __init__(self, name: str, spec: Spec, folder: Folder) -> None:
        if spec.shard.count > 1:  # a part's programs are no ranks of the job that started it
            for variable in [one for one in os.environ if one.startswith(LAUNCHER_VARIABLES)]:
                del os.environ[variable]
        super().__init__(name, spec, folder)

    def launch(self, subcommand: str, *words: str) -> Json:
        """The figures of `record` or `run`. Only a run that umtune itself ended may have failed."""
        with tempfile.TemporaryDirectory(prefix="umtune-") as scratch:
            report = Path(scratch, "run.json")
            command = [executable(), subcommand, f"--json-file={report}", *words]
            done = subprocess.run(
                [*command, *self.spec.words(*NAMING, *RUNNING), "--", *self.operands],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                errors="replace",
            )
            figures = read_json(report)
        check_none_came(self.spec)
        if figures and (
            figures["timed_out"]
            or figures["stopped"]
            or (figures["processes"] and not done.returncode)
        ):
            return figures
        last_words = " | ".join(done.stderr.strip().splitlines()[-4:])
        raise Failure(f"{self.operands[0]} ended with status {done.returncode}: {last_words}")

    def find_facts(self) -> Facts:
        """A slower run would reach --for sooner, so this plain run's launches become the limit."""
        print(f"umtune: finding the peak of {' '.join(self.operands)}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="umtune-") as scratch:
            limits = self.spec.words("for", "launches")
            plain = self.launch("run", "--backend=pinned", f"-o{scratch}/plain.umt", *limits)
            launches = plain["launches"] // plain["processes"] if plain["stopped"] else 0
            return Facts(
                plain["fitting_budget_bytes"], self.groups_in(plain["recordings"]), launches
            )

    def take(self, cell: Cell, budget: int) -> Run:
        words = [*self.limit(budget), f"--launches={self.facts.launches}"]
        words += self.spec.words("ballast")
        options = cell.config.options
        if cell.config.name == "tuned":
            plan = self.folder.cell_file(cell, ".plan")
            if not plan.exists():
                more = [
                    f"--confirm={self.spec.confirm}",
                    *self.spec.words(*NAMING, *RUNNING, "machine"),
                ]
                ask("tune", *words, *more, f"-o{plan}", "--", *self.operands)
            options = (f"--plan={plan}",)
        figures = self.launch("run", *words, *options, *self.spec.words("timeout"))
        traffic: Json = {}
        if self.spec.has_hard_budget:
            traffic = {"faults": 0, **{key: figures[key] for key in ("h2d_bytes", "d2h_bytes")}}
        elif self.spec.options.get("faults") and not figures["timed_out"]:
            traffic = self.count_faults(*words, *options)
        return Run(
            "timeout" if figures["timed_out"] else "ok",
            budget,
            figures[self.spec.time_key],
            figures["wall_seconds"],
            self.spec.timeout,
            **traffic,
        )

    def count_faults(self, *words: str) -> Json:
        """In a run of its own, since CUPTI slows the program."""
        with tempfile.TemporaryDirectory(prefix="umtune-") as scratch:
            output = f"-o{scratch}/faults.umt"
            figures = self.launch("record", "--faults", output, *words, *self.spec.words("timeout"))
            if figures["timed_out"]:
                return {}
            shown = ask("show", *self.spec.words("phase"), "--", *figures["recordings"])
        return {key: shown[key] for key in ("faults", "h2d_bytes", "d2h_bytes")}
