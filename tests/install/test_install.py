"""An installation works from any place, without the checkout."""

import re
import shutil
import sys

import pytest
from harness import BUILD, PRELOAD, PUPPET, ROOT, by_name, run

LOG = ROOT / "tests/fuzz/seeds/log/plain.csv"
WITH_OUR_PYTHON = {"UMTUNE_PYTHON": sys.executable}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture
def umtune(prefix, tmp_path):
    def call(*arguments, **options):
        return run(prefix / "bin/umtune", *arguments, cwd=tmp_path, **options)

    call("import", LOG, "-o", "a.umt")
    return call


def test_tune_and_report_work_after_a_move(umtune, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit('taken from the working folder')")
    umtune("tune", "a.umt", "--budget", "4M", "-o", "a.plan")
    umtune("import", "-", "-o", "idle.umt", input="launch,idle,,")
    umtune("report", "idle.umt", env=WITH_OUR_PYTHON)
    assert (tmp_path / "a.plan").stat().st_size > 0
    page = (tmp_path / "report.html").read_text()
    assert "Which objects hurt?" in page
    assert ("Chart.js v" in page) == (BUILD / "share/umtune/chart.min.js").exists()


def test_it_holds_the_preload_library_if_one_was_built(prefix):
    library = "lib/libumtune-preload.so"
    assert (prefix / library).exists() == (BUILD / library).exists()


needs_preload = pytest.mark.skipif(not PRELOAD.exists(), reason="built without CUDA")


@needs_preload
def test_the_preload_library_needs_glibc_alone_and_exports_only_hooks(prefix):
    library = prefix / "lib" / PRELOAD.name
    needed = set(re.findall(r"NEEDED +(?:lib)?([a-z0-9]+)", run("objdump", "-p", library).stdout))
    assert "c" in needed and needed <= {"c", "m", "dl", "pthread", "ld", "asan", "ubsan", "tsan"}
    exported = run("nm", "-Dj", "--defined-only", library).stdout
    assert "cuLaunchKernel" in exported and not re.search("ZSTD|LZ4|demangle|umt_", exported)


@needs_preload
def test_tune_and_run_work_without_libdw_and_name_objects_as_with_it(prefix, fake, tmp_path):
    (tmp_path / "lacking").mkdir()
    for name in ("dw", "elf", "zstd", "lz4"):  # the loader finds these first, and fails
        (tmp_path / f"lacking/lib{name}.so.1").touch()
    env = {"LD_LIBRARY_PATH": f"{tmp_path / 'lacking'}:{fake.env['LD_LIBRARY_PATH']}"}

    def installed(*arguments):
        script = ["alloc _a 8M", "write fill _a", "sum _a"]
        return fake.run(prefix / "bin/umtune", *arguments, "--", PUPPET, *script, env=env)

    installed("tune", "--budget=4M", "--backend=pinned", "-o", "a.plan")
    assert installed("run", "--plan", "a.plan").stdout == "_a: 2097152\n"
    installed("record", "-o", fake.recording)
    assert by_name(fake.show()["objects"])["allocate@1"]["site"].startswith("puppet+0x")


def test_python_comes_from_the_variable_then_from_beside_then_from_the_path(prefix, tmp_path):
    def fake_python(path):
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\necho {path.parent.name}\n")
        path.chmod(0o755)
        return path

    def chosen(variable):
        env = {"UMTUNE_PYTHON": variable, "PATH": tmp_path / "path"}
        return run(command, "report", ROOT / "tests/recording/format1.umt", env=env).stdout.strip()

    (tmp_path / "beside").mkdir()
    command = shutil.copy(prefix / "bin/umtune", tmp_path / "beside")
    fake_python(tmp_path / "path/python3")
    assert chosen("") == "path"
    fake_python(tmp_path / "beside/python3")
    assert chosen("") == "beside"
    assert chosen(fake_python(tmp_path / "variable/python")) == "variable"


def test_a_python_that_is_missing_or_bare_gets_its_cure(umtune, tmp_path):
    missing = umtune("report", "a.umt", env={"UMTUNE_PYTHON": tmp_path / "none"}, status=1)
    assert "set UMTUNE_PYTHON" in missing.stderr
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare")
    env = {"UMTUNE_PYTHON": tmp_path / "bare/bin/python", "PYTHONPATH": ""}
    assert "pip install matplotlib" in umtune("report", "a.umt", env=env, status=1).stderr


def test_cmake_finds_the_header(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(app C)\nfind_package(umtune 0.1 REQUIRED)\n"
        "add_executable(app app.c)\ntarget_link_libraries(app umtune::umtune)\n"
    )
    (tmp_path / "app.c").write_text('#include <umtune.h>\nint main(void) { umtune_name("a", 0); }')
    run("cmake", "-G", "Ninja", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", tmp_path)
    run(tmp_path / "app")
