"""The logic of the workloads' benchmarks. Their programs here print times that they do not take."""

import json
import sys

from harness import BIN, ROOT, run


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def prints(report):
    return f"echo '{json.dumps(report)}'"


def bench(name, build, *options, status=0):
    program = ROOT / "experiments" / "bench" / f"{name}.py"
    return run(sys.executable, program, *options, env={"UMTUNE_BUILD": build}, status=status)


def test_louvain_takes_the_geometric_mean_of_the_graphs_that_a_peer_finished(tmp_path):
    times = {"cluster_seconds": 0.5, "seconds": 1}
    ours = prints({**times, "edges": 1, "device_peak_bytes": 1, "modularity": 0.75})
    save = f'exec {BIN}/umtune-louvain --generate mesh:vertices=9 --save "$5" "$1" "$6"'
    script(tmp_path / "bin" / "umtune-louvain", f'[ "$2" = --generate ] && {save}\n{ours}')
    trials = "case $2 in *skewed*) all='9 1 1e-05';; *planted*) all='4 3 5';; *) exit 1;; esac"
    line = 'echo "Cluster time: $time; Cut: 1; Modularity: 0.5; Labels: 2"'
    peer = script(tmp_path / "peer", f"{trials}\nfor time in $all; do {line}; done")
    printed = bench("louvain", tmp_path, "--quick", "--parts=speed", "--plouvain", peer).stdout
    assert "on 2 of 3 graphs: 4.00 times as fast as a geometric mean, from 2.00 to 8.00" in printed
    assert printed.count("+0.25000") == 2


def versions(folder, other_slope, status):
    for build, cholesky, slope in [("bin", 2, 1.0), ("other", 1, other_slope)]:
        stages = {"cholesky": cholesky, "solve": 1}
        report = {"seconds": 9, "seconds_by_stage": stages, "gradient": {"rho": slope}}
        script(folder / build / "umtune-gp", prints(report))
    return bench("versions", folder, folder / "other", "--only=gp", status=status)


def test_versions_gives_our_time_over_the_other(tmp_path):
    assert versions(tmp_path, 1.0, 0).stdout.split()[-5:] == ["3", "2", "1.5", "0.0%", "0.0%"]


def test_versions_fails_on_another_answer(tmp_path):
    assert "one run gave ['1'], and another ['1.001']" in versions(tmp_path, 1.001, 1).stderr
