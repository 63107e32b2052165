"""Records umtune-multihit before and after each memory optimisation, and ranks its objects.

The last case is the default search, which prunes. The counts are sampled, by `umtune record`.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from multihit_study import MEMORY_CASES, QUICK_GENES, Case, add_cohort_options, cohort
from workload_runs import BIN, Row, publish, report_of

HITS = 3
GENES = 1000
COUNTS = ["bytes", "accesses", "read_bytes", "written_bytes"]


def rows(options: argparse.Namespace, recording: Path) -> Iterator[Row]:
    source = cohort(options, HITS, QUICK_GENES if options.quick else GENES)
    for case in [*MEMORY_CASES, Case("pruned", "")]:
        program = [BIN / "umtune-multihit", "--json", *source, "--hits", HITS]
        report_of(BIN / "umtune", "record", "-o", recording, "--", *program, *case.options.split())
        objects = report_of(BIN / "umtune", "show", "--json", recording)["objects"]
        for found in sorted(objects, key=lambda found: -found["accesses"]):
            yield case.name, found["name"], *(found[count] for count in COUNTS), "measured"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_cohort_options(parser)
    parser.add_argument("--quick", action="store_true", help="a small generated cohort")
    parser.add_argument("-o", "--output", type=Path, help="write the table as CSV too")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table = rows(options, Path(folder) / "case.umt")
        publish(["case", "object", *COUNTS, "source"], table, options.output)


if __name__ == "__main__":
    main()
