"""The text reader that all readers share."""

import gzip
import subprocess

import pytest
from harness import KIB, MIB, TEST_BIN, run
from hypothesis import given
from hypothesis import strategies as st

CHUNK = 256 * KIB
PROGRAM = TEST_BIN / "print_input"


def printed(mode, content, *encoding):
    """In bytes, as Python's text mode would hide a stray CR."""
    return subprocess.run(
        [PROGRAM, mode, "-", *encoding], input=content, capture_output=True, check=True
    ).stdout


def assert_reads_as(content, lines, *encoding):
    numbered = "".join(f"{n} {len(line.encode())} {line}\n" for n, line in enumerate(lines, 1))
    assert printed("lines", content, *encoding) == numbered.encode()
    assert printed("whole", content, *encoding).removesuffix(b"\n") == "\n".join(lines).encode()


@given(
    lines=st.lists(st.text("ab \t,é語😀"), max_size=5).map(lambda lines: ["id", *lines, "end"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-16", "utf-16le", "utf-16be", "gb18030"]),
    mark=st.sampled_from(["", "\ufeff"]),
    last_newline=st.booleans(),
    zipped=st.booleans(),
)
def test_every_way_to_save_a_text_reads_the_same(
    lines, newline, encoding, mark, last_newline, zipped
):
    content = (mark + newline.join(lines) + newline * last_newline).encode(encoding)
    option = [] if encoding == "utf-8" else [encoding]
    assert_reads_as(gzip.compress(content) if zipped else content, lines, *option)


def test_a_newline_or_a_character_may_straddle_two_chunks():
    lines = ["a" * (CHUNK - 1), "b" * (CHUNK + 5), "c"]
    assert_reads_as("\r\n".join(lines).encode(), lines)
    lines = ["a" * (CHUNK // 2 - 1) + "😀"]
    assert_reads_as(lines[0].encode("utf-16-le"), lines, "utf-16le")
    for cut in (1, 2):
        lines = ["a" * (CHUNK - cut - 1), "", "b"]
        assert_reads_as(f"{lines[0]}\n\ufeff\nb".encode(), lines)


def test_joined_gzip_files_are_one_text():
    assert_reads_as(gzip.compress(b"a\n") + gzip.compress(b"b\n"), ["a", "b"])


def test_an_empty_file_has_no_lines():
    assert_reads_as(b"", [])


ZIPPED = gzip.compress(b"".join(b"%d\n" % n for n in range(1000)))


@pytest.mark.parametrize("mode", ["lines", "whole"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ZIPPED[:-200], "truncated"),
        (ZIPPED[:-3], "truncated"),
        (ZIPPED[:-8] + bytes(4) + ZIPPED[-4:], "damaged"),
        ("abc".encode("utf-16"), "--encoding UTF-16"),
        (b"PK\x03\x04\x00\x00", "not text"),
    ],
    ids=["half", "trailer", "checksum", "utf-16", "binary"],
)
def test_damage_is_named(tmp_path, mode, content, cause):
    (tmp_path / "input").write_bytes(content)
    message = run(PROGRAM, mode, tmp_path / "input", status=1).stderr
    assert cause in message
    assert str(tmp_path / "input") in message


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        ("abc".encode("utf-16")[:-1], "UTF-16", "not UTF-16, or is cut short"),
        ("a😀".encode("utf-16")[:-2], "UTF-16", "not UTF-16, or is cut short"),
        ("größe".encode("cp1252"), "UTF-8", "not UTF-8"),
        (b"a", "Klingon", "iconv -l"),
    ],
)
def test_a_wrong_encoding_is_named(tmp_path, content, encoding, cause):
    (tmp_path / "input").write_bytes(content)
    assert cause in run(PROGRAM, "lines", tmp_path / "input", encoding, status=1).stderr


def test_unreadable_paths_are_named(tmp_path):
    assert "No such file" in run(PROGRAM, "lines", tmp_path / "absent", status=1).stderr
    assert "Is a directory" in run(PROGRAM, "lines", tmp_path, status=1).stderr


def test_a_gzip_bomb_stops_at_the_limit(tmp_path):
    (tmp_path / "bomb").write_bytes(gzip.compress(b"a" * MIB) * 4096)
    assert "more than 1.00 MiB" in run(PROGRAM, "whole", tmp_path / "bomb", status=1).stderr
