"""Scores the three rules of orientation on generated data whose graph is known.

The distance counts the pairs of variables on which the result differs from the true CPDAG: a
missing or extra edge, or another mark. --pcalg compares with the results of pcalg instead.
"""

import argparse
import itertools
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from workload_runs import BIN, Row, positive, publish, report_of

RULES = ["standard", "majority", "conservative"]
# Variables, neighbours of each on average, and observations.
SHAPES = list(itertools.product([20, 100], [2, 4], [100, 1000, 5000]))
COMPARED_SHAPES = [(20, 2, 500), (20, 4, 5000), (50, 3, 1000), (100, 2, 100), (100, 4, 2000)]

# By pair i < j: ">" and "<" point to j and to i, "-" is undirected, and "x" a conflict.
Marks = dict[tuple[int, int], str]

# Writes pc's adjacency matrix for each rule, and the standard rule's from our separating sets.
PCALG = """
library(pcalg)
a <- commandArgs(TRUE); x <- read.csv(a[1], header = FALSE); p <- ncol(x)
put <- function(m, name) write.table(m, file.path(a[2], name), row.names = FALSE, col.names = FALSE)
for (rule in c("conservative", "majority", "standard")) {
  fit <- pc(list(C = cor(x), n = nrow(x)), gaussCItest, 0.01, p = p, solve.confl = TRUE,
            maj.rule = rule == "majority", conservative = rule == "conservative")
  put(as(fit@graph, "matrix"), paste0(rule, ".pcalg"))
}
put(fit@pMax, "pMax")
skel <- skeleton(list(C = cor(x), n = nrow(x)), gaussCItest, 0.01, p = p)
skel@sepset <- rep(list(rep(list(integer()), p)), p)
for (line in strsplit(readLines(file.path(a[2], "separations")), "[\\t ]")) {
  v <- as.integer(line[-3]) + 1L
  skel@sepset[[v[1]]][[v[2]]] <- v[-(1:2)]
}
put(as(udag2pdagRelaxed(skel, solve.confl = TRUE)@graph, "matrix"), "our-sets.pcalg")
"""


def draw(variables: int, degree: int, observations: int, seed: int) -> tuple[np.ndarray, Marks]:
    """A linear Gaussian model on a random DAG, with weights of 0.3 to 1 and either sign."""
    random = np.random.default_rng([variables, degree, seed])
    shape = (variables, variables)
    arrows = np.triu(random.random(shape) < degree / (variables - 1), 1)
    weights = arrows * random.uniform(0.3, 1, shape) * random.choice([-1, 1], shape)
    data = random.normal(size=(observations, variables)) @ np.linalg.inv(
        np.eye(variables) - weights
    )
    order = random.permutation(variables)
    return data[:, order], true_cpdag(arrows[np.ix_(order, order)])


def true_cpdag(arrows: np.ndarray) -> Marks:
    """The arrows of v-structures, and those that follow from them by Meek's rules."""
    apart = ~(arrows | arrows.T | np.eye(len(arrows), dtype=bool))
    fixed = arrows & (apart @ arrows)
    while True:
        loose = (arrows & ~fixed) | (arrows & ~fixed).T
        implied = arrows & ((fixed.T @ apart) | (fixed @ fixed))
        for a, b in np.argwhere(arrows):
            middle = loose[a] & fixed[:, b]
            implied[a, b] |= apart[np.ix_(middle, middle)].any()
        if not (implied & ~fixed).any():
            return marks_of(arrows | loose)
        fixed |= implied


def marks_of(matrix: np.ndarray) -> Marks:
    kinds = {(1, 0): ">", (0, 1): "<", (1, 1): "-", (2, 2): "x"}
    pairs = np.argwhere(np.triu(matrix + matrix.T, 1))
    return {(int(i), int(j)): kinds[int(matrix[i, j]), int(matrix[j, i])] for i, j in pairs}


def orient(table: Path, rule: str, folder: Path) -> Marks:
    files = [f"--{name}={folder / name}" for name in ("cpdag", "separations", "strengths")]
    options = ["--device", "cpu", "--json", "--orientation", rule]
    report_of(BIN / "umtune-pcstable", table, *options, *files)
    marks = {}
    for line in (folder / "cpdag").read_text().splitlines():
        a, b, kind = line.split("\t")
        i, j = sorted([int(a), int(b)])
        marks[i, j] = {"undirected": "-", "conflict": "x"}.get(kind, ">" if i == int(a) else "<")
    return marks


def distance(one: Marks, other: Marks) -> int:
    return sum(one.get(pair) != other.get(pair) for pair in one | other)


def score(sets: int, folder: Path) -> Iterator[Row]:
    """Distances and conflicts, for each edge of the true graphs."""
    shares = []
    for variables, degree, observations in SHAPES:
        totals, edges = np.zeros((len(RULES), 2)), 0
        for seed in range(sets):
            data, truth = draw(variables, degree, observations, seed)
            np.savetxt(folder / "data", data, "%.6f", delimiter=",")
            edges += len(truth)
            for row, rule in enumerate(RULES):
                found = orient(folder / "data", rule, folder)
                totals[row] += distance(found, truth), list(found.values()).count("x")
        shares.append(totals.T.ravel() / edges)
        yield [f"{variables} x {observations}, degree {degree}", *shares[-1]]
    yield ["mean", *np.mean(shares, axis=0)]


def compare(name: str, source: list[object], rscript: str, folder: Path) -> Row:
    data = folder / "used"
    report_of(BIN / "umtune-pcstable", *source, "--device", "cpu", "--json", "--save-data", data)
    ours = {rule: orient(data, rule, folder) for rule in RULES}
    (folder / "script.R").write_text(PCALG)
    subprocess.run([rscript, folder / "script.R", data, folder], check=True)
    differences = [
        distance(ours[rule], marks_of(np.loadtxt(folder / f"{theirs}.pcalg")))
        for rule, theirs in [*zip(RULES, RULES, strict=True), ("standard", "our-sets")]
    ]
    i, j, strengths = np.loadtxt(folder / "strengths", ndmin=2).T
    largest = np.loadtxt(folder / "pMax")[i.astype(int), j.astype(int)]
    unequal = (~np.isclose(strengths, largest, rtol=1e-3, atol=1e-300)).sum()
    return [name, len(ours["standard"]), *differences, unequal]


def comparisons(tables: list[Path], sets: int, rscript: str, folder: Path) -> Iterator[Row]:
    for table in tables:
        yield compare(table.name, [table], rscript, folder)
    for seed, shape in zip(range(sets), itertools.cycle(COMPARED_SHAPES)):
        np.savetxt(folder / "data", draw(*shape, seed)[0], delimiter=",")
        yield compare(f"{shape[0]} x {shape[2]}, seed {seed}", [folder / "data"], rscript, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path, help="further data sets for --pcalg")
    parser.add_argument("--sets", type=positive, default=20, help="of each shape, or in all (20)")
    parser.add_argument("--pcalg", metavar="RSCRIPT", help="an Rscript that has pcalg")
    parser.add_argument("-o", "--output", type=Path, help="write the table as CSV too")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.pcalg:
            header = ["differences from pcalg", "edges", *RULES, "with our sets", "strengths"]
            rows = comparisons(options.tables, options.sets, options.pcalg, Path(name))
        else:
            header = ["distance an edge", *RULES, *(f"{rule} conflicts" for rule in RULES)]
            rows = score(options.sets, Path(name))
        publish(header, rows, options.output)


if __name__ == "__main__":
    main()
