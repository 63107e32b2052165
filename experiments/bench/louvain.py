"""Times umtune-louvain: beside its peers, with its arcs in host memory, and reading files.

Every program's time runs from the graph in GPU memory to the communities there.
"""

import argparse
import os
import re
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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
PAST_2_TO_THE_31 = "mesh:vertices=400M"
REPEATS = 3
SAVED_HEADER = struct.Struct("<8sIIIIQ")


class Outcome(NamedTuple):
    seconds: float
    modularity: float


class Peer(NamedTuple):
    name: str
    program: Path
    run: Callable[[Path, Path, float], Outcome]
    suffix: str  # of the files that it reads


def run_peer(program: Path, timeout: float, *arguments: str | Path) -> str:
    # Peers have no warm-up run, so their kernels are loaded before their clocks start.
    environment = {**os.environ, "CUDA_MODULE_LOADING": "EAGER"}
    return subprocess.check_output(
        [program, *arguments], cwd=program.parent, env=environment, timeout=timeout, text=True
    )


def louvain(*arguments: object) -> Report:
    return report_of(LOUVAIN, "--json", *arguments)


def convert_for_peers(saved: Path, converted: Path) -> None:
    """To the form of Blondel's original program: vertex count, ends of the rows, targets."""
    partial = converted.with_suffix(".part")
    with saved.open("rb") as source, partial.open("wb") as target:
        vertices = SAVED_HEADER.unpack(source.read(SAVED_HEADER.size))[3]
        target.write(struct.pack("<I", vertices))
        source.seek(8, os.SEEK_CUR)
        shutil.copyfileobj(source, target, 1 << 24)
    partial.rename(converted)


def last_match(pattern: str, text: str) -> tuple[str, ...]:
    matches: list[tuple[str, ...]] = re.findall(pattern, text)
    if not matches:
        raise ValueError("it printed no result")
    return matches[-1]


def run_rundemanen(program: Path, graph: Path, timeout: float) -> Outcome:
    """It wants fewprimes.txt in its folder, and logs its wall time under Log/."""
    (program.parent / "Log").mkdir(exist_ok=True)
    run_peer(program, timeout, graph)
    log = program.parent / "Log" / "louvain_method_gpu_runtime_and_modularity.csv"
    milliseconds, modularity = last_match(r",([-\d.e+]+),([-\d.e+]+)\n", log.read_text())
    return Outcome(float(milliseconds) / 1e3, float(modularity))


def run_nu(program: Path, graph: Path, timeout: float) -> Outcome:
    """It reports the mean of its runs."""
    printed = run_peer(program, timeout, graph)
    pattern = r"-> \{([\d.]+)ms.* ([-\d.]+) modularity\} louvainStaticCuda"
    milliseconds, modularity = last_match(pattern, printed)
    return Outcome(float(milliseconds) / 1e3, float(modularity))


def run_gala(program: Path, graph: Path, timeout: float) -> Outcome:
    """It wants its file `primes` in its folder."""
    printed = run_peer(program, timeout, "-f", graph)
    pattern = r"final modularity:([-\d.]+)\s+execution time without data transfer = ([\d.]+)ms"
    modularity, milliseconds = last_match(pattern, printed)
    return Outcome(float(milliseconds) / 1e3, float(modularity))


def run_plouvain(program: Path, graph: Path, timeout: float) -> Outcome:
    """Its median trial. It must be built to read Rundemanen's files."""
    printed = run_peer(program, timeout, "-i", graph, "-trials", str(REPEATS))
    found = re.findall(r"Cluster time: ([\d.e-]+);.* Modularity: ([\d.e-]+);", printed)
    if len(found) != REPEATS:
        raise ValueError(f"it printed {len(found)} results of {REPEATS}")
    return sorted(Outcome(*map(float, trial)) for trial in found)[REPEATS // 2]


def graph_file(spec: str, suffix: str, folder: Path) -> Path:
    """Makes the file, unless an earlier run left it in the folder."""
    path = folder / (re.sub(r"\W", "-", spec) + suffix)
    if path.exists():
        return path
    if suffix == ".bin":
        convert_for_peers(graph_file(spec, ".umg", folder), path)
    else:
        louvain("--generate", spec, "--save", path, "--no-clustering")
    return path


def peers_of(options: argparse.Namespace) -> list[Peer]:
    peers = [
        Peer("nu-Louvain", options.nu, run_nu, "." + options.nu_reads),
        Peer("GALA", options.gala, run_gala, ".bin"),
        Peer("pLouvain", options.plouvain, run_plouvain, ".bin"),
        Peer("Rundemanen", options.rundemanen, run_rundemanen, ".bin"),
    ]
    return [peer for peer in peers if peer.program]


def prepare(specs: list[str], options: argparse.Namespace) -> None:
    """All graphs at once, since writing a file and parts of generating it use one core."""

    def write(spec: str) -> None:
        for suffix in [".umg", *(peer.suffix for peer in peers_of(options))]:
            graph_file(spec, suffix, options.graphs)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write, specs))


def speed(specs: list[str], options: argparse.Namespace) -> None:
    speed_ups = defaultdict(list)
    for spec in specs:
        for name, speed_up in compare(spec, options).items():
            speed_ups[name].append(speed_up)
    for name, ratios in speed_ups.items():
        print(
            f"beside {name}, on {len(ratios)} of {len(specs)} graphs: "
            f"{statistics.geometric_mean(ratios):.2f} times as fast as a geometric mean, "
            f"from {min(ratios):.2f} to {max(ratios):.2f}"
        )


def compare(spec: str, options: argparse.Namespace) -> dict[str, float]:
    """Returns the time of each peer that finished, as a multiple of ours."""
    ours = louvain(graph_file(spec, ".umg", options.graphs), "--repeat", REPEATS)
    seconds, arcs = ours["cluster_seconds"], 2 * ours["edges"]
    print(f"{spec}: {arcs:,} arcs, {ours['device_peak_bytes'] / arcs:.1f} bytes an arc")
    print(
        f"  umtune-louvain {seconds * 1e3:9.1f} ms  modularity {ours['modularity']:.5f}  "
        f"{ours['seconds'] * 1e3:.0f} ms from host to host"
    )
    if options.levels:
        print_levels(ours)
    speed_ups = {}
    for peer in peers_of(options):
        graph = graph_file(spec, peer.suffix, options.graphs)
        try:
            theirs = peer.run(peer.program.resolve(), graph, options.timeout)
        except (subprocess.SubprocessError, ValueError) as error:
            print(f"  {peer.name:14} failed: {error}")
            continue
        speed_ups[peer.name] = theirs.seconds / seconds
        print(
            f"  {peer.name:14} {theirs.seconds * 1e3:9.1f} ms  modularity {theirs.modularity:.5f}  "
            f"ours: {speed_ups[peer.name]:.1f} times as fast, "
            f"{ours['modularity'] - theirs.modularity:+.5f}"
        )
    sys.stdout.flush()
    return speed_ups


def print_levels(result: Report) -> None:
    for level in result["levels"]:
        print(
            f"    {level['vertices']:13,} vertices {level['arcs']:13,} arcs: built in "
            f"{level['build_seconds'] * 1e3:6.2f} ms, {level['sweeps']:2} sweeps in "
            f"{level['sweep_seconds'] * 1e3:6.2f} ms"
        )


def stream(spec: str, options: argparse.Namespace) -> None:
    """The rate of the first level's sweeps, each of which reads every target once."""
    command = [LOUVAIN, "--json", graph_file(spec, ".umg", options.graphs)]
    result = report_of(
        BIN / "umtune", "run", "--backend=pinned", "--policy=targets=host", "--", *command
    )
    level = result["levels"][0]
    rate = 4 * level["arcs"] * level["sweeps"] / level["sweep_seconds"]
    print(f"{spec}: sweeps read arcs from host memory at {rate / 1e9:.1f} GB/s")


def read(spec: str, options: argparse.Namespace) -> None:
    for suffix in (".mtx", ".umg"):
        path = graph_file(spec, suffix, options.graphs)
        result = louvain(path, "--no-clustering")
        seconds = result["read_seconds"]
        print(
            f"{spec}: {path.stat().st_size / 1e6:.0f} MB of {suffix} read in {seconds:.2f} s, "
            f"{result['edges'] / seconds / 1e6:.0f} million edges a second"
        )


def huge() -> None:
    result = louvain("--generate", PAST_2_TO_THE_31)
    arcs = 2 * result["edges"]
    print(
        f"{PAST_2_TO_THE_31}: {arcs:,} arcs in {result['cluster_seconds']:.2f} s, "
        f"modularity {result['modularity']:.5f}, "
        f"{result['device_peak_bytes'] / arcs:.1f} bytes an arc"
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=["prepare", "speed", "stream", "read", "huge"],
        default=["speed", "stream", "read"],
        help="prepare only writes the graphs, and needs no GPU; huge needs 64 GB on the GPU",
    )
    parser.add_argument("--graphs", type=Path, metavar="FOLDER", help="keep the graphs' files here")
    parser.add_argument("--levels", action="store_true", help="show where our time goes")
    parser.add_argument("--sizes", nargs="+", type=int, choices=GRAPHS, default=[30, 100, 300])
    parser.add_argument("--kind", choices=["skewed", "planted", "mesh"], default="")
    parser.add_argument("--quick", action="store_true", help="small graphs only")
    parser.add_argument("--rundemanen", type=Path, metavar="PROGRAM")
    parser.add_argument("--gala", type=Path, metavar="PROGRAM")
    parser.add_argument("--plouvain", type=Path, metavar="PROGRAM")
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
    with tempfile.TemporaryDirectory() as scratch:
        options.graphs = (options.graphs or Path(scratch)).resolve()
        options.graphs.mkdir(parents=True, exist_ok=True)
        if {"prepare", "speed"} & set(options.parts):
            prepare(specs, options)
        if "speed" in options.parts:
            speed(specs, options)
        for part, graphs in [(stream, specs), (read, specs[:1])]:
            for spec in graphs if part.__name__ in options.parts else []:
                part(spec, options)
                sys.stdout.flush()
    if "huge" in options.parts:
        huge()


if __name__ == "__main__":
    main()
