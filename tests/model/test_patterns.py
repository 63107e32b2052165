"""Recordings that an H200 made of experiments/patterns, named PATTERN-MEBIBYTES. Those made with
--exact have had their access logs removed, which the model does not read."""

from pathlib import Path

import pytest
from harness import MIB
from model.cases import predict

RECORDINGS = Path(__file__).with_name("recordings")


def timed_seconds(name, machine, ratio):
    budget = int(int(name.split("-")[1]) * MIB / ratio)
    options = ("--phase", "timed", "--machine", machine, "--budget", budget)
    return predict(RECORDINGS / f"{name}.umt", *options)["seconds"]


@pytest.mark.parametrize(
    ("name", "machine", "ratio", "published"),
    [
        ("triad-192", "pcie3", 1.5, 5.108 / 128),  # of 24 GiB
        ("triad-192", "pcie3", 3, 10.285 / 256),  # of 48 GiB
        ("2dconv-8192", "pcie4", 1.5, 2.79),
        ("parts-2048", "pcie5", 1.5, 1.973 * 2048 / 48164),
    ],
)
def test_a_sweep_is_within_twice_its_published_time(name, machine, ratio, published):
    assert 0.5 < timed_seconds(name, machine, ratio) / published < 2


def test_a_row_for_each_thread_falls_off_the_cliff():
    fitting = timed_seconds("mvt-4096", "pcie4", 0.75)
    assert fitting == pytest.approx(1.07, rel=0.25)
    assert timed_seconds("mvt-4096", "pcie4", 1.15) == pytest.approx(2.22, rel=0.3)
    assert timed_seconds("mvt-4096", "pcie4", 1.3) > 100 * fitting
    assert timed_seconds("mvt-4096", "pcie4", 1.5) > 100 * fitting


@pytest.mark.parametrize("name", ["triad-192", "mvt-16", "parts-2048"])
@pytest.mark.parametrize("percent", [10, 50])
def test_sampling_moves_the_same_bytes_as_exact_counts(name, percent):
    def moved(stem):
        totals = predict(RECORDINGS / f"{stem}.umt", "--oversubscribe", percent)["totals"]
        return totals["h2d_bytes"] + totals["d2h_bytes"]

    assert moved(name) == pytest.approx(moved(f"{name}--exact"), rel=0.15)
