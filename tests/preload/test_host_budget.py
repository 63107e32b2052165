"""The default host budget, on machines made of a few files."""

import pytest
from harness import GIB, TEST_BIN, run

V2, V1 = "sys/fs/cgroup/job", "sys/fs/cgroup/memory/job"
MACHINES = {
    "no cgroup": ({}, 64),
    "a limit on the job, not on its step": (
        {
            "proc/self/cgroup": "0::/job/step\n",
            f"{V2}/step/memory.max": "max\n",
            f"{V2}/memory.max": 20 * GIB,
            f"{V2}/memory.stat": f"anon {4 * GIB}\nfile {9 * GIB}\n",
        },
        16,
    ),
    "a container": ({"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": 8 * GIB}, 8),
    "a limit above RAM": ({"proc/self/cgroup": "0::/job\n", f"{V2}/memory.max": 99 * GIB}, 64),
    "version 1": (
        {
            "proc/self/cgroup": "5:cpu:/other\n4:memory:/job\n0::/\n",
            f"{V1}/memory.limit_in_bytes": 10 * GIB,
            f"{V1}/memory.stat": f"rss 0\ntotal_rss {2 * GIB}\n",
        },
        8,
    ),
}


@pytest.mark.parametrize("machine", MACHINES)
def test_it_is_the_least_that_ram_and_any_cgroup_leave(tmp_path, machine):
    files, gibibytes = MACHINES[machine]
    meminfo = f"MemTotal: {128 << 20} kB\nMemAvailable: {64 << 20} kB\n"
    for name, text in {"proc/meminfo": meminfo, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    assert int(run(TEST_BIN / "host_allowance", tmp_path).stdout) == gibibytes * GIB * 15 // 16
