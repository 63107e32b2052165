import gzip

import pytest
from harness import MIB, umtune, umtune_json
from hypothesis import given
from hypothesis import strategies as st
from recording.script import PAGE, imported, picked

HEADER = "op,object,offset,bytes,group\n"
ROWS = """\
alloc,a,0,268435456,csr
cpu-write,a,0,268435456,
launch,triad,,,
read,a,0,268435456,
atomic,a,4096,4,
free,a,,,
"""
LOG = HEADER + ROWS


def shown(folder, text):
    return umtune_json("show", imported(folder, text))


def test_a_log_gives_its_counts(tmp_path):
    result = shown(tmp_path, LOG)
    assert picked(result, "complete", "peak_bytes", "launches") == (True, 256 * MIB, 1)
    (a,) = result["objects"]
    assert picked(a, "name", "group", "bytes", "touched_bytes") == ("a", "csr", *[256 * MIB] * 2)
    assert picked(a, "read_bytes", "written_bytes") == (256 * MIB + 4, 4)
    assert picked(a, "accesses", "cpu_written_bytes") == (64 * MIB + 1, 256 * MIB)


def each_line(change):
    return "".join(change(line.split(",")) + "\n" for line in LOG.splitlines())


VARIANTS = {
    "bom and crlf": "\ufeff" + LOG.replace("\n", "\r\n"),
    "cr, and none at the end": LOG.replace("\n", "\r").strip(),
    "tabs": LOG.replace(",", "\t"),
    "gzip": gzip.compress(LOG.encode()),
    "semicolons": "sep=;\n" + LOG.replace(",", ";").replace("268435456", "268.435.456"),
    "quotes": each_line(lambda cells: ",".join(f'"{cell}"' for cell in cells)),
    "padding": LOG.replace(",", " , "),
    "blanks": each_line(lambda cells: "  ".join(cells)),
    "title and gaps": "Accesses, by hand\n\n" + LOG.replace("\n", "\n,,,,\n\n# note\n"),
    "other order": each_line(lambda cells: ",".join(["x", *reversed(cells)])),
    "capitals": HEADER.upper() + ROWS.replace("read", "Read"),
    "no header": ROWS,
    "commented header": "# " + LOG,
    "header twice": LOG.replace("launch", HEADER + "launch"),
    "short rows": each_line(lambda cells: ",".join(cells).rstrip(",")),
    "thousands": LOG.replace("268435456", '"268,435,456"').replace("4096", '"4,096"'),
    "floats": LOG.replace("4096", "4096.0").replace("268435456", "2.68435456E+08"),
    "exponents": LOG.replace("4096", "4.096E+03"),
    "exponents after commas": LOG.replace(",", ";").replace("4096", "4,096E+03"),
    "units and hex": LOG.replace("268435456", "256MiB").replace("4096", "0x1000"),
    "missing values": LOG.replace(",,,", ",NA,NA,NA"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_as_people_save_it_a_log_gives_the_same_recording(tmp_path, variant):
    clean = imported(tmp_path, LOG, "clean")
    assert imported(tmp_path, VARIANTS[variant]).read_bytes() == clean.read_bytes()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named_by_the_user(tmp_path, encoding):
    log, output = tmp_path / "saved.csv", tmp_path / "saved.umt"
    text = LOG.replace("csr", "größe")
    log.write_text(text, encoding)
    assert "--encoding" in umtune("import", log, "-o", output, status=1).stderr
    umtune("import", log, "-o", output, "--encoding", encoding)
    assert output.read_bytes() == imported(tmp_path, text).read_bytes()


def test_a_launch_that_other_rows_cut_counts_once(tmp_path):
    rows = "launch,k\nalloc,a,0,64\nread,a,0,8\ncpu-read,a,0,4\nwrite,a,0,16\nlaunch,idle\n"
    result = shown(tmp_path, HEADER + rows)
    assert result["launches"] == 2
    assert picked(result["kernels"][0], "launches", "read_bytes", "written_bytes") == (1, 8, 16)


@given(st.lists(st.tuples(st.integers(0, MIB - 1), st.integers(0, 3 * PAGE)), max_size=8))
def test_any_ranges_give_exact_bytes_and_pages(tmp_path_factory, ranges):
    rows = "".join(f"read,a,{offset},{size}\n" for offset, size in ranges)
    result = shown(tmp_path_factory.mktemp("log"), f"{HEADER}alloc,a,0,2M\nlaunch,k\n{rows}")
    pages = {
        page
        for offset, size in ranges
        if size
        for page in range(offset // PAGE, (offset + size - 1) // PAGE + 1)
    }
    expected = (sum(size for _, size in ranges), len(pages) * PAGE)
    assert picked(result["objects"][0], "read_bytes", "touched_bytes") == expected


START = HEADER + "alloc,a,0,4096\nlaunch,k\n"


@pytest.mark.parametrize(("text", "message"), [
    ("", "is empty"),
    ("address,size\n1,2\n", "has no header"),
    (START + "load,a,0,4", "line 4: 'load' is no op"),
    (START + "read,b,0,4", "line 4: 'b' was never allocated"),
    (START + "free,a\nread,a,0,4", "line 5: 'a' was freed already"),
    (START + "alloc,a,0,4", "allocated already"),
    (START + "read,a,4093,4", "past the end of 'a'"),
    (START + f"read,a,{2**64 - 1},4", "past the end of 'a'"),
    (START + "read,a,-1,4", "'-1' is not a whole number"),
    (START + "read,a,0,1.5", "'1.5' is not a whole number"),
    (START + "read,a,0", "has no bytes"),
    (START + 'alloc,b,0,4,"two\nlines"', "line 4: a quoted cell goes on"),
    (START + "read,,0,4", "has no name"),
    (START + "read,a,0,4.000", "may mean 4 or 4000"),
    (START + "alloc,b,0,2.68E+08", "seems rounded"),
    (START + "alloc,b,0,1,048,576", "more cells than the header"),
    (START + "read,a,0,1,024", "under group"),
    (START + "alloc,b,0,100T", "over the limit"),
    (START + "alloc,b,0,1T\nlaunch,k\nread,b,0,1T", "over the limit of 512 GiB"),
    (START + "x" * (2 * MIB), "over the limit of 1.00 MiB"),
    (HEADER + "alloc,a,0,4\nread,a,0,4", "before any launch"),
], ids=lambda value: value[-24:])  # fmt: skip
def test_a_bad_log_names_its_line_and_spares_the_output(tmp_path, text, message):
    log, output = tmp_path / "log.csv", tmp_path / "a.umt"
    log.write_text(text)
    output.write_text("precious")
    assert message in umtune("import", log, "-o", output, status=1).stderr
    assert output.read_text() == "precious"
    assert len(list(tmp_path.iterdir())) == 2


def test_wrong_calls(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text(LOG)
    assert "-o F.umt" in umtune("import", log, status=2).stderr
    assert "would be lost" in umtune("import", log, "-o", log, status=2).stderr
    assert "No space left" in umtune("import", log, "-o", "/dev/full", status=1).stderr
    assert log.read_text() == LOG
