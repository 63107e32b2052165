"""Times umtune-multihit on the ACC data: the default search beside the 3x1 scheme, and 4 hits."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from workload_runs import BIN, DATA, Report, Row, publish, report_of

TUMORS = DATA / "mutations" / "ACC-mc3-tumor.geneSampleList.gz"
NORMALS = DATA / "mutations" / "normal-training.geneSampleList.gz"
QUICK_STEPS = 8


def rows(options: argparse.Namespace) -> Iterator[Row]:
    def cover(*arguments: object) -> Report:
        files = ["--tumor", options.tumor, "--normal", options.normal]
        limit = ["--max-steps", QUICK_STEPS] if options.quick else []
        return report_of(BIN / "umtune-multihit", "--json", *files, *limit, *arguments)

    pruned, plain = cover("--hits", 3), cover("--hits", 3, "--scheme", "3x1")
    if pruned["combinations"] != plain["combinations"]:
        sys.exit("the two schemes gave different answers")
    yield "3 hits, 3x1", len(plain["combinations"]), plain["seconds"], 1.0
    speed_up = plain["seconds"] / pruned["seconds"]
    yield "3 hits, default", len(pruned["combinations"]), pruned["seconds"], speed_up
    for hits in (4, 5):
        report = cover("--hits", hits)
        yield f"{hits} hits, default", len(report["combinations"]), report["seconds"], ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help=f"the first {QUICK_STEPS} steps alone")
    parser.add_argument("--tumor", type=Path, default=TUMORS, help="default: under $UMTUNE_DATA")
    parser.add_argument("--normal", type=Path, default=NORMALS)
    options = parser.parse_args()
    if options.tumor == TUMORS and not TUMORS.exists():
        print(f"multihit is skipped: there is no {TUMORS}; set UMTUNE_DATA", file=sys.stderr)
        return
    publish(["measured", "steps", "seconds", "speed_up"], rows(options))


if __name__ == "__main__":
    main()
