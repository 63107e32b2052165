"""The multi-hit paper's study: its schemes, schedulers, memory optimisations and scaling.

Each row's speed-up is over the first row of its study. A predicted row runs every part in turn on
one device, and takes the slowest part's time as that of a device for each part. In weak scaling
the cohort grows with the parts, so it runs on generated cohorts alone, and 1 is the ideal speed-up.
"""

import argparse
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from workload_runs import BIN, Report, Row, median_report, positive, publish, study_parser

QUICK_GENES = 60


class Case(NamedTuple):
    name: str
    options: str
    parts: int = 1
    ranks: int = 1
    growth: int = 1  # of the number of combinations


class Study(NamedTuple):
    hits: int
    steps: int | None  # None: the whole cover
    cases: list[Case]
    genes: int = 1000  # of a generated cohort


MEMORY_CASES = [
    Case("none", "--scheme 3x1 --reduction thread --no-splice --prefetch-rows 0"),
    Case("+ block reduction", "--scheme 3x1 --no-splice --prefetch-rows 0"),
    Case("+ prefetch row i", "--scheme 3x1 --no-splice --prefetch-rows 1"),
    Case("+ prefetch row j", "--scheme 3x1 --no-splice --prefetch-rows 2"),
    Case("+ BitSplicing", "--scheme 3x1 --prefetch-rows 2"),
]


def studies(ranks: list[int]) -> dict[str, Study]:
    def scheduled(scheme: str, schedule: str) -> Case:
        return Case(f"{scheme} {schedule}", f"--scheme {scheme} --schedule {schedule}", parts=6)

    schemes = [Case(scheme, f"--scheme {scheme}") for scheme in ("2x2", "3x1", "pruned")]
    schedules = ("equi-distance", "equi-area")
    scaling = [Case(f"{parts} parts", "--scheme 3x1", parts=parts) for parts in (1, 6, 60, 600)]
    scaling += [Case(f"{count} ranks", "--scheme 3x1", ranks=count) for count in ranks]
    weak = [Case(f"{n} parts, grown", "--scheme 3x1", parts=n, growth=n) for n in (1, 6, 24)]
    return {
        "schemes": Study(4, 1, schemes),
        "schedules": Study(4, 1, [scheduled(s, how) for s in ("2x2", "3x1") for how in schedules]),
        "memory": Study(3, None, MEMORY_CASES, genes=2500),
        "scaling": Study(4, 1, scaling),
        "weak": Study(4, 1, weak, genes=700),
    }


def add_cohort_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tumor", type=Path, help="a real data set (default: a generated one)")
    parser.add_argument("--normal", type=Path, help="its normal samples")


def cohort(options: argparse.Namespace, hits: int, genes: int) -> list[object]:
    if options.tumor:
        return ["--tumor", options.tumor, *(["--normal", options.normal] if options.normal else [])]
    if options.normal:
        sys.exit("--normal needs --tumor")
    # As many tumours as the paper's largest set has.
    return ["--generate", f"genes={genes},tumors=911,normals=254,planted=10,hits={hits}"]


def measure(options: argparse.Namespace, study: Study, case: Case) -> Report:
    hits = options.hits or study.hits
    launcher = [*shlex.split(options.mpirun), "-n", case.ranks] if case.ranks > 1 else []
    command = [*launcher, BIN / "umtune-multihit", "--json", "--device", options.device]
    genes = round((QUICK_GENES if options.quick else study.genes) * case.growth ** (1 / hits))
    command += [*cohort(options, hits, genes), "--hits", hits]
    command += ["--parts", case.parts, *case.options.split()]
    if study.steps:
        command += ["--max-steps", study.steps]
    return median_report(1 if options.quick else options.repeats, *command)


def study_rows(options: argparse.Namespace, name: str, study: Study) -> Iterator[Row]:
    first: Report = {}
    for case in study.cases:
        report = measure(options, study, case)
        if case.parts > 1:
            report["seconds"] = max(report["seconds_by_part"])
        first = first or report
        if case.growth == 1 and report["combinations"] != first["combinations"]:
            sys.exit(f"{name}: '{case.name}' gave another answer than '{study.cases[0].name}'")
        seconds, source = report["seconds"], "predicted" if case.parts > 1 else "measured"
        imbalance = report.get("work_imbalance", "")
        yield case.name, name, seconds, first["seconds"] / seconds, imbalance, source


def main() -> None:
    parser = study_parser(__doc__)
    add_cohort_options(parser)
    parser.add_argument("--hits", type=int, help="in every study (4, and 3 for memory)")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--only", choices=list(studies([])), action="append", help="repeatable")
    parser.add_argument("--ranks", type=positive, nargs="+", default=[], help="scale with MPI too")
    parser.add_argument("--mpirun", default="mpirun", help="the launcher, with its options")
    options = parser.parse_args()
    if options.tumor and "weak" in (options.only or []):
        parser.error("weak scaling grows its cohort, so it takes no --tumor")
    rows = (
        row
        for name, study in studies(options.ranks).items()
        if (not options.only or name in options.only) and not (name == "weak" and options.tumor)
        for row in study_rows(options, name, study)
    )
    publish(["case", "study", "seconds", "speed_up", "imbalance", "source"], rows, options.output)


if __name__ == "__main__":
    main()
