"""What the PC-stable studies and benchmark share."""

import argparse
import os
from pathlib import Path

from workload_runs import BIN, Report, median_report, study_parser


def generated(variables: int, observations: int) -> list[str]:
    return ["--generate", f"variables={variables},observations={observations}"]


def search(*arguments: object, repeats: int = 1, timeout: float | None = None) -> Report:
    """The median run, which brings separation sets and p-values to the host, as the papers' do.

    Kernels are loaded with the context, before the program's clock starts.
    """
    os.environ["CUDA_MODULE_LOADING"] = "EAGER"
    command = [BIN / "umtune-pcstable", "--json", "--keep-separations", *arguments]
    return median_report(repeats, *command, timeout=timeout)


def table_study_parser(description: str | None) -> argparse.ArgumentParser:
    parser = study_parser(description)
    parser.add_argument("tables", nargs="*", type=Path, help="data sets (default: generated ones)")
    return parser
