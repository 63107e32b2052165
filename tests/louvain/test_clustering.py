"""The communities that umtune-louvain finds, on the CPU and on the GPU."""

import itertools
import json
import random
from collections import Counter

import numpy as np
import pytest
from harness import BIN, DATA, MIB, needs_data, run, umtune
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import mmread
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

LOUVAIN = BIN / "umtune-louvain"
DEVICES = ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)]
PLAIN = ["--unweighted", "--no-self-loops"]

# File, options, vertices, edges, and the median modularity of ten runs of igraph 1.0's Leiden.
REFERENCE = [
    ("karate.graph", [], 34, 78, 0.41979),
    ("lesmis.graph", PLAIN, 77, 254, 0.56001),
    ("lesmis.graph", [], 77, 254, 0.56669),
    ("polblogs.graph", [], 1490, 16715, 0.42710),
    ("Ragusa16.mtx", PLAIN, 24, 58, 0.21671),
    ("Ragusa16.mtx", [], 24, 58, 0.30578),
    ("netscience.mtx", PLAIN, 1589, 2742, 0.95915),
    ("netscience.mtx", [], 1589, 2742, 0.95495),
    ("delaunay_n13.mtx.gz", [], 8192, 24547, 0.90557),
    ("ca-GrQc.txt.gz", PLAIN, 5242, 14484, 0.86591),
    ("ca-GrQc.txt.gz", [], 5242, 14484, 0.86602),
    ("wiki-Vote.txt.gz", [], 7115, 100762, 0.42698),
    ("soc-Slashdot0902.txt.gz", PLAIN, 82168, 504230, 0.35378),
    ("soc-Slashdot0902.txt.gz", [], 82168, 504230, 0.42246),
]


def louvain(*arguments, device="cpu", threads=2, **options):
    command = [LOUVAIN, "--json", "--device", device, *arguments]
    environment = {"OMP_NUM_THREADS": threads, "OMP_WAIT_POLICY": "passive"}
    return json.loads(run(*command, env=environment, **options).stdout)


def answer(result):
    steps = [(level["vertices"], level["arcs"], level["sweeps"]) for level in result["levels"]]
    return result["checksum"], result["modularity"], steps


def as_text(edges):
    return "".join(" ".join(map(str, edge)) + "\n" for edge in edges)


def communities_of(edges, folder, device="cpu"):
    result = louvain("-", "-o", folder / "out.tsv", device=device, input=as_text(edges))
    rows = (line.split("\t") for line in (folder / "out.tsv").read_text().splitlines())
    return result, {int(vertex): int(community) for vertex, community in rows}


def ring_of_cliques(weight):
    edges = [(6 * c, (6 * c + 7) % 60, weight) for c in range(10)]
    for c in range(10):
        edges += [(a, b, weight) for a, b in itertools.combinations(range(6 * c, 6 * c + 6), 2)]
    return edges


def modularity(edges, communities):
    totals = Counter()
    for a, b, weight in edges:
        totals[communities[a]] += weight
        totals[communities[b]] += weight
    total = sum(totals.values())
    inner = sum(2 * weight for a, b, weight in edges if communities[a] == communities[b])
    return inner / total - sum((each / total) ** 2 for each in totals.values())


@needs_data
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("name", "options", "vertices", "edges", "leiden"), REFERENCE)
def test_is_as_good_as_igraph(name, options, vertices, edges, leiden, device):
    result = louvain(DATA / "graphs" / name, *options, device=device)
    assert (result["vertices"], result["edges"]) == (vertices, edges)
    assert result["modularity"] >= leiden - 0.003
    if device == "gpu":
        assert answer(result) == answer(louvain(DATA / "graphs" / name, *options))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("weight", [1, 0.1, 1e-200, 1e15])
def test_finds_a_ring_of_cliques_at_any_scale_of_weights(weight, device, tmp_path):
    edges = ring_of_cliques(weight)
    result, communities = communities_of(edges, tmp_path, device)
    assert communities == {vertex: vertex // 6 for vertex in range(60)}
    assert result["modularity"] == pytest.approx(15 / 16 - 1 / 10)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("passes", [1, 3])
@pytest.mark.parametrize(("resolution", "count"), [(0, 1), (1.5, 10), (100, 60)])
def test_the_resolution_sets_the_size_of_communities(device, passes, resolution, count):
    call = ["-", "--resolution", resolution, "--passes", passes]
    result = louvain(*call, device=device, input=as_text(ring_of_cliques(1)))
    assert result["communities"] == count
    if count == 10:
        assert result["modularity"] == pytest.approx(15 / 16 - resolution / 10)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("passes", [1, 2])
@pytest.mark.parametrize("spec", ["skewed:vertices=20k,degree=4,mixing=0.7", "mesh:vertices=3k"])
def test_levels_are_connected_and_nested_in_the_communities(spec, passes, device, tmp_path):
    call = ["--generate", spec, "--passes", passes]
    louvain(*call, "--save", "g.mtx", "--levels", "levels", device=device, cwd=tmp_path)
    louvain(*call, "-o", "out", cwd=tmp_path)
    graph, levels = (
        mmread(tmp_path / "g.mtx", spmatrix=False),
        np.loadtxt(tmp_path / "levels", dtype=int).T,
    )
    assert len(levels) > 2
    assert (np.loadtxt(tmp_path / "out") == levels[[0, -1]].T).all()
    for fine, coarse in itertools.pairwise(levels):
        assert len(set(zip(fine, coarse, strict=True))) == len(set(fine)) > len(set(coarse))
        inner = coarse[graph.row] == coarse[graph.col]
        within = coo_array((graph.data[inner], (graph.row[inner], graph.col[inner])), graph.shape)
        # SciPy too numbers the parts by their first members.
        assert (connected_components(within)[1] == coarse).all()


def test_weights_decide(tmp_path):
    _, communities = communities_of([(0, 1, 1), (1, 2, 9), (2, 3, 1), (3, 0, 9)], tmp_path)
    assert communities == {0: 0, 1: 1, 2: 1, 3: 0}


@pytest.mark.parametrize("device", DEVICES)
def test_no_pair_trades_places_for_ever(device):
    pairs = as_text((2 * i, 2 * i + 1) for i in range(3000))
    assert louvain("-", device=device, input=pairs)["communities"] == 3000


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("vertices", [0, 1, 5])
def test_a_graph_without_edges(vertices, device):
    text = f"%%MatrixMarket matrix coordinate pattern general\n{vertices} {vertices} 0\n"
    result = louvain("-", device=device, input=text)
    assert (result["communities"], result["modularity"]) == (vertices, 0)


vertex_ids = st.integers(0, 30) | st.integers(2**63, 2**63 + 3)


@given(st.lists(st.tuples(vertex_ids, vertex_ids, st.floats(0.01, 100)), min_size=1, max_size=120))
def test_reports_the_modularity_of_what_it_writes(tmp_path_factory, edges):
    folder = tmp_path_factory.mktemp("graph")
    result, communities = communities_of(edges, folder)
    assert set(communities) == {vertex for edge in edges for vertex in edge[:2]}
    assert set(communities.values()) == set(range(result["communities"]))
    assert result["modularity"] == pytest.approx(modularity(edges, communities), abs=1e-12)
    assert result["modularity"] >= modularity(edges, {v: v for v in communities}) - 1e-9
    assert communities_of([(b, a, w) for a, b, w in reversed(edges)], folder)[1] == communities


@pytest.mark.parametrize("kind", ["skewed", "planted", "mesh"])
def test_a_generated_graph_depends_on_its_seed_alone(kind):
    one, three = (louvain("--generate", f"{kind}:vertices=9k", threads=n) for n in (1, 3))
    assert answer(one) == answer(three)
    assert answer(one) != answer(louvain("--generate", f"{kind}:vertices=9k,seed=2"))


def test_recovers_planted_communities():
    result = louvain("--generate", "planted:vertices=20480,mixing=0.2", "--repeat", 2)
    assert result["communities"] == 20
    assert result["modularity"] == pytest.approx(0.8 * (1 - 1 / 20), abs=0.01)


def test_a_mesh_is_a_triangulated_square():
    assert louvain("--generate", "mesh:vertices=100")["edges"] == 2 * 10 * 9 + 9 * 9


@pytest.mark.parametrize(
    ("spec", "cause"), [("ring", "skewed"), ("mixing=2", "mixing"), ("vertices=1G", "limit")]
)
def test_refuses_a_wrong_spec(spec, cause):
    message = run(LOUVAIN, "--device", "cpu", "--generate", spec, status=2).stderr
    assert cause in message
    assert message.count("--generate: ") == 1


@pytest.mark.gpu
@pytest.mark.parametrize(
    "spec",
    [
        "skewed:vertices=200k",
        "skewed:vertices=100k,mixing=1",  # shrinks slowly, so not every level is kept
        "planted:vertices=5k,degree=3000,mixing=0.6",  # every row is a hub
        "mesh:vertices=300k",
    ],
)
@pytest.mark.parametrize("options", [["--passes", 1], ["--passes", 3, "--resolution", 0.7]])
def test_the_gpu_takes_the_same_steps_as_the_cpu(spec, options, tmp_path):
    call = ["--generate", spec, *options, "--levels"]
    on_gpu = louvain(*call, tmp_path / "gpu", "--repeat", 3, device="gpu")
    assert answer(on_gpu) == answer(louvain(*call, tmp_path / "cpu", threads=8))
    assert (tmp_path / "gpu").read_bytes() == (tmp_path / "cpu").read_bytes()


@pytest.mark.gpu
def test_rows_at_the_edges_of_every_bucket():
    draw = random.Random(1)
    degrees = [2**power + extra for power in range(1, 14) for extra in (-1, 0, 1)]
    edges = as_text(
        (hub, leaf, draw.random())
        for hub, degree in enumerate(degrees)
        for leaf in draw.sample(range(100, 20000), degree)
    )
    assert answer(louvain("-", device="gpu", input=edges)) == answer(louvain("-", input=edges))


@pytest.mark.gpu
@pytest.mark.parametrize("spec", ["skewed", "skewed:mixing=1", "planted:mixing=1", "mesh"])
def test_one_pass_takes_at_most_24_bytes_an_arc(spec):
    result = louvain("--generate", spec, "--passes=1", device="gpu")
    assert 4 < result["device_peak_bytes"] / (2 * result["edges"]) <= 24


def assert_same_communities_under(wrapper, folder):
    spec = ["--generate", "skewed:vertices=200k"]
    wrapped, plain = folder / "wrapped.tsv", folder / "plain.tsv"
    umtune(*wrapper, "--", LOUVAIN, *spec, "-o", wrapped, cwd=folder)
    louvain(*spec, "-o", plain)
    assert wrapped.read_bytes() == plain.read_bytes()


@pytest.mark.gpu
@pytest.mark.parametrize(
    "wrapper",
    [
        ["record", "-o", "louvain.umt"],
        ["run", "--policy", "*=host"],
        ["run", "--policy", "group:csr=host"],
        ["run", "--policy", "group:hash=host"],
        ["run", "--policy", "group:community=host"],
        ["run", "--budget", 24 * MIB],
    ],
)
def test_the_answer_does_not_depend_on_placement(wrapper, tmp_path):
    assert_same_communities_under(wrapper, tmp_path)


@pytest.mark.gpu
def test_the_answer_is_the_same_with_arrays_split_between_memories(tmp_path):
    rules = ["device * range 20%..45%", "device * range 70%..80%", "host *"]
    (tmp_path / "split.plan").write_text("\n".join(["umtune-plan 1", "backend pinned", *rules, ""]))
    assert_same_communities_under(["run", "--plan", "split.plan"], tmp_path)


@pytest.mark.gpu
def test_a_plan_tuned_on_another_graph_gives_the_same_answer(tmp_path):
    limit = ["--oversubscribe", 50, "--confirm", 0, "-o", "tuned.plan"]
    umtune("tune", *limit, "--", LOUVAIN, "--generate", "planted:vertices=150k", cwd=tmp_path)
    assert_same_communities_under(["run", "--plan", "tuned.plan"], tmp_path)


@pytest.mark.gpu
def test_a_graph_large_enough_for_the_buffered_upload():
    spec = ["--generate", "planted:vertices=20k,degree=1200,mixing=0.7"]
    on_gpu = louvain(*spec, device="gpu")
    assert 2 * on_gpu["edges"] * 4 > 64 * MIB
    assert answer(on_gpu) == answer(louvain(*spec))
