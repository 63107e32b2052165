"""Writes a graph of `umtune-louvain --generate` in the binary format of ECL-CC or Rundemanen."""

import argparse
import shutil
import struct
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from workload_runs import BIN, report_of

HEADER = struct.Struct("<16xI4xQ")  # vertices and arcs; see docs/louvain.md


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format", choices=("ecl", "rundemanen"))
    parser.add_argument("spec", help="such as skewed:vertices=1M")
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch) / "graph.umg"
        how = ["--generate", options.spec, "--no-clustering", "--save", saved, "--json"]
        report_of(BIN / "umtune-louvain", *how)
        with saved.open("rb") as graph, options.output.open("wb") as output:
            vertices, arcs = HEADER.unpack(graph.read(HEADER.size))
            starts = memoryview(graph.read(8 * (vertices + 1)))
            if options.format == "ecl":  # the rows' starts have 32 bits
                output.write(struct.pack("<ii", vertices, arcs) + starts.cast("I")[::2].tobytes())
            else:  # the rows' ends have 64
                output.write(struct.pack("<I", vertices) + starts[8:])
            shutil.copyfileobj(graph, output)


if __name__ == "__main__":
    main()
