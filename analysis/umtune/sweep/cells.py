"""A sweep's cells, and what is known of each."""

import statistics
from dataclasses import dataclass, field
from typing import Literal

from umtune import units

Status = Literal["ok", "timeout", "empty", "failed"]
TRAFFIC = ("faults", "h2d_bytes", "d2h_bytes", "remote_bytes")


@dataclass(frozen=True)
class Config:
    name: str
    options: tuple[str, ...] = ()  # of `run` and `predict`
    groups: tuple[str, ...] = ()  # that one of the paper's names
    digest: str = ""  # of a plan file, so that an edited plan is a new cell


@dataclass(frozen=True)
class Level:
    """A budget: a share of each input's own peak, or else a size."""

    percent: float | None = None
    budget_bytes: int | None = None

    def __str__(self) -> str:
        return units.exact_size(self.budget_bytes) if self.budget_bytes else f"{self.percent:g}%"

    @property
    def kind(self) -> str:
        return "budget" if self.budget_bytes else "oversubscription"

    def bytes_for(self, peak_bytes: int) -> int:
        return self.budget_bytes or max(int(peak_bytes * (100 - (self.percent or 0)) / 100), 1)


@dataclass(frozen=True)
class Cell:
    input: str  # "" without --input
    config: Config
    level: Level

    def __str__(self) -> str:
        return f"{self.config.name} at {self.level}" + (self.input and f" on {self.input}")


@dataclass(frozen=True)
class Run:
    status: Status
    budget_bytes: int
    seconds: float | None = None  # after a timeout, the GPU work that had ended: a lower bound
    wall_seconds: float | None = None
    timeout_seconds: float = 0
    note: str = ""
    faults: int | None = None  # these four are None where they are not known
    h2d_bytes: int | None = None
    d2h_bytes: int | None = None
    remote_bytes: int | None = None


@dataclass
class Result:
    cell: Cell
    runs: list[Run] = field(default_factory=list)

    @property
    def status(self) -> Status:
        return self.runs[-1].status if self.runs else "ok"

    @property
    def times(self) -> list[float]:
        """Empty if the cell has no figure."""
        known = [run.seconds for run in self.runs if run.seconds]
        return known if self.status in ("ok", "timeout") else []

    @property
    def seconds(self) -> float | None:
        return statistics.median(self.times) if self.times else None

    @property
    def wall_seconds(self) -> float | None:
        known = [run.wall_seconds for run in self.runs if run.wall_seconds]
        return statistics.median(known) if known else None

    def traffic(self, key: str) -> int | None:
        known = [count for run in self.runs if (count := getattr(run, key)) is not None]
        return statistics.median_low(known) if known and self.status == "ok" else None

    def is_settled(self, repeats: int, timeout: float) -> bool:
        """A run that timed out is not repeated, unless it would now have more time."""
        if self.status == "timeout":
            return 0 < timeout <= self.runs[-1].timeout_seconds
        return self.status == "empty" or (self.status == "ok" and len(self.runs) >= repeats)
