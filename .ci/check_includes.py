"""Checks the includes of a tree against the table of folders in its docs/architecture.md, and
refuses circles of files. A header and the source of its name count as one file."""

import graphlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Graph = dict[str, set[str]]

SUFFIXES = {".c", ".h", ".cu", ".cuh"}
ROW = re.compile(r"^\| `(\w+)/` \|.*\|([^|]*)\|$", re.MULTILINE)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.MULTILINE)


def listed_uses(root: Path) -> Graph:
    rows = ROW.findall((root / "docs/architecture.md").read_text())
    return {folder: set(re.findall(r"\w+", uses)) for folder, uses in rows}


def reachable(graph: Graph, start: str) -> set[str]:
    found, waiting = {start}, [start]
    while waiting:
        fresh = graph.get(waiting.pop(), set()) - found
        found |= fresh
        waiting += fresh
    return found


def includes_of(root: Path, source: Path) -> Iterator[Path]:
    """Those that lie in the tree, as paths from its root."""
    for name in INCLUDE.findall((root / source).read_text(errors="replace")):
        for folder in (source.parent, Path(), Path("include")):
            if (root / folder / name).is_file():
                yield Path(os.path.normpath(folder / name))
                break


def circles(graph: Graph) -> Iterator[list[str]]:
    graph = {node: others - {node} for node, others in graph.items()}
    while True:
        try:
            graphlib.TopologicalSorter({n: sorted(graph[n]) for n in sorted(graph)}).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            graph[circle[0]].discard(circle[1])
            yield circle


def faults(root: Path) -> Iterator[str]:
    uses, files = listed_uses(root), Graph()
    if not uses:
        yield "docs/architecture.md has no table of folders"
    for circle in circles(uses):
        yield f"docs/architecture.md has a circle of folders: {' > '.join(circle)}"
    for folder in uses:
        for unknown in sorted(uses[folder] - uses.keys()):
            yield f"docs/architecture.md: {folder}/ uses '{unknown}', which has no row"
        allowed = reachable(uses, folder)
        for path in sorted((root / folder).rglob("*")):
            source = path.relative_to(root)
            for header in includes_of(root, source) if path.suffix in SUFFIXES else ():
                files.setdefault(str(source.with_suffix("")), set()).add(
                    str(header.with_suffix(""))
                )
                if header.parts[0] not in allowed:
                    yield f"{source} includes {header}, which {folder}/ may not use"
    for circle in circles(files):
        yield f"a circle of files: {' > '.join(circle)}"


if __name__ == "__main__":
    tree = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parent.parent
    sys.exit("\n".join(faults(tree)) or None)
