"""Times umtune-louvain: beside its peers, with its arcs in host memory, and reading files.

Every program's time runs from the graph in GPU memory to the communities there.
"""

import argparse
import os
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from workload_runs import BIN, Report, report_of

LOUVAIN = BIN / "umtune-louvain"

# By millions of arcs, roughly.
GRAPHS = {
    3: ["skewed:vertices=110k", "planted:vertices=100k", "mesh:vertices=500k"],
    30: ["skewed:vertices=1.1M", "planted:vertices=1M", "mesh:vertices=5.1M"],
    100: ["skewed:vertices=3.6M", "planted:vertices=3.2M", "mesh:vertices=17M"],
    300: ["skewed:vertices=10.6M", "planted:vertices=9.5M", "mesh:vertices=50M"],
}
PAST_2_TO_THE_31 = "mesh:vertices=360M"
SAVED_HEADER = struct.Struct("<8sIIIIQ")


class Outcome(NamedTuple):
    seconds: float
    modularity: float


def run_peer(program: Path, graph: Path, timeout: float) -> str:
    # Peers have no warm-up run, so their kernels are loaded before their clocks start.
    environment = {**os.environ, "CUDA_MODULE_LOADING": "EAGER"}
    return subprocess.check_output(
        [program, graph], cwd=program.parent, env=environment, timeout=timeout, text=True
    )


def louvain(*arguments: object) -> Report:
    return report_of(LOUVAIN, "--json", *arguments)


def convert_for_peers(saved: Path, converted: Path) -> None:
    """To the form of Blondel's original program: vertex count, ends of the rows, targets."""
    with saved.open("rb") as source, converted.open("wb") as target:
        vertices = SAVED_HEADER.unpack(source.read(SAVED_HEADER.size))[3]
        target.write(struct.pack("<I", vertices))
        source.seek(8, os.SEEK_CUR)
        while chunk := source.read(1 << 24):
            target.write(chunk)


def last_match(pattern: str, text: str) -> tuple[str, ...]:
    matches: list[tuple[str, ...]] = re.findall(pattern, text)
    if not matches:
        raise ValueError("it printed no result")
    return matches[-1]


def run_rundemanen(program: Path, graph: Path, timeout: float) -> Outcome:
    """It wants fewprimes.txt in its folder, and logs its wall time under Log/."""
    (program.parent / "Log").mkdir(exist_ok=True)
    run_peer(program, graph, timeout)
    log = program.parent / "Log" / "louvain_method_gpu_runtime_and_modularity.csv"
    milliseconds, modularity = last_match(r",([-\d.e+]+),([-\d.e+]+)\n", log.read_text())
    return Outcome(float(milliseconds) / 1e3, float(modularity))


def run_nu(program: Path, graph: Path, timeout: float) -> Outcome:
    """It reports the mean of five runs."""
    printed = run_peer(program, graph, timeout)
    pattern = r"-> \{([\d.]+)ms.* ([-\d.]+) modularity\} louvainStaticCuda"
    milliseconds, modularity = last_match(pattern, printed)
    return Outcome(float(milliseconds) / 1e3, float(modularity))


def compare(spec: str, options: argparse.Namespace, folder: Path) -> None:
    saved, binary, matrix = (folder / f"graph.{suffix}" for suffix in ("umg", "bin", "mtx"))
    save = ["--save", saved] if options.nu or options.rundemanen else []
    ours = louvain("--generate", spec, "--repeat", 3, *save)
    seconds, arcs = ours["cluster_seconds"], 2 * ours["edges"]
    print(f"{spec}: {arcs:,} arcs, {ours['device_peak_bytes'] / arcs:.1f} bytes an arc")
    print(f"  umtune-louvain {seconds * 1e3:9.1f} ms  modularity {ours['modularity']:.5f}")
    if save:
        convert_for_peers(saved, binary)
    if options.nu and options.nu_reads == "mtx":
        louvain(saved, "--save", matrix)
    for name, program, runner, graph in [
        ("nu-Louvain", options.nu, run_nu, matrix if options.nu_reads == "mtx" else binary),
        ("Rundemanen", options.rundemanen, run_rundemanen, binary),
    ]:
        if not program:
            continue
        try:
            peer = runner(program.resolve(), graph, options.timeout)
        except (subprocess.SubprocessError, ValueError) as error:
            print(f"  {name:14} failed: {error}")
            continue
        print(
            f"  {name:14} {peer.seconds * 1e3:9.1f} ms  modularity {peer.modularity:.5f}  "
            f"ours: {peer.seconds / seconds:.1f} times as fast, "
            f"{ours['modularity'] - peer.modularity:+.5f}"
        )


def stream(spec: str) -> None:
    """The rate of the first level's sweeps, each of which reads every target once."""
    command = [LOUVAIN, "--json", "--generate", spec]
    result = report_of(BIN / "umtune", "run", "--policy=targets=host", "--", *command)
    level = result["levels"][0]
    rate = 4 * level["arcs"] * level["sweeps"] / level["sweep_seconds"]
    print(f"{spec}: sweeps read arcs from host memory at {rate / 1e9:.1f} GB/s")


def read(spec: str, folder: Path) -> None:
    for path in (folder / "graph.mtx", folder / "graph.umg"):
        louvain("--generate", spec, "--save", path)
        result, size = louvain(path), path.stat().st_size
        seconds = result["read_seconds"]
        print(
            f"{spec}: {size / 1e6:.0f} MB of {path.suffix} read in {seconds:.2f} s, "
            f"{result['edges'] / seconds / 1e6:.0f} million edges a second"
        )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["speed", "stream", "read", "huge"]
    parser.add_argument(
        "--parts", nargs="+", choices=parts, default=parts[:3], help="huge needs 64 GB on the GPU"
    )
    parser.add_argument("--sizes", nargs="+", type=int, choices=GRAPHS, default=[30, 100, 300])
    parser.add_argument("--kind", choices=["skewed", "planted", "mesh"], default="")
    parser.add_argument("--quick", action="store_true", help="small graphs only")
    parser.add_argument("--rundemanen", type=Path, metavar="PROGRAM")
    parser.add_argument("--nu", type=Path, metavar="PROGRAM", help="nu-Louvain")
    parser.add_argument(
        "--nu-reads",
        choices=["mtx", "bin"],
        default="mtx",
        help="bin: it was built to read Rundemanen's files, which load much faster",
    )
    parser.add_argument("--timeout", type=float, default=1800, help="seconds for a peer's run")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    sizes = [3] if options.quick else options.sizes
    specs = [spec for size in sizes for spec in GRAPHS[size] if spec.startswith(options.kind)]
    with tempfile.TemporaryDirectory() as name:
        for spec in specs if "speed" in options.parts else []:
            compare(spec, options, Path(name))
        for spec in specs if "stream" in options.parts else []:
            stream(spec)
        if "read" in options.parts:
            read(specs[0], Path(name))
    if "huge" in options.parts:
        result = louvain("--generate", PAST_2_TO_THE_31)
        print(
            f"{PAST_2_TO_THE_31}: {2 * result['edges']:,} arcs in "
            f"{result['cluster_seconds']:.2f} s, modularity {result['modularity']:.5f}"
        )


if __name__ == "__main__":
    main()
