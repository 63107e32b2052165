"""All that a report says about one job, as plain data from the umtune command."""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property

from umtune.command import Failure, Json, answer, ask

# The shares of the peak for which a plan is searched, beside the report's own budget. A search
# of a long recording takes a while, so that gets no others.
SHARES = (1, 0.7, 0.3, 0.1)
MANY_LAUNCHES, MANY_OBJECTS = 20_000, 1000
MOST_WORKERS = 4

PLAN_FILE = "app.plan"


@dataclass(frozen=True)
class Options:
    """Words for the command line: for every subcommand, for the model's, and the budget."""

    view: list[str]
    model: list[str]
    limit: list[str]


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
    tuning: Json | None = None  # as `tune` gives it; None if nothing can be predicted
    tune_words: list[str] = field(default_factory=list)
    fitting_seconds: float = 0  # without a plan, when all fits
    untuned: dict[int, float] = field(default_factory=dict)  # seconds by budget
    tuned: dict[int, float] = field(default_factory=dict)
    link_maps: dict[str, Json] = field(default_factory=dict)  # without a plan, by object

    @property
    def title(self) -> str:
        more = len(self.paths) - 1
        return os.path.basename(self.paths[0]) + (f" and {more} more" if more else "")

    @property
    def probed(self) -> bool:
        return bool(self.shown["probes"] != "off")

    @property
    def harm(self) -> Harm | None:
        if self.shown["faults_recorded"]:
            return Harm("faults", "GPU faults", "measured")
        if self.tuning is None:
            return None
        if self.tuning["baseline"]["backend"] == "managed":
            return Harm("predicted_faults", "GPU faults", "predicted")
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
        by_name = {row["name"]: row for row in predictions}
        rows = [
            row | {f"predicted_{key}": value for key, value in by_name.get(row["name"], {}).items()}
            for row in self.shown[kind]
        ]
        keys = ("faults", "predicted_seconds", "accesses", "bytes")
        return sorted(rows, key=lambda row: [-row.get(key, 0) for key in keys])

    @property
    def warnings(self) -> list[str]:
        notes = self.tuning["baseline"]["notes"] if self.tuning else []
        return list(dict.fromkeys([*self.shown["warnings"], *notes]))

    @property
    def commands(self) -> list[str]:
        """What writes the plan, and what applies it."""
        tune = ["umtune", "tune", *self.tune_words, "-o", PLAN_FILE, *self.paths]
        program = self.shown["command"] or "PROGRAM ARGUMENTS..."
        launcher = f"mpirun -n {len(self.paths)} " if self.shown["processes"][-1]["rank"] else ""
        return [shlex.join(tune), f"{launcher}umtune run --plan {PLAN_FILE} -- {program}"]


def default_limit(shown: Json) -> list[str]:
    """The recording's own budget if the program outgrew it, else half of what can move."""
    peak, budget = shown["peak_bytes"], shown["budget_bytes"]
    if 0 < budget < peak and len(shown["processes"]) == 1:
        return ["--budget", str(budget)]
    return ["--oversubscribe", f"{50 * (1 - shown['immovable_bytes'] / peak):.3g}"]


def tune_within(share: float, words: list[str]) -> Json | None:
    """None where the budget cannot hold what must stay on the device."""
    try:
        return ask("tune", "--oversubscribe", f"{100 * (1 - share):.0f}", *words)
    except Failure:
        return None


def seconds_by_budget(predictions: list[Json]) -> dict[int, float]:
    return {prediction["budget_bytes"]: prediction["seconds"] for prediction in predictions}


def predict(study: Study, options: Options) -> None:
    shown = study.shown
    limit = options.limit or default_limit(shown)
    words = [*options.view, *options.model, *study.paths]
    large = shown["launches"] > MANY_LAUNCHES or len(shown["objects"]) > MANY_OBJECTS
    curve = [] if large else ["--curve"]
    incomplete = [] if shown["complete"] else ["--allow-incomplete"]
    study.tuning = ask("tune", *incomplete, *limit, *words)
    words.insert(0, f"--backend={study.tuning['best']['backend']}")
    with ThreadPoolExecutor(min(MOST_WORKERS, len(os.sched_getaffinity(0)))) as pool:
        plain = pool.submit(ask, "predict", "--oversubscribe", "0", *curve, *words)
        mapped = pool.submit(ask, "predict", "--maps", *limit, *words)
        others = [pool.submit(tune_within, share, incomplete + words) for share in SHARES if not large]
        try:
            fitting = plain.result()
            study.link_maps = {row["name"]: row for row in mapped.result()["maps"]}
            tunings = [study.tuning, *filter(None, (other.result() for other in others))]
        finally:
            pool.shutdown(cancel_futures=True)
    study.tune_words = [*incomplete, *limit, *options.model, *options.view]
    study.fitting_seconds = fitting["seconds"]
    baselines = (tuning["baseline"] for tuning in tunings)
    study.untuned = seconds_by_budget([*fitting.get("curve", [fitting]), *baselines])
    study.tuned = seconds_by_budget([tuning["best"] for tuning in tunings])


def gather(job: Job, options: Options) -> Study:
    paths = [f"./{path}" if path.startswith("-") else path for path in job.paths]
    study = Study(paths, answer("export", "--format", "timeline", *options.view, *paths))
    if study.probed and study.shown["launches"] and study.shown["peak_bytes"]:
        times = [f"--times={path}" for path in job.times]
        predict(study, replace(options, model=[*options.model, *times]))
    return study
