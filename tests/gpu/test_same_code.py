"""Recording never changes which code runs, however the program was built."""

import pytest
from harness import ROOT, by_name, run, umtune, umtune_json

pytestmark = pytest.mark.gpu

CASES = ["variables", "architecture", "rounding", "handover", "pointers"]
HOPPER = "-gencode=arch=compute_90a,code=sm_90a"


@pytest.fixture
def build(tmp_path):
    if run("__nvcc_device_query").stdout.strip() != "90":
        pytest.skip("these builds are for sm_90")

    def program(source, *flags):
        run("nvcc", *flags, f"-I{ROOT}/include", ROOT / "tests/gpu" / source, cwd=tmp_path)
        return tmp_path / "a.out"

    return program


@pytest.mark.parametrize(
    "flags, traced_share",
    [
        ("-arch=sm_90", 1),
        ("-arch=sm_90 -fmad=false -lineinfo", 1),
        ("-arch=sm_90 -G", 1),
        ("-arch=sm_90 -DWITH_POINTERS", 1),
        ("-gencode=arch=compute_75,code=[sm_90,compute_75]", 1),
        (f"{HOPPER} -gencode=arch=compute_90a,code=compute_90a", 1),
        (f"{HOPPER} -gencode=arch=compute_90,code=compute_90", 0),
        ("-gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_75,code=compute_75", 0),
    ],
)
def test_results_are_those_without_umtune(tmp_path, build, flags, traced_share):
    program = build("module_state.cu", *flags.split())
    recorded = umtune("record", "-o", tmp_path / "a.umt", "--", program, *CASES)
    assert recorded.stdout == run(program, *CASES).stdout
    shown = umtune_json("show", tmp_path / "a.umt")
    assert shown["traced_share"] == traced_share, shown["kernels"]


def test_bulk_copies_are_counted_to_the_byte(tmp_path, build):
    umtune("record", "-o", tmp_path / "a.umt", "--", build("bulk_copies.cu", "-arch=sm_90"))
    objects = by_name(umtune_json("show", tmp_path / "a.umt")["objects"])
    counted = {name: (row["read_bytes"], row["written_bytes"]) for name, row in objects.items()}
    size = objects["first"]["bytes"]
    assert counted == {"first": (size, 0), "second": (size, size), "third": (0, size)}
