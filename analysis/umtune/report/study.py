"""All that a report says about one job, as plain data from the umtune command."""

import os
import shlex
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

from umtune import units
from umtune.command import Json, answer, ask
from umtune.report.bands import stack_of

WORTHWHILE_GAIN = 1.05
PLAN_FILE = "app.plan"
REST_OF_POOLS = "rest of pools"


@dataclass(frozen=True)
class Options:
    """Words for the command line: for every subcommand, for the model's, the budget, and those
    that `tune` does not take."""

    view: list[str]
    model: list[str]
    limit: list[str]
    own: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    """A recording for each rank, and perhaps one without probes for each."""

    paths: list[str]
    times: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Harm:
    """What tells how much an object suffers: a key of its row, and where that comes from."""

    key: str
    title: str
    source: str


@dataclass
class Study:
    paths: list[str]
    shown: Json  # as `export --format timeline` gives it
    tuning: Json | None = None  # as `report --json` gives it; None if nothing can be predicted
    tune_words: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        more = len(self.paths) - 1
        return os.path.basename(self.paths[0]) + (f" and {more} more" if more else "")

    @property
    def probed(self) -> bool:
        return bool(self.shown["probes"] != "off")

    @property
    def knows_accesses(self) -> bool:
        return any(row["accesses"] for row in self.shown["groups"])

    @cached_property
    def is_pooled(self) -> bool:
        """Most memory lies in pools. Predictions then name their segments, and not the tensors."""
        rows = self.shown["at_peak"]
        pooled = sum(row["bytes"] for row in rows if row["rest_of_pool"] or row["kind"] == "part")
        return bool(pooled > self.shown["peak_bytes"] / 2)

    def at_peak(self, key: str) -> Counter[str]:
        """Bytes by "name" or by "group"."""
        sums: Counter[str] = Counter()
        for row in self.shown["at_peak"]:
            sums[REST_OF_POOLS if row["rest_of_pool"] else row[key]] += row["bytes"]
        return sums

    @property
    def backend(self) -> Json:
        """The row of the back end that runs without a plan."""
        assert self.tuning
        name = self.tuning["baseline"]["backend"]
        row: Json = next(row for row in self.tuning["backends"] if row["name"] == name)
        return row

    @property
    def gain(self) -> float:
        """Of the best plan over none."""
        assert self.tuning
        baseline, best = (self.tuning[key]["elapsed_seconds"] for key in ("baseline", "best"))
        return float(baseline / best) if best else 1

    @property
    def budget_of_one_process(self) -> int:
        """0 if there is none, or if ranks may have several GPUs, and so several budgets."""
        known = self.tuning and len(self.paths) == 1
        return int(self.tuning["baseline"]["budget_bytes"]) if self.tuning and known else 0

    @cached_property
    def stack(self) -> Json:
        return stack_of(self.shown)

    @cached_property
    def link_maps(self) -> dict[str, Json]:
        """Without a plan, by object."""
        return {row["name"]: row for row in self.tuning["maps"]} if self.tuning else {}

    @property
    def harm(self) -> Harm | None:
        if self.shown["faults_recorded"] and not self.shown["faults"]:
            return Harm("h2d_bytes", "Bytes to the GPU", "measured")
        if self.shown["faults_recorded"]:
            return Harm("faults", "GPU faults", "measured")
        if self.tuning is None:
            return None
        if self.backend["needs_managed_memory"]:
            return Harm("predicted_faults", "GPU faults", "predicted")
        if self.backend["moves_data"]:
            return Harm("predicted_link_bytes", "Bytes over the link", "predicted")
        return Harm("predicted_remote_bytes", "Bytes over the link", "predicted")

    @cached_property
    def objects(self) -> list[Json]:
        return self._rows("objects")

    @cached_property
    def groups(self) -> list[Json]:
        return self._rows("groups")

    def _rows(self, kind: str) -> list[Json]:
        """Measured rows, worst first, with the figures without a plan as `predicted_KEY`."""
        predictions = self.tuning["baseline"][kind] if self.tuning else []
        crossing = ("h2d_bytes", "d2h_bytes", "remote_bytes")
        by_name = {
            row["name"]: row | {"link_bytes": sum(row[key] for key in crossing)}
            for row in predictions
        }
        at_peak = self.at_peak("name" if kind == "objects" else "group")
        rows = [
            row
            | {"bytes_at_peak": at_peak[row["name"]]}
            | {f"predicted_{key}": value for key, value in by_name.get(row["name"], {}).items()}
            for row in self.shown[kind]
        ]
        keys = ("faults", "h2d_bytes", "predicted_seconds", "accesses", "bytes_at_peak", "bytes")
        return sorted(rows, key=lambda row: [-row.get(key, 0) for key in keys])

    @property
    def warnings(self) -> list[str]:
        notes = self.tuning["baseline"]["notes"] if self.tuning else []
        return list(dict.fromkeys([*self.shown["warnings"], *notes]))

    def tune_command(self, *words: str) -> str:
        return shlex.join(["umtune", "tune", *self.tune_words, *words, *self.paths])

    def run_command(self, *words: str) -> str:
        program = self.shown["command"] or "PROGRAM ARGUMENTS..."
        launcher = f"mpirun -n {len(self.paths)} " if self.shown["processes"][-1]["rank"] else ""
        return f"{launcher}umtune run {shlex.join(words)} -- {program}"

    @property
    def commands(self) -> list[str]:
        """What writes the plan, and what applies it."""
        return [self.tune_command("-o", PLAN_FILE), self.run_command("--plan", PLAN_FILE)]


def gather(job: Job, options: Options) -> Study:
    paths = [f"./{path}" if path.startswith("-") else path for path in job.paths]
    words = [*options.model, *(f"--times={path}" for path in job.times), *options.view]
    with ThreadPoolExecutor(1) as pool:
        tuning = pool.submit(ask, "report", *options.limit, *options.own, *words, *paths)
        study = Study(paths, answer("export", "--format", "timeline", *options.view, *paths))
    if study.probed and study.shown["launches"] and study.shown["peak_bytes"]:
        study.tuning = tuning.result()
        limit = options.limit or [
            "--budget",
            units.exact_size(study.tuning["best"]["budget_bytes"]),
        ]
        incomplete = [] if study.shown["complete"] else ["--allow-incomplete"]
        study.tune_words = [*incomplete, *limit, *words]
    return study
