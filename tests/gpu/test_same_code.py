"""Recording never changes which code runs, however the program was built."""

import pytest
from harness import ROOT, run, umtune, umtune_json

pytestmark = pytest.mark.gpu

CASES = ["variables", "architecture", "rounding", "handover", "pointers"]
HOPPER = "-gencode=arch=compute_90a,code=sm_90a"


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
def test_results_are_those_without_umtune(tmp_path, flags, traced_share):
    if run("__nvcc_device_query").stdout.strip() != "90":
        pytest.skip("these builds are for sm_90")
    program, source = tmp_path / "app", ROOT / "tests/gpu/module_state.cu"
    run("nvcc", *flags.split(), f"-I{ROOT}/include", source, "-o", program)
    recorded = umtune("record", "-o", tmp_path / "a.umt", "--", program, *CASES)
    assert recorded.stdout == run(program, *CASES).stdout
    shown = umtune_json("show", tmp_path / "a.umt")
    assert shown["traced_share"] == traced_share, shown["kernels"]
