"""No-managed mode refuses what it cannot read, so it must read NVIDIA's own libraries."""

import json
import shutil
from pathlib import Path

import pytest
from harness import TEST_BIN, run


@pytest.mark.parametrize("name", ["libcublas", "libcusolver"])
def test_nvidias_libraries_declare_no_managed_variable(name):
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parent.parent
    library = next(toolkit.glob(f"lib*/{name}.so*"), None)
    if not library:
        pytest.skip(f"the toolkit has no {name}")
    fatbins = json.loads(run(TEST_BIN / "image_survey", library, 90).stdout)
    assert len(fatbins) > 10
    assert {fatbin["refusal"] for fatbin in fatbins} == {None}
