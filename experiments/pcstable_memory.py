"""PC-stable's levels 0 and 1 in managed memory against explicit blocks, by size and GPU count.

The study of the multi-GPU paper. The designs part where a set outgrows a card: the arrays take
about 12 bytes times the square of the variables.
"""

import os
import subprocess
import sys
from collections.abc import Iterator

from pcstable_runs import generated, search, table_study_parser
from workload_runs import Row, positive, publish

PAPER_SIZES = [5000, *range(10000, 80001, 10000)]
QUICK_SIZES = [2000, 6000]
HEADER = ["set", "GPUs", "memory (measured)", "level 0 s", "level 1 s", "all s", "x explicit"]


def counts(text: str) -> list[int]:
    return [positive(word) for word in text.split(",")]


def memory_kinds() -> list[str]:
    if os.environ.get("UMTUNE_NO_MANAGED", "0") in ("", "0"):
        return ["explicit", "managed"]
    print("managed is skipped, as UMTUNE_NO_MANAGED forbids it on this machine", file=sys.stderr)
    return ["explicit"]


def main() -> None:
    parser = table_study_parser(__doc__)
    parser.add_argument(
        "--sizes", type=counts, help="variables of the generated sets (5000,10000,...,80000)"
    )
    parser.add_argument("--observations", type=int, default=1000, help="of those sets (1000)")
    parser.add_argument("--gpus", action="append", help="cards, such as 0,1; repeatable (0)")
    parser.add_argument("--device-budget", help="for explicit (most that is free)")
    parser.add_argument("--timeout", type=float, default=1800, help="seconds for a run (1800)")
    args = parser.parse_args()
    sizes = args.sizes or (QUICK_SIZES if args.quick else PAPER_SIZES)
    sets = [(path.name, [str(path)]) for path in args.tables]
    sets = sets or [(str(size), generated(size, args.observations)) for size in sizes]
    kinds = memory_kinds()
    repeats = 1 if args.quick else args.repeats

    def compare(name: str, source: list[str], gpus: str) -> Iterator[Row]:
        explicit = None
        for memory in kinds:
            design = ["--max-level", "1", "--gpus", gpus, "--memory", memory]
            if memory == "explicit" and args.device_budget:
                design += ["--device-budget", args.device_budget]
            try:
                report = search(*source, *design, timeout=args.timeout, repeats=repeats)
            except subprocess.TimeoutExpired:
                yield [name, gpus, memory, "", "", f"> {args.timeout:g}", ""]
                continue
            if memory == "explicit":
                explicit = report
            if explicit and explicit["edges_by_level"] != report["edges_by_level"]:
                sys.exit(f"{name}: the two designs left different edges")
            levels = [*report["seconds_by_level"], 0.0][:2]
            ratio = sum(levels) / sum(explicit["seconds_by_level"]) if explicit else ""
            yield [name, gpus, memory, *levels, report["seconds"], ratio]

    cells = [(*each, gpus) for each in sets for gpus in args.gpus or ["0"]]
    publish(HEADER, (row for cell in cells for row in compare(*cell)), args.output)


if __name__ == "__main__":
    main()
