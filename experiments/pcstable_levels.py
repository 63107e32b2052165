"""PC-stable by level, CPU against GPU: the study of Schmidt, Huegle and Uflacker.

Give that paper's gene expression sets by path, or generated sets of their shapes are used.
"""

import sys
from collections.abc import Iterator

from pcstable_runs import generated, search, table_study_parser
from workload_runs import Report, Row, publish

# NCI-60, MCC, BR51, S. aureus and S. cerevisiae.
PAPER_SHAPES = [(1190, 47), (1380, 88), (1592, 50), (2810, 160), (5361, 63)]
QUICK_SHAPES = [(400, 47), (800, 88)]
HEADER = ["set", "step (measured)", "edges left", "CPU s", "GPU s", "speed-up"]


def compare(name: str, cpu: Report, gpu: Report) -> Iterator[Row]:
    if cpu["edges_by_level"] != gpu["edges_by_level"]:
        sys.exit(f"{name}: the CPU left {cpu['edges_by_level']}, the GPU {gpu['edges_by_level']}")

    def row(step: str, edges: object, cpu_seconds: float, gpu_seconds: float) -> Row:
        return [name, step, edges, cpu_seconds, gpu_seconds, cpu_seconds / gpu_seconds]

    yield row("correlations", "", cpu["correlation_seconds"], gpu["correlation_seconds"])
    for level, edges in enumerate(cpu["edges_by_level"]):
        yield row(f"level {level}", edges, *(run["seconds_by_level"][level] for run in (cpu, gpu)))
    yield row("all", cpu["edges"], cpu["seconds"], gpu["seconds"])


def main() -> None:
    parser = table_study_parser(__doc__)
    parser.add_argument("--max-level", help="stop after this level (no limit)")
    args = parser.parse_args()
    shapes = QUICK_SHAPES if args.quick else PAPER_SHAPES
    sets = [(path.name, [str(path)]) for path in args.tables]
    sets = sets or [(f"{shape[0]} x {shape[1]}", generated(*shape)) for shape in shapes]
    limit = ["--max-level", args.max_level] if args.max_level else []
    repeats = 1 if args.quick else args.repeats

    def rows() -> Iterator[Row]:
        for name, source in sets:
            gpu = search(*source, *limit, "--device", "gpu", repeats=repeats)
            yield from compare(
                name, search(*source, *limit, "--device", "cpu", repeats=repeats), gpu
            )

    publish(HEADER, rows(), args.output)


if __name__ == "__main__":
    main()
