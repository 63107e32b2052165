import csv
import sys

import numpy as np
import pytest
from harness import BUILD, ROOT, TEST_BIN, run

pytestmark = pytest.mark.skipif(
    not (TEST_BIN / "fake_pcstable").exists(), reason="built without CUDA or the workloads"
)


def study(start, folder, name, *arguments, **env):
    script = ROOT / "experiments" / f"pcstable_{name}.py"
    done = start(sys.executable, script, "--quick", *arguments, "-o", folder / "out.csv", env=env)
    return list(csv.reader((folder / "out.csv").read_text().splitlines()))[1:], done.stderr


@pytest.fixture
def fake_study(fake):
    """Runs a study in a build whose umtune-pcstable has two fake cards."""
    (fake.folder / "bin").mkdir()
    (fake.folder / "bin" / "umtune-pcstable").symlink_to(TEST_BIN / "fake_pcstable")
    return lambda *words, **env: study(
        fake.run, fake.folder, *words, UMTUNE_BUILD=fake.folder, FAKE_GPUS=2, **env
    )


def test_levels_of_a_table_given_by_path(fake_study, tmp_path):
    walks = np.random.default_rng(1).normal(size=(500, 6)).cumsum(axis=1)
    np.savetxt(tmp_path / "=own.csv", walks, delimiter=",")
    rows, _ = fake_study("levels", tmp_path / "=own.csv", "--max-level", 1)
    assert [row[:3] for row in rows] == [
        ["'=own.csv", *cells]
        for cells in [("correlations", ""), ("level 0", "15"), ("level 1", "5"), ("all", "5")]
    ]


def test_memory_by_size_and_cards(fake_study):
    arguments = ["memory", "--sizes", "40,60", "--observations", 50, "--gpus", "0", "--gpus", "0,1"]
    cells = [(size, gpus) for size in ("40", "60") for gpus in ("0", "0,1")]
    rows, _ = fake_study(*arguments)
    assert [tuple(row[:3]) for row in rows] == [
        (*cell, memory) for cell in cells for memory in ("explicit", "managed")
    ]
    rows, warnings = fake_study(*arguments, UMTUNE_NO_MANAGED=1)
    assert [tuple(row[:3]) for row in rows] == [(*cell, "explicit") for cell in cells]
    assert "managed is skipped" in warnings


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["levels", "memory"])
def test_quick_studies_on_a_gpu(tmp_path, name):
    rows, _ = study(run, tmp_path, name, UMTUNE_BUILD=BUILD)
    assert len({row[0] for row in rows}) == 2
    assert all(float(row[-1]) > 0 for row in rows)


def test_the_true_cpdag_is_what_exact_tests_give(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    from pcstable_orientation import orient, true_cpdag

    arrows = np.zeros((7, 7), bool)
    arrows[[0, 0, 1, 2, 0, 3, 3, 4], [1, 2, 3, 3, 3, 4, 5, 5]] = True
    noise = np.random.default_rng(1).normal(size=(5000, 7))
    exact = np.linalg.qr(noise - noise.mean(axis=0))[0]
    np.savetxt(tmp_path / "data", exact @ np.linalg.inv(np.eye(7) - 0.4 * arrows), delimiter=",")
    truth = true_cpdag(arrows)
    assert "".join(truth.values()) == "-->>>>>-"
    assert orient(tmp_path / "data", "majority", tmp_path) == truth
