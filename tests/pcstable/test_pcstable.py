import itertools
import json
import math
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import BIN, DATA, TEST_BIN, needs_data, run
from hypothesis import given
from hypothesis import strategies as st

PCSTABLE = BIN / "umtune-pcstable"
pytestmark = pytest.mark.skipif(not PCSTABLE.exists(), reason="built without the workloads")

FAKE_PCSTABLE = TEST_BIN / "fake_pcstable"
needs_fake = pytest.mark.skipif(not FAKE_PCSTABLE.exists(), reason="built without CUDA")

CPU = ("--device", "cpu")
MCC_TWINS = [390, 563, 586, 838, 1319]
PCALG_LEVELS = {"sachs": [50, 32], "NCI-60": [280199, 1760], "MCC-dedup": [399996, 10035]}


@dataclass
class Result:
    report: dict
    warnings: str
    files: dict

    def rows(self, name):
        return [line.split("\t") for line in self.files[name].splitlines()]

    @property
    def edges(self):
        return [(int(i), int(j)) for i, j in self.rows("output")]


def search(folder, *arguments, start=lambda *words: run(PCSTABLE, *words)):
    paths = {
        name: folder / name for name in ("output", "separations", "strengths", "cpdag", "graphml")
    }
    outputs = [f"--{name}={path}" for name, path in paths.items()]
    done = start("--json", *outputs, *arguments)
    files = {name: path.read_text() for name, path in paths.items()}
    return Result(json.loads(done.stdout), done.stderr, files)


def save(folder, data, names=()):
    path = folder / "data.csv"
    np.savetxt(path, data, "%.17g", ",", header=",".join(names), comments="")
    return path


def sample(variables, arrows, observations, seed=1):
    """A linear model whose arrows point to later variables. Its noise is exactly uncorrelated, so
    that the sample has just the independences of the graph."""
    random = np.random.default_rng(seed)
    noise = random.normal(size=(observations, variables))
    data = np.linalg.qr(noise - noise.mean(axis=0))[0]
    for parent, child in sorted(arrows, key=lambda arrow: arrow[1]):
        data[:, child] += random.uniform(0.4, 0.5) * data[:, parent]
    return data


def fisher_test(data):
    observations = len(data)
    correlations = np.corrcoef(data.T)

    def p_value(i, j, given):
        chosen = [i, j, *given]
        precision = np.linalg.inv(correlations[np.ix_(chosen, chosen)])
        partial = precision[0, 1] / math.sqrt(precision[0, 0] * precision[1, 1])
        z = math.sqrt(observations - len(given) - 3) * abs(math.atanh(partial))
        return math.erfc(z / math.sqrt(2))

    return p_value


def textbook_search(data, alpha):
    """Returns the edges with their largest p-values, and the p-value and set of each pair that
    went after level 0."""
    observations, variables = data.shape
    p_value = fisher_test(data)

    def subsets(members, size):
        return sorted(itertools.combinations(sorted(members), size), key=lambda s: s[::-1])

    edges, separations = dict.fromkeys(itertools.combinations(range(variables), 2), 0), {}
    for level in range(min(variables - 1, observations - 3)):
        around = [{i + j - v for i, j in edges if v in (i, j)} for v in range(variables)]
        for i, j in sorted(edges):
            sets = subsets(around[i] - {j}, level) + subsets(around[j] - {i}, level)
            for members in sorted(sets) if level == 1 else sets:
                if (p := p_value(i, j, members)) >= alpha:
                    del edges[i, j]
                    separations[i, j] = (p, members)
                    break
                edges[i, j] = max(edges[i, j], p)
    return edges, {pair: found for pair, found in sorted(separations.items()) if found[1]}


@given(
    variables=st.integers(2, 12) | st.just(34),
    observations=st.sampled_from([4, 6, 50, 150]),
    alpha=st.sampled_from([0.01, 0.05]),
    seed=st.integers(0, 1000),
)
def test_the_search_is_the_textbook_one(tmp_path_factory, variables, observations, alpha, seed):
    folder = tmp_path_factory.mktemp("search")
    spec = f"variables={variables},observations={observations},seed={seed}"
    found = search(folder, *CPU, "--generate", spec, "--alpha", alpha, "--save-data", folder / "d")
    edges, separations = textbook_search(np.loadtxt(folder / "d", delimiter=","), alpha)
    assert found.edges == list(edges)
    strengths = {(int(i), int(j)): float(p) for i, j, p in found.rows("strengths")}
    assert strengths == pytest.approx(edges, rel=1e-3, abs=1e-300)
    assert found.report["edges"] == found.report["edges_by_level"][-1] == len(edges)
    assert [
        ((int(i), int(j)), (float(p), tuple(map(int, members.split()))))
        for i, j, p, members in found.rows("separations")
    ] == [(pair, (pytest.approx(p, rel=5e-3), s)) for pair, (p, s) in separations.items()]


def many_paths(count):
    """Variables 0 and count + 1 are separated only by all that lie between."""
    middle = range(1, count + 1)
    return sample(count + 2, [(0, m) for m in middle] + [(m, count + 1) for m in middle], 4000)


def test_deep_levels_and_their_limit(tmp_path):
    path = save(tmp_path, many_paths(10))
    assert ["0", "11", "1", "1 2 3 4 5 6 7 8 9 10"] in search(tmp_path, *CPU, path).rows(
        "separations"
    )
    for level in (0, 1, 9):
        found = search(tmp_path, *CPU, path, "--max-level", level)
        assert (0, 11) in found.edges
        assert len(found.report["seconds_by_level"]) == level + 1


def test_the_order_of_columns_decides_nothing(tmp_path):
    plain = search(tmp_path, *CPU, "--generate", "variables=150", "--save-data", tmp_path / "d")
    order = np.random.default_rng(1).permutation(150)
    data = np.loadtxt(tmp_path / "d", delimiter=",")[:, order]
    shuffled = search(tmp_path, *CPU, save(tmp_path, data))
    assert sorted(tuple(sorted(order[[i, j]])) for i, j in shuffled.edges) == plain.edges


@pytest.mark.parametrize(
    ("arrows", "undirected"),
    [
        pytest.param([(0, 1), (1, 2)], [(0, 1), (1, 2)], id="chain"),
        pytest.param([(0, 2), (1, 2), (2, 3), (3, 4)], [], id="rule-1"),
        pytest.param([(0, 2), (1, 2), (2, 3), (1, 3)], [], id="rule-2"),
        pytest.param([(0, 1), (0, 2), (1, 3), (2, 3), (0, 3)], [(0, 1), (0, 2)], id="rule-3"),
    ],
)
@pytest.mark.parametrize("rule", ["standard", "majority", "conservative"])
def test_orientation(tmp_path, arrows, undirected, rule):
    data = sample(max(child for _, child in arrows) + 1, arrows, 5000)
    assert search(tmp_path, *CPU, save(tmp_path, data), "--orientation", rule).rows("cpdag") == [
        [str(a), str(b), "undirected" if (a, b) in undirected else "directed"]
        for a, b in sorted(arrows)
    ]


@pytest.mark.parametrize("rule", ["majority", "conservative"])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_all_separating_sets_vote_on_a_v_structure(tmp_path, rule, seed):
    spec = f"variables=14,observations=300,seed={seed}"
    options = ["--generate", spec, "--orientation", rule, "--save-data", tmp_path / "d"]
    found = search(tmp_path, *CPU, *options)
    p_value = fisher_test(np.loadtxt(tmp_path / "d", delimiter=","))
    around = [{i + j - v for i, j in found.edges if v in (i, j)} for v in range(14)]
    heads = set()
    for b in range(14):
        for a, c in itertools.permutations(around[b], 2):
            votes = [
                b in members
                for end in ([] if c in around[a] else [a, c])
                for size in range(len(around[end]) + 1)
                for members in itertools.combinations(around[end], size)
                if p_value(a, c, members) >= 0.01
            ]
            if votes and (2 * sum(votes) < len(votes) if rule == "majority" else not any(votes)):
                heads.add((a, b))
    kinds = {(int(a), int(b)): kind for a, b, kind in found.rows("cpdag")}
    assert heads
    for a, b in heads:
        if (b, a) in heads:
            assert kinds[min(a, b), max(a, b)] == "conflict"
        else:
            assert kinds[a, b] == "directed"


# From pcalg 2.7-12: pc(solve.confl = TRUE), with maj.rule or conservative. "x" is a conflict.
@needs_data
@pytest.mark.parametrize(
    ("rule", "marks"),
    [("majority", "<>>>>xx<><<<<<<xx<x>x>>-"), ("conservative", "<>><>x<<><-<<<<x<<>>>>>>")],
)
def test_orientations_of_sachs_equal_pcalg(tmp_path, rule, marks):
    found = search(tmp_path, *CPU, reference_set(tmp_path, "sachs"), "--orientation", rule)
    rows = sorted((sorted([int(a), int(b)]), int(a) < int(b), k) for a, b, k in found.rows("cpdag"))
    signs = {"undirected": "-", "conflict": "x"}
    assert "".join(signs.get(kind, "<>"[rises]) for _, rises, kind in rows) == marks


def test_a_skeleton_too_dense_for_votes_is_refused(tmp_path):
    data = ["--generate", "variables=900,observations=50", "--alpha", 0.999999, "--max-level", 1]
    done = run(PCSTABLE, *CPU, *data, "--cpdag", tmp_path / "out", status=1)
    assert "--orientation standard" in done.stderr


def test_names_stand_in_every_file(tmp_path):
    data = sample(4, [(0, 2), (1, 2), (2, 3)], 1000)
    path = save(tmp_path, data, ["=a", "b c", "d", "d"])
    found = search(tmp_path, *CPU, path, "--names", "--save-data", tmp_path / "used")
    pairs = [["'=a", "d"], ["b c", "d"], ["d", "d#3"]]
    assert found.rows("output") == pairs
    assert [row[:2] for row in found.rows("strengths")] == pairs
    assert found.rows("cpdag") == [[*pair, "directed"] for pair in pairs]
    assert found.rows("separations") == [[name, "d#3", "1", "d"] for name in ("'=a", "b c")]
    assert (tmp_path / "used").read_text().startswith("""\"'=a","b c","d","d#3"\n""")
    assert "d#3" in found.warnings
    edges = ElementTree.fromstring(found.files["graphml"]).iterfind(".//{*}edge")
    assert [edge[1].text for edge in edges] == [row[2] for row in found.rows("strengths")]


def test_a_hidden_cause_shows_as_a_conflict(tmp_path):
    data = sample(5, [(0, 3), (1, 4), (2, 3), (2, 4)], 5000)[:, [0, 1, 3, 4]]
    assert search(tmp_path, *CPU, save(tmp_path, data)).files["cpdag"] == (
        "0\t2\tdirected\n1\t3\tdirected\n2\t3\tconflict\n"
    )


def test_graphml_keeps_names_as_text(tmp_path):
    names = ["<b>", "a&b", "größe", "]]>", "e"]
    path = save(tmp_path, sample(5, [(0, 2), (1, 2), (3, 4)], 1000), names)
    graph = ElementTree.fromstring(search(tmp_path, *CPU, path).files["graphml"])
    assert [node[0].text for node in graph.iterfind(".//{*}node")] == names
    assert [
        (e.get("source"), e.get("target"), e[0].text) for e in graph.iterfind(".//{*}edge")
    ] == [
        ("n0", "n2", "directed"),
        ("n1", "n2", "directed"),
        ("n3", "n4", "undirected"),
        ("n4", "n3", "undirected"),
    ]


@pytest.fixture
def chain():
    return sample(4, [(0, 1), (1, 2), (2, 3)], 300)


def test_units_and_layout_decide_nothing(tmp_path, chain):
    path = tmp_path / "genes.csv"
    rows = (chain * [1e-200, 1, 1e200, -5] + [0, 1e6, 0, 0]).T.tolist()
    lines = [";".join(["g", *(repr(value).replace(".", ",") for value in row)]) for row in rows]
    path.write_text("\ufeffExpression levels\r\n" + "\r\n".join(lines))
    found = search(tmp_path, *CPU, path, "--transpose")
    assert (found.edges, found.warnings) == ([(0, 1), (1, 2), (2, 3)], "")


def test_missing_values(tmp_path, chain):
    chain[[5, 9], 3] = math.nan
    path = save(tmp_path, np.column_stack([chain, [math.nan] * 300]), "abcde")
    found = search(tmp_path, *CPU, path)
    assert "3 (d); 2 of 300 observations are left out" in found.warnings
    assert "4 (e); they get no edges" in found.warnings
    assert (found.report["observations"], found.edges) == (298, [(0, 1), (1, 2), (2, 3)])
    found = search(tmp_path, *CPU, path, "--missing", "columns")
    assert "3 (d), 4 (e); they get no edges" in found.warnings
    assert (found.report["observations"], found.edges) == (300, [(0, 1), (1, 2)])


def test_constant_and_identical_columns(tmp_path, chain):
    data = np.column_stack([[0.1] * 300, chain, chain[:, 3]])
    found = search(tmp_path, *CPU, save(tmp_path, data, "kabcde"))
    assert "constant columns, counted from 0: 0 (k);" in found.warnings
    assert "identical columns, counted from 0: 4 (d) = 5 (e);" in found.warnings
    assert found.edges == [(1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--alpha", "1"], 2, "between 0 and 1"),
        (["--gpus", "0"], 2, "--device gpu"),
        (["--device", "gpu", "--gpus", "0,,1"], 2, "such as 0,1"),
        (["--device-budget", "1G"], 2, "--memory explicit"),
        (["--generate", "variables=1"], 2, "variables"),
        (["--generate", "variables=1M"], 1, "of host memory"),
        (["--device", "gpu", "--memory", "managed"], 1, "UMTUNE_NO_MANAGED"),
    ],
)
def test_refusals(arguments, status, message):
    command = [PCSTABLE, *CPU, "--generate", "variables=5", *arguments]
    assert message in run(*command, status=status, env={"UMTUNE_NO_MANAGED": 1}).stderr


def test_a_failed_run_leaves_older_results(tmp_path):
    kept = tmp_path / "graph"
    kept.write_text("older")
    done = run(PCSTABLE, *CPU, "-", "--graphml", kept, input="1,2\n3,4\n", status=1)
    assert "2 complete observations" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["older"]


def reference_set(folder, name):
    if name != "MCC-dedup":
        return next((DATA / "expression").glob(f"{name}.*"))
    data = np.loadtxt(DATA / "expression" / "MCC.csv.gz", delimiter=",")
    return save(folder, np.delete(data, MCC_TWINS, axis=1))


@needs_data
@pytest.mark.parametrize("name", PCALG_LEVELS)
def test_edges_equal_pcalg(tmp_path, name):
    found = search(tmp_path, *CPU, reference_set(tmp_path, name))
    assert "i\tj\n" + found.files["output"] == (DATA / f"expected/{name}.skeleton.tsv").read_text()
    assert found.report["edges_by_level"][:2] == PCALG_LEVELS[name]


SMALL_SET = ("--generate", "variables=150,observations=200")


def search_on_fake(fake, *design, **env):
    def start(*words):
        return fake.run(FAKE_PCSTABLE, *words, env={"FAKE_GPUS": 3, **env})

    found = search(fake.folder, *SMALL_SET, *design, start=start)
    assert found.files == search(fake.folder, *SMALL_SET, *CPU).files
    assert len(found.report["edges_by_level"]) > 3
    return found


@needs_fake
@pytest.mark.parametrize("gpus", ["0", "2,0,1", "1,1,0"])
@pytest.mark.parametrize("memory", ["device", "managed", "explicit"])
def test_every_design_on_fake_cards(fake, memory, gpus):
    search_on_fake(fake, "--memory", memory, "--gpus", gpus)
    assert any("MANAGED" in call for call in fake.calls()) == (memory == "managed")


@needs_fake
def test_explicit_fits_a_card_that_the_whole_arrays_do_not(fake):
    card = {"FAKE_GPU_BYTES": "256K"}
    refused = fake.run(FAKE_PCSTABLE, *SMALL_SET, env=card, status=1)
    assert "cannot allocate" in refused.stderr
    for gpus in ("0", "0,1", "0,0"):
        search_on_fake(fake, "--memory", "explicit", "--gpus", gpus, **card)


@needs_fake
def test_managed_gives_the_advice_of_the_paper(fake):
    arrays = []
    for line in search_on_fake(fake, "--memory", "managed", "--gpus", "0,1").warnings.splitlines():
        what, (card, start, size) = line.split()[0], map(int, line.split()[1:])
        if what == "allocate":
            arrays.append((start, size, []))
            continue
        base, whole, hints = next(a for a in reversed(arrays) if 0 <= start - a[0] < a[1])
        assert start + size <= base + whole
        hints.append((what, card, start - base, size))

    def hints_of(size):
        return [hints for _, whole, hints in arrays if whole == size]

    matrix, adjacency, pairs = 150 * 150 * 8, 150 * 5 * 4, math.comb(150, 2) * 4
    assert hints_of(matrix)[0][-1] == ("read-mostly", 0, 0, matrix)
    shared = [(size, hints) for size in (matrix, adjacency, pairs) for hints in hints_of(size)]
    assert len(shared) == 4
    for size, hints in shared:
        border = next(start for _, card, start, _ in hints if card == 1)
        for what in ("prefer", "accessed-by", "prefetch"):
            assert {(what, 0, 0, border), (what, 1, border, size - border)} <= set(hints)
        if size == pairs:
            assert border == pytest.approx(size / 2, rel=0.03)


@needs_fake
def test_managed_gives_no_advice_to_a_card_that_cannot_page(fake):
    found = search_on_fake(fake, "--memory", "managed", FAKE_QUIRKS="no-paging")
    assert {line.split()[0] for line in found.warnings.splitlines()} == {"allocate"}


@needs_fake
def test_a_card_that_is_not_there(fake):
    done = fake.run(FAKE_PCSTABLE, *SMALL_SET, "--gpus", "0,1", status=1)
    assert "names card 1, but the highest here is 0" in done.stderr


def check_gpu_designs(folder, *source):
    """Every design must write the CPU's files, byte for byte."""
    expected = search(folder, *CPU, *source)

    def check(*design):
        found = search(folder, *source, *design)
        assert found.report["edges_by_level"] == expected.report["edges_by_level"], design
        assert [name for name, text in found.files.items() if text != expected.files[name]] == []
        return found.report["device_peak_bytes"]

    quarter = check() // 4
    check("--gpus", "0,0")
    for gpus in ("0", "0,0"):
        assert check("--memory", "explicit", "--device-budget", quarter, "--gpus", gpus) <= quarter


@pytest.mark.gpu
@needs_data
@pytest.mark.parametrize("name", PCALG_LEVELS)
def test_gpus_on_reference_sets(tmp_path, name):
    check_gpu_designs(tmp_path, reference_set(tmp_path, name))


@pytest.mark.gpu
def test_gpus_with_several_slabs(tmp_path):
    check_gpu_designs(tmp_path, "--generate", "variables=3001,observations=67")


@pytest.mark.gpu
def test_gpus_with_many_sets_an_edge(tmp_path):
    check_gpu_designs(tmp_path, "--generate", "variables=500,observations=850")


@pytest.mark.gpu
def test_gpus_without_separation_sets(tmp_path):
    def edges_and_peak(*design):
        command = [PCSTABLE, "--generate", "variables=700", "--json", "-o", tmp_path / "edges"]
        report = json.loads(run(*command, *design).stdout)
        return (tmp_path / "edges").read_text(), report["device_peak_bytes"]

    expected, _ = edges_and_peak(*CPU)
    edges, peak = edges_and_peak()
    assert edges == expected
    assert peak < 700 * 700 * (8 + 4 + 1)  # the correlations, and one slab of them
    assert edges_and_peak("--memory", "explicit", "--device-budget", peak // 4)[0] == expected


@pytest.mark.gpu
def test_gpus_at_deep_levels(tmp_path):
    check_gpu_designs(tmp_path, save(tmp_path, many_paths(10)))


@pytest.mark.gpu
def test_more_workers_than_pairs(tmp_path):
    path = save(tmp_path, sample(3, [(0, 1), (1, 2)], 200))
    assert search(tmp_path, path, "--gpus", "0,0,0,0,0").edges == [(0, 1), (1, 2)]


@pytest.mark.gpu
def test_too_small_a_budget_is_refused():
    options = ["--memory", "explicit", "--device-budget", "4KiB"]
    done = run(PCSTABLE, "--generate", "variables=100", *options, status=1)
    assert "raise --device-budget" in done.stderr
