"""An installation works from any place, without the checkout."""

import shutil
import sys

import pytest
from harness import BUILD, ROOT, run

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
    assert "Which objects hurt?" in (tmp_path / "report.html").read_text()


def test_it_holds_the_preload_library_if_one_was_built(prefix):
    library = "lib/libumtune-preload.so"
    assert (prefix / library).exists() == (BUILD / library).exists()


def test_python_comes_from_the_variable_then_from_beside_then_from_the_path(prefix, tmp_path):
    def stand_in(path):
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\necho {path.parent.name}\n")
        path.chmod(0o755)
        return path

    def chosen(variable):
        env = {"UMTUNE_PYTHON": variable, "PATH": tmp_path / "path"}
        return run(command, "report", ROOT / "tests/recording/format1.umt", env=env).stdout.strip()

    (tmp_path / "beside").mkdir()
    command = shutil.copy(prefix / "bin/umtune", tmp_path / "beside")
    stand_in(tmp_path / "path/python3")
    assert chosen("") == "path"
    stand_in(tmp_path / "beside/python3")
    assert chosen("") == "beside"
    assert chosen(stand_in(tmp_path / "variable/python")) == "variable"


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
