"""`umtune ptx` and `umtune nvcc`, and the probes on a GPU."""

import re
import shutil
from pathlib import Path

import pytest
from harness import BIN, ROOT, TEST_BIN, run, umtune, umtune_json

KERNELS = Path(__file__).parent / "kernels.cu"
FORMS = (ROOT / "tests" / "fuzz" / "seeds" / "ptx" / "forms.ptx").read_text()
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
SUFFIX = "__umtune1"

needs_toolkit = pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc on the PATH")


def probe(folder, text):
    (folder / "in.ptx").write_bytes(text if isinstance(text, bytes) else text.encode())
    report = umtune_json("ptx", folder / "in.ptx", "-o", folder / "out.ptx")
    return report, (folder / "out.ptx").read_text()


def assemble(folder, architecture="sm_90"):
    done = run("ptxas", "-v", "-arch", architecture, folder / "out.ptx", "-o", folder / "out.cubin")
    assert "warning" not in done.stderr
    return {
        name: int(count)
        for name, count in re.findall(r"entry function '(\w+)'.*?Used (\d+) reg", done.stderr, re.S)
    }


def kernel(body, parameters=".param .u64 p"):
    registers = ".reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .pred %p;"
    return f"{HEADER}.entry k({parameters})\n{{ {registers}\n{body}\n}}\n"


def lines_marked(word):
    return [n for n, line in enumerate(FORMS.splitlines(), 1) if line.endswith(f"// {word}")]


@pytest.fixture(scope="module")
def kernels_ptx(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernels") / "kernels.ptx"
    run("nvcc", "-ptx", "-arch=compute_80", KERNELS, "-o", path)
    return path


def test_every_form_is_probed_or_named(tmp_path):
    report, _ = probe(tmp_path, FORMS)
    assert report["sites"] == len(lines_marked("site"))
    assert [site["line"] for site in report["skipped"]] == lines_marked("skipped")


def test_kernels_stay_as_they_are(tmp_path):
    _, probed = probe(tmp_path, FORMS)
    assert FORMS[FORMS.index(".visible .entry forms") :].rstrip() in probed
    assert f".visible .entry forms{SUFFIX}(" in probed


@pytest.mark.parametrize(
    "variant",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text + "\0\0\0",
        lambda text: re.sub(r"\s+", " ", re.sub(r"//.*", "", text)),
    ],
    ids=["bom", "crlf", "padded", "one line"],
)
def test_layout_does_not_matter(tmp_path, variant):
    assert probe(tmp_path, variant(FORMS))[0]["sites"] == len(lines_marked("site"))


def test_probing_twice_changes_nothing(tmp_path):
    _, once = probe(tmp_path, FORMS)
    report, twice = probe(tmp_path, once)
    assert report["had_probes"] and twice == once


def test_an_instrumented_kernel_gets_the_whole_heading_whatever_its_comments_hold(tmp_path):
    _, probed = probe(tmp_path, kernel("ret;").replace(".entry", ".entry /* \0 */"))
    assert f"*/ k{SUFFIX}(" in probed


def test_an_unknown_opcode_is_named_and_the_rest_probed(tmp_path):
    body = "ld.global.u32 %r1, [%rd1];\nteleport.global %r1, [%rd1];\nst.global.u32 [%rd1], %r1;"
    report, _ = probe(tmp_path, kernel(body))
    assert report["sites"] == 2
    assert report["skipped"] == [{"line": 7, "reason": "teleport: this opcode is unknown"}]


@pytest.mark.parametrize(
    ("between", "offset", "addresses"),
    [
        ("", 64, 1),
        ("", 1 << 17, 2),
        ("add.s64 %rd1, %rd1, 4;", 64, 2),
        ("ld.shared.v2.u64 {%rd2, %rd1}, [0];", 64, 2),
        ("setp.eq.u32 %p, %r1, 0;", 64, 2),
    ],
)
def test_accesses_share_an_address_only_while_it_holds(tmp_path, between, offset, addresses):
    body = f"@%p ld.global.u32 %r1, [%rd1]; {between} @%p ld.global.u32 %r2, [%rd1+{offset}];"
    _, probed = probe(tmp_path, kernel(body))
    assert len(re.findall(r"mov.u64 %umt_address\d+, %rd1;", probed)) == addresses


def test_a_kernel_with_full_parameters_gets_no_probes(tmp_path):
    report, probed = probe(tmp_path, kernel("ret;", ".param .align 8 .b8 p[4090]"))
    assert "no room" in report["skipped"][0]["reason"]
    assert f"k{SUFFIX}" not in probed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "line 1: expected '.version"),
        (b"\x7fELF", "is not PTX text"),
        (kernel("ret;")[:-3].encode(), "cut short"),
        (kernel("/* ret;").encode(), "line 6"),
        (kernel("ret;").replace("size 64", "size 32").encode(), "64-bit"),
    ],
)
def test_bad_input_names_the_line_and_keeps_the_old_output(tmp_path, text, message):
    (tmp_path / "in.ptx").write_bytes(text)
    (tmp_path / "out.ptx").write_text("old")
    done = umtune("ptx", tmp_path / "in.ptx", "-o", tmp_path / "out.ptx", status=1)
    assert message in done.stderr and "in.ptx" in done.stderr
    assert (tmp_path / "out.ptx").read_text() == "old"


def test_a_module_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "in.ptx").open("wb") as file:
        file.truncate(1 << 30)
    done = umtune("ptx", tmp_path / "in.ptx", "-o", tmp_path / "out.ptx", status=1)
    assert "512 MiB" in done.stderr


@needs_toolkit
def test_every_form_assembles(tmp_path):
    probe(tmp_path, FORMS)
    assert {f"forms{SUFFIX}", f"bare{SUFFIX}"} < assemble(tmp_path).keys()


@needs_toolkit
def test_compiled_kernels_assemble_and_fit_the_largest_block(tmp_path, kernels_ptx):
    report, _ = probe(tmp_path, kernels_ptx.read_text())
    assert report["skipped"] == []
    registers = assemble(tmp_path)
    assert f"gemm{SUFFIX}" in registers and max(registers.values()) <= 64


@needs_toolkit
def test_probes_assemble_for_every_architecture(tmp_path):
    known = re.findall(r"sm_(\d+)", run("nvcc", "--list-gpu-code").stdout)
    body = "ld.param.u64 %rd1, [p]; ld.u32 %r1, [%rd1]; red.global.add.u32 [%rd1+8], %r1;"
    for target in ("sm_60", "sm_70"):
        old = kernel(body).replace("8.0", "6.0").replace("sm_90", target)
        probe(tmp_path, old)
        for number in sorted(n for n in map(int, known) if n >= int(target[3:])):
            assert f"k{SUFFIX}" in assemble(tmp_path, f"sm_{number}")


@pytest.fixture
def small_source(tmp_path):
    source = tmp_path / "a b.cu"
    source.write_text(
        "__device__ __noinline__ int fetch(int *p) { return *p; }\n"
        'extern "C" __global__ void k(int *p) { p[threadIdx.x] = fetch(p); }\n'
    )
    return source


@needs_toolkit
@pytest.mark.parametrize("options", [["-O3", "-lineinfo"], ["-G"], ["-rdc=true"]])
def test_nvcc_builds_probes_in(tmp_path, small_source, options):
    umtune("nvcc", shutil.which("nvcc"), *options, "-cubin", small_source, "-o", tmp_path / "k")
    assert f".text.k{SUFFIX}".encode() in (tmp_path / "k").read_bytes()


@needs_toolkit
@pytest.mark.parametrize("options", [[], ["-rdc=true"]])
def test_nvcc_links_a_program_that_runs_without_umtune(tmp_path, small_source, options):
    small_source.write_text(small_source.read_text() + "int main() { return 7; }\n")
    umtune("nvcc", *options, "--no-compress", small_source, "-o", tmp_path / "program")
    assert f".text.k{SUFFIX}".encode() in (tmp_path / "program").read_bytes()
    run(tmp_path / "program", status=7)


@needs_toolkit
def test_nvcc_searches_the_folders_that_the_real_one_does(small_source):
    def folders(*compiler):
        listing = run(*compiler, "--dryrun", small_source).stderr
        return {Path(folder).resolve() for folder in re.findall(r'"-[IL]([^"]+)"', listing)}

    assert folders(BIN / "umtune", "nvcc") == folders("nvcc") != set()


@needs_toolkit
def test_nvcc_passes_on_errors_and_leaves_nothing_behind(tmp_path, small_source):
    small_source.write_text("__global__ void k() { missing(); }\n")
    (tmp_path / "tmp").mkdir()
    done = umtune("nvcc", "-ptx", small_source, status=None, env={"TMPDIR": tmp_path / "tmp"})
    assert done.returncode != 0 and "missing" in done.stderr
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_missing_nvcc_is_explained():
    done = run(BIN / "umtune", "nvcc", "a.cu", status=1, env={"PATH": "/nowhere"})
    assert "put nvcc on the PATH" in done.stderr


@pytest.mark.gpu
@needs_toolkit
def test_probes_count_known_traffic(kernels_ptx):
    assert run(TEST_BIN / "check_probes", kernels_ptx).stdout.endswith("\n0 failures\n")
