"""What the PC-stable studies and benchmark share."""

import argparse
import os
from pathlib import Path

from workload_runs import BIN, Report, median_report, study_parser


def generated(variables: int, observations: int) -> list[str]:
    return ["--generate", f"variables={variables},observations={observations}"]


def search(*arguments: object, repeats: int = 1, timeout: float | None = None) -> Report:
    """The median run. Kernels are loaded with the context, before the program's clock starts."""
    os.environ["CUDA_MODULE_LOADING"] = "EAGER"
    return median_report(repeats, BIN / "umtune-pcstable", "--json", *arguments, timeout=timeout)


def table_study_parser(description: str | None) -> argparse.ArgumentParser:
    parser = study_parser(description)
    parser.add_argument("tables", nargs="*", type=Path, help="data sets (default: generated ones)")
    return parser
