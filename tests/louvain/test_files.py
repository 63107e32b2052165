"""How umtune-louvain reads and saves graphs."""

import gzip
import json
from pathlib import Path

import pytest
from harness import BIN, run
from hypothesis import given
from hypothesis import strategies as st

# Two triangles and a bridge of weight 1. Each triangle's edges weigh 2.
EDGES = "1 2 2\n2 3 2\n1 3 2\n3 4 1\n4 5 2\n5 6 2\n4 6 2\n"
METIS_ROWS = ["2 2 3 2", "1 2 3 2", "1 2 2 2 4 1", "3 1 5 2 6 2", "4 2 6 2", "4 2 5 2"]
METIS = "6 7 1\n" + "\n".join(METIS_ROWS) + "\n"
BANNER = "%%MatrixMarket matrix coordinate real symmetric\n"
MTX = BANNER + "% a comment\n6 6 7\n" + EDGES
TRIPLES = [line.split() for line in EDGES.splitlines()]
MODULARITY = 12 / 13 - 1 / 2
SAVED = Path(__file__).parent / "triangles-v1.umg"


def louvain(*arguments, **options):
    return run(BIN / "umtune-louvain", "--device", "cpu", "--json", *arguments, **options)


@pytest.fixture
def read(tmp_path):
    def read_file(name, content, *arguments, status=0):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        done = louvain(tmp_path / name, *arguments, status=status)
        return done.stderr if status else json.loads(done.stdout)

    return read_file


def rows(form):
    return "".join(form.format(*triple, n=n) + "\n" for n, triple in enumerate(TRIPLES, 1))


SAME_GRAPH = {
    "plain.txt": EDGES,
    "snap.txt": "# Nodes: 6 Edges: 7\n# From\tTo\n" + EDGES.replace(" ", "\t"),
    "windows.txt": "\ufeff" + EDGES.replace("\n", "\r\n\r\n"),
    "unended.txt": EDGES.rstrip(),
    "floats.txt": EDGES.replace(" ", ".000e+00 "),
    "named.csv": "source,target,weight\n" + EDGES.replace(" ", ","),
    "titled.csv": "Links of 2024\n\nnode1;node2;weight\n" + EDGES.replace(" ", ";"),
    "commas.csv": EDGES.replace("2\n", "1,0\n").replace("4 1", "4 0,5").replace(" ", ";"),
    "reordered.txt": "weight  to from\n" + "".join(f" {w} {b}  {a}\n" for a, b, w in TRIPLES),
    "gephi.csv": 'Source,Target,Type,Label,Note,"Weight"\n'
    + "".join(f'{a},{b},Undirected,"x, ""y""",,{w}\n' for a, b, w in TRIPLES),
    "indexed.csv": ";src;dst;value\n" + "".join(f"7;{a};{b};{w},0\n;;;\n" for a, b, w in TRIPLES),
    "r.csv": '"","V1","V2","V3"\n' + rows('"{n}",{0},{1},{2}'),
    "r.txt": '"from" "to" "weight"\n' + rows('"{n}" {0} {1} {2}'),
    "unquoted-r.txt": "from to weight\n" + rows("{n} {0} {1} {2}"),
    "pandas.csv": ",a,b,weight\n" + rows("{n},{0},{1},{2}"),
    "unnamed.csv": ",0,1,2\n" + rows("{n},{0},{1},{2}"),
    "timed.csv": "node_1,node_2,timestamp,weight\n" + rows("{0},{1},{n},{2}"),
    "konect.txt": "% sym positive\n% 7 6 6\n" + rows("{0} {1} {2} 99{n}"),
    "networkx.txt": rows("{0} {1} {{'a': 'x, y', 'weight': {2}}}").replace(", 'weight': 1", ""),
    "numpy.txt": rows("{0} {1} {{'weight': np.float64({2}.0)}}"),
    "blanks.txt": rows("{0} {1} {2},0"),
    "thousands.tsv": rows("{0}\t{1}\t{2},000.0"),
    "thousands.csv": rows("{0};{1};{2}.000,0"),
    "quoted.csv": rows('{0},{1},"{2},000.0"'),
    "percent.csv": rows("{0},{1},{2}%"),
    "savetxt.csv": "# mine\n# weight,source,target\n" + rows("{2},{0},{1}"),
    "string.tsv": "#node1\tnode2\ttextmining\tcombined_score\n" + rows("{0}\t{1}\t{n}\t{2}"),
    "joined.csv": "from,to,weight\n" + rows("{0},{1},{2}\nfrom,to,weight"),
    "split.txt": EDGES.replace("1 2 2", "1 2 0.5\n2 1 1.5e0") + "1 6 0\n",
    "zipped.gz": gzip.compress(EDGES.encode()),
    "matrix.mtx": MTX,
    "matrix.txt": MTX.upper(),
    "rows.graph": "% a comment\n" + METIS + "\n\n",
    "rows.txt": METIS,
    "sized.graph": "6 7 111 2\n" + "".join(f"9 8 7 {row}\n" for row in METIS_ROWS),
    "saved.umg": SAVED.read_bytes(),
    "saved.umg.gz": gzip.compress(SAVED.read_bytes()),
}


@pytest.mark.parametrize("name", SAME_GRAPH)
def test_every_form_gives_the_same(name, read, tmp_path):
    result = read(name, SAME_GRAPH[name], "-o", tmp_path / "out")
    assert (result["vertices"], result["edges"]) == (6, 7)
    assert result["modularity"] == pytest.approx(MODULARITY)
    assert (tmp_path / "out").read_text() == "1\t0\n2\t0\n3\t0\n4\t1\n5\t1\n6\t1\n"


@pytest.mark.parametrize("name", ["split.txt", "saved.umg", "rows.graph"])
def test_unweighted(name, read):
    content = SAME_GRAPH[name] if name != "split.txt" else EDGES + "2 1 -5\n"
    assert read(name, content, "--unweighted")["modularity"] == pytest.approx(6 / 7 - 1 / 2)


PEOPLE = {"1": "=Ann", "2": "Bo b", "3": "Cy", "4": "source", "5": "u", "6": "émile"}
NAMED = [(PEOPLE[a], PEOPLE[b], w) for a, b, w in TRIPLES]


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("", "{}\t{}\t{}"),
        ("Friends\nwho;whom;weight\n", "{};{};{},0"),
        ("Source,Target,Type,Id,Label,Weight\n", "{},{},Undirected,7,,{}"),
        ('"from" "to" "weight"\n', '"9" "{}" "{}" {}'),
        ("#node1\tnode2\tcombined_score\n", "{}\t{}\t{}"),
        ("# by networkx\n", "{},{},{{'weight': {}}}"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_names_are_kept_in_byte_order(read, tmp_path, header, form, order):
    text = header + "".join(form.format(*edge) + "\n" for edge in NAMED[::order])
    found = read("a.txt", text, "-o", tmp_path / "out", "--save", tmp_path / "a.umg")
    assert found["modularity"] == pytest.approx(MODULARITY)
    louvain(tmp_path / "a.umg", "-o", tmp_path / "again")
    expected = "'=Ann\t0\nBo b\t0\nCy\t0\nsource\t1\nu\t1\némile\t1\n"
    assert (tmp_path / "out").read_text() == (tmp_path / "again").read_text() == expected


def test_another_encoding_is_named_by_the_user(read, tmp_path):
    text = "Zoë,Bob\nBob,Cy\n".encode("utf-16")
    assert "--encoding" in read("a.csv", text, status=1)
    read("a.csv", text, "--encoding", "UTF-16", "-o", tmp_path / "out")
    assert (tmp_path / "out").read_text().split()[::2] == ["Bob", "Cy", "Zoë"]


def test_a_saved_graph_with_names(read, tmp_path):
    saved = (SAVED.parent / "names-v2.umg").read_bytes()
    read("a.umg", saved, "-o", tmp_path / "out")
    assert (tmp_path / "out").read_text() == "ann\t0\nbob\t0\ncy\t0\n"
    assert "is truncated" in read("a.umg", saved[:-1], status=1)
    assert "is damaged" in read("a.umg", saved.replace(b"ann", b"zoe"), status=1)


@pytest.mark.parametrize(
    ("text", "vertices"),
    [
        ("u v\nv w\n", 3),
        ("u v\na b\nu v\n", 2),
        ("source,target\nopen,source\n", 2),
        ("a graph of mine\nfrom to\na b\n", 2),
        ("007 7\n7 8\n", 3),
        ("0,1\n0,2\n", 3),
    ],
)
def test_headers_and_names_that_look_like_something_else(read, text, vertices):
    assert read("a.txt", text)["vertices"] == vertices


@pytest.mark.parametrize("name", ["Zoe\u0308 Li", " Zoë Li\u00a0", '" Zoë Li "'])
def test_a_name_is_the_same_however_it_is_composed_or_padded(name):
    done = louvain("-", "-o", "/dev/stderr", input=f"{name},Bob\nZoë Li,Cy\nBob,Cy\n")
    assert done.stderr == "Bob\t0\nCy\t0\nZoë Li\t0\n"


def test_doubtful_names_stay_apart_and_each_gets_a_warning():
    alike = ["ZOË LI", "Zoë Li.", "Zoë  Li", "Zoë\u00a0Li", "Zoë Li\u200b", "\uff3aoë Li"]
    names = ["Zoë Li", *alike, "NA", "#REF!", "Zoe Li"]
    done = louvain("-", input="from,to\n" + "".join(f"{name},Bob\n" for name in names))
    assert json.loads(done.stdout)["vertices"] == len(names) + 1
    assert [name for name in names if f"'{name}'" not in done.stderr] == ["Zoe Li"]


@pytest.mark.parametrize(("form", "whole"), [("{}\t{}\t{}", "1,500"), ("{};{};{}", "1.500")])
@pytest.mark.parametrize("ends", ["123", "abc"])
def test_a_mark_in_a_weight_is_for_decimals_or_thousands(read, tmp_path, form, whole, ends):
    text = form.format(*ends[:2], 750) + "\n" + form.format(*ends[1:], whole)
    assert "--decimal comma or --decimal point" in read("a.txt", text, status=1)
    for mark, option in (",", "comma"), (".", "point"):
        read("a.txt", text, "--decimal", option, "--save", tmp_path / "a.mtx")
        assert (tmp_path / "a.mtx").read_text().split()[-1] == ("1.5" if mark in whole else "1500")


STAR = "".join(f"{n} 20 {30 + n % 2}\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        ("0,1\n1,2\n2,3\n", ("--header yes", 3), ("--header no", 4)),
        ("who whom\na b\nb c\n", ("--header yes", 3), ("--header no", 5)),
        ("a,b\n#c,a\nb,d\n", ("--comments yes", 3), ("--comments no", 4)),
        ("from,to,cost\n1,2,3\n", ("--columns 1,2,3", 2), ("--unweighted", 2)),
        ("# from to cost\n1 2 3\n", ("--columns 1,2,3", 2), ("--unweighted", 2)),
        ("3 2\n0 1\n1 2\n", ("--header yes", 3), ("--header no", 4)),
        ("7 8\n" * 70 + "007 8\n", ("--vertices names", 3), ("--vertices numbers", 2)),
        ("1 2 1700000000\n", ("--columns 1,2,3", 2), ("--unweighted", 2)),
    ],
)
def test_a_list_with_two_readings_names_the_option_for_each(read, text, one, other):
    for option, vertices in one, other:
        assert option in read("a.txt", text, status=1)
        assert read("a.txt", text, *option.split())["vertices"] == vertices


@pytest.mark.parametrize(
    ("text", "columns", "vertices"),
    [
        (STAR, "2,3", 3),
        ("source,weight\n7,1\n", "1,2", 2),
        ("id,a,b\n7,1,2\n", "a,b", 2),
        ("a pp b\na pp c\n", "1,3", 3),
        ("% bip unweighted\n1 2\n", "1,2", 2),
    ],
)
def test_unclear_columns_are_left_to_the_user(read, text, columns, vertices):
    assert "--columns" in read("a.txt", text, "--unweighted", status=1)
    assert read("a.txt", text, "--columns", columns)["vertices"] == vertices


def test_it_says_what_it_took_for_what(read, tmp_path):
    found = read("a.csv", "Mail\nsource,target,timestamp\n1,2,5\n")
    assert [note.removeprefix(f"{tmp_path}/a.csv: ") for note in found["input"]] == [
        "an edge list, whose header is line 2",
        "vertex numbers: columns 1 (source), 2 (target)",
        "no weights",
        "passed over: columns 3 (timestamp)",
        "passed over as titles: lines 1",
    ]


def test_a_loop_counts_twice_in_its_vertex(read):
    result = read("loop.txt", EDGES + "1 1 3\n")
    assert (result["edges"], result["self_loops"]) == (7, 1)
    assert result["modularity"] == pytest.approx(15 / 16 - (19 / 32) ** 2 - (13 / 32) ** 2)
    dropped = read("loop.txt", EDGES + "1 1 3\n", "--no-self-loops")
    assert dropped["modularity"] == pytest.approx(MODULARITY)


@pytest.mark.parametrize("text", ["4 1\n\n3\n2\n\n", "4 1\n\n3\n2"])
def test_a_blank_metis_row_is_a_vertex(text, read):
    result = read("lonely.graph", text)
    assert (result["vertices"], result["communities"]) == (4, 3)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "# c\n1 2 1\n2 3 -1\n", "line 3: the weight '-1' is negative"),
        ("a.txt", "1 2 nan\n", "line 1: the weight 'nan' is not a number"),
        ("a.txt", "1 2 inf\n", "line 1: the weight 'inf' is not a number"),
        ("a.txt", "1 2 1e300\n", "line 1: the weight '1e300' is above"),
        ("a.txt", "1 2\n3", "line 2: a vertex is missing; is the file truncated?"),
        ("a.txt", "1 2 1\n3 4\n", "line 2: the weight is missing"),
        ("a.txt", "1 2\n3 4 5\n", "line 2: more than the 2 cells"),
        ("a.txt", "1 2 1 1999\n", "give --columns FROM,TO"),
        ("a.csv", "id,from,to,weight\n1,2,3,\n", "line 2: the weight is missing"),
        ("a.csv", 'id,from,to,weight\n1,2,3,"1,015"\n', "line 2: the comma in 1,015 may mark"),
        ("a.csv", "1;2;0,5\n2;3;0.5\n", "line 2: the weight has another decimal mark"),
        ("a.txt", "<?xml version='1.0'?>\n<graphml>\n", "GraphML or GEXF, which is not read"),
        ("a.txt", "c mine\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS, which is not read"),
        ("a.net", "*Vertices 2\n1 a\n2 b\n*Edges\n1 2\n", "Pajek, which is not read"),
        ("a.lgl", "# 1\n2 5\n3 5\n", "LGL, which is not read"),
        ("a.txt", "1 2\n-3 4\n", "line 2: a vertex must be a whole number"),
        ("a.txt", f"1 {2**64}\n", "line 1: a vertex must be a whole number"),
        ("a.txt", "a b\nb c d\nc a\n", "line 2: more than the 2 cells"),
        ("a.txt", "", "the file ends before its first edge"),
        ("a.csv", "1,2\n#N/A,3\n4,5\n", "line 2: a vertex must be a whole number"),
        ("a.txt", "l 2\n3 4\n", "line 1: a vertex must be a whole number"),
        ("a.txt", "# Nodes: 6 Edges: 9\n" + EDGES, "line 8: the file ends after 7 edges"),
        ("a.mtx", "6 6 7\n" + EDGES, "line 1: the header of a graph in Matrix Market must be"),
        ("a.mtx", MTX.replace("coordinate", "array"), "line 1: the header"),
        ("a.mtx", MTX.replace("real", "complex"), "line 1: the header"),
        ("a.mtx", BANNER, "line 1: the file ends before the header"),
        ("a.mtx", MTX.replace("6 6 7", "6 5 7"), "line 3: the header says 6 by 5"),
        ("a.mtx", MTX.replace("6 6 7", "5 5 7"), "line 9: there is no vertex 6"),
        ("a.mtx", MTX.replace("1 2 2", "0 2 2"), "line 4: there is no vertex 0"),
        ("a.mtx", MTX[:-6], "line 9: the file ends after 6 entries, but line 3 promises 7"),
        ("a.mtx", MTX + "1 6 1\n", "line 11: the file ends after 8 entries"),
        ("a.mtx", BANNER + f"{2**40} {2**40} 1\n", "line 2: the header is past the limit"),
        ("a.graph", METIS[:-8], "line 6: the file ends after 6 edges, but line 1 promises 7"),
        ("a.graph", METIS.replace("6 7 1", "6 7 5"), "line 1: a METIS header is"),
        ("a.graph", METIS.replace("3 1 5", "3 9 5"), "line 4: vertex 3 and its neighbours"),
        ("a.graph", METIS + "1 1\n", "line 8: more rows than the header's 6"),
        ("a.umg", SAVED.read_bytes()[:-1], "is truncated"),
        ("a.umg", SAVED.read_bytes()[:20], "is truncated"),
        ("a.umg", SAVED.read_bytes() + b"1", "is damaged"),
        ("a.umg.gz", gzip.compress(SAVED.read_bytes()[:-1], mtime=0), "is truncated"),
        ("a.umg.gz", gzip.compress(SAVED.read_bytes() + b"1", mtime=0), "is damaged"),
        ("a.umg", SAVED.read_bytes().replace(b"GRAPH\1", b"GRAPH\3"), "newer format"),
    ],
)
def test_names_the_line_and_the_cause(name, content, message, read):
    error = read(name, content, status=1)
    assert name in error
    assert message in error


@given(st.lists(st.sampled_from(["from", "to", "{'weight':", *'012a#}",;\t  \n\n']), max_size=25))
def test_any_text_is_read_or_refused(words):
    done = louvain("-", input="".join(words), status=None)
    assert done.returncode == 0 or (done.returncode, done.stderr[:18]) == (1, "umtune-louvain: -:")


def test_finds_damage_to_any_row_of_the_binary_form(read):
    saved = SAVED.read_bytes()
    for at in range(32, len(saved) - 6 * 8, 7):
        damaged = saved[:at] + bytes([saved[at] ^ 4]) + saved[at + 1 :]
        assert "is damaged" in read("a.umg", damaged, status=1)


def test_reports_the_first_wrong_line_of_a_long_file(read):
    lines = [f"{i} {i + 1} 1" for i in range(200_000)]
    lines[123_456] = lines[190_000] = "1 2 -1"
    assert "line 123457:" in read("long.txt", "\n".join(lines), status=1)


@pytest.mark.parametrize("name", ["graph.umg", "graph.mtx"])
def test_a_saved_graph_reads_back(name, tmp_path):
    made = json.loads(louvain("--generate", "skewed:vertices=2k", "--save", tmp_path / name).stdout)
    again = json.loads(louvain(tmp_path / name).stdout)
    assert (again["edges"], again["checksum"]) == (made["edges"], made["checksum"])


@pytest.mark.parametrize("name", ["graph.umg", "graph.mtx"])
def test_saves_weights_and_loops(name, read, tmp_path):
    made = read("a.txt", EDGES + "1 1 0.1\n", "--save", tmp_path / name)
    assert json.loads(louvain(tmp_path / name).stdout)["modularity"] == made["modularity"]


def test_converts_without_clustering_or_a_gpu(tmp_path):
    command = [BIN / "umtune-louvain", SAVED, "--no-clustering"]
    printed = run(*command, "--save", tmp_path / "a.mtx").stdout
    assert printed == "graph        6 vertices, 7 edges, 0 self loops\n"
    assert json.loads(louvain(tmp_path / "a.mtx").stdout)["modularity"] == pytest.approx(MODULARITY)
    assert "--save FILE" in run(*command, "-o", tmp_path / "out", status=2).stderr
