"""What a sweep was asked to do, from the call that cli/commands/sweep.c describes."""

import glob
import hashlib
import itertools
import math
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from umtune.command import Failure, Json
from umtune.sweep.cells import Cell, Config, Level

WRONG_CALL = 2
MOST_GROUPS_FOR_ALL = 8


@dataclass(frozen=True)
class Shard:
    index: int
    count: int


@dataclass(frozen=True)
class Spec:
    operands: list[str]  # the program and its arguments, or the recordings
    live: bool
    backend: str
    has_hard_budget: bool  # so umtune itself knows what moved, and nothing faults
    time_key: str  # of the figures of `run` and `predict`
    inputs: list[str]  # [""] without --input
    configs: list[Config]  # `all` stands unexpanded
    configs_were_named: bool
    levels: list[Level]  # each kind from the roomiest
    repeats: int
    confirm: int
    shard: Shard
    output: Path
    json: bool
    options: Json  # the shared options that were given, by name

    @property
    def source(self) -> str:
        return "measured" if self.live else "predicted"

    @property
    def timeout(self) -> float:
        return float(self.options.get("timeout", 0))

    def operands_for(self, name: str) -> list[str]:
        return [word.replace("{}", name) if name else word for word in self.operands]

    def words(self, *names: str) -> list[str]:
        """Those of these options that were given, as a command line has them."""
        words = []
        for name in filter(self.options.__contains__, names):
            value = self.options[name]
            for one in value if isinstance(value, list) else [value]:
                text = f"{one:.9f}" if isinstance(one, float) else one
                words.append(f"--{name}" if one is True else f"--{name}={text}")
        return words

    def suited_to(self, groups: list[str]) -> "Spec":
        """For a program without the paper's groups, the default is what needs none, and `tuned`."""
        named = {*groups} - {"other"}
        if self.configs_were_named or any(named & {*one.groups} for one in self.configs):
            return self
        general = [one for one in self.configs if not one.groups or "*" in one.groups]
        return replace(self, configs=[*general, Config("tuned")])

    def cells(self, groups: list[str]) -> list[Cell]:
        expanded = (subsets(groups) if one.name == "all" else [one] for one in self.configs)
        configs = dict.fromkeys(itertools.chain.from_iterable(expanded))
        return [Cell(*parts) for parts in itertools.product(self.inputs, configs, self.levels)]


def subsets(groups: list[str]) -> list[Config]:
    if len(groups) > MOST_GROUPS_FOR_ALL:
        raise Failure(
            f"{len(groups)} groups make {2 ** len(groups)} subsets; merge them into at most "
            f"{MOST_GROUPS_FOR_ALL} with --groups, or use `tuned`"
        )
    configs = [Config("base", ("--config=base",))]
    for size in range(1, len(groups) + 1):
        for chosen in itertools.combinations(groups, size):
            patterns = (glob.escape(group).replace("\\", "\\\\") for group in chosen)
            options = tuple(f"--policy=group:{pattern}=host" for pattern in patterns)
            configs.append(Config("host:" + "+".join(chosen), options))
    return configs


def digest(path: str) -> str:
    summed = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            while chunk := file.read(1 << 20):
                summed.update(chunk)
    except OSError as error:
        raise Failure(f"cannot read {path}: {error.strerror}; check the path") from error
    return summed.hexdigest()


def items_of(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def read_config(name: str, paper_configs: dict[str, list[str]]) -> Config:
    if name in paper_configs:
        return Config(name, (f"--config={name}",), tuple(paper_configs[name]))
    if name in ("all", "tuned"):
        return Config(name)
    if not os.path.isfile(name):
        raise Failure(
            f'--configs: "{name}" is neither a plan file nor base, adv1 to adv10, tuned or all',
            WRONG_CALL,
        )
    return Config(name, (f"--plan={name}",), digest=digest(name))


def read_percent(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < 100:
        raise Failure(f'--oversubscribe: "{text}" is no percentage below 100', WRONG_CALL)
    return percent


def read_shard(call: Json) -> Shard:
    text = call["shard"]
    if text == "auto" and "SLURM_ARRAY_TASK_ID" in os.environ:
        task, first, step, count = (
            int(os.environ.get(f"SLURM_ARRAY_TASK_{name}", default))
            for name, default in [("ID", 0), ("MIN", 0), ("STEP", 1), ("COUNT", 1)]
        )
        text = f"{(task - first) // step}/{count}"
    elif text in (None, "auto"):
        return Shard(call["rank"] if call["ranks"] > 1 else 0, call["ranks"])
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or int(match[1]) >= int(match[2]):
        raise Failure(f'--shard: "{text}" is not I/N, with I from 0 to N-1', WRONG_CALL)
    return Shard(int(match[1]), int(match[2]))


def read_spec(call: Json, operands: list[str]) -> Spec:
    if call["inputs"] and not any("{}" in word for word in operands):
        raise Failure("--input replaces {}, but the command has none", WRONG_CALL)
    names = items_of(call["configs"]) if call["configs"] else call["paper_configs"]
    percents = sorted(set(map(read_percent, items_of(call["oversubscribe"]))))
    levels = [Level(percent=percent) for percent in percents]
    levels += [Level(budget_bytes=size) for size in sorted(set(call["budgets"]), reverse=True)]
    if not names or not levels:
        raise Failure("--configs and --oversubscribe each need at least one item", WRONG_CALL)
    return Spec(
        operands=operands,
        live=call["live"],
        backend=call["backend"],
        has_hard_budget=call["has_hard_budget"],
        time_key=call["time_key"],
        inputs=list(dict.fromkeys(call["inputs"])) or [""],
        configs=[read_config(name, call["paper_configs"]) for name in names],
        configs_were_named=bool(call["configs"]),
        levels=levels,
        repeats=call["repeats"] if call["live"] else 1,
        confirm=call["confirm"],
        shard=read_shard(call),
        output=Path(call["output"]),
        json=call["json"],
        options={name: value for name, value in call["options"].items() if value},
    )
