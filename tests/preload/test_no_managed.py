"""Under UMTUNE_NO_MANAGED no managed request reaches the driver, by any route.

Each test first shows that the same request does reach it with the variable unset.
"""

import pytest
from harness import MIB, PRELOAD, PUPPET, by_name, run

NO_MANAGED = {"UMTUNE_NO_MANAGED": "1"}
ROUTES = ["linked", "handle", "default", "next", "proc-address", "per-thread"]
NOT_SUPPORTED = "error 801"
MANAGED_VARIABLE = '__managed__ int total; extern "C" __global__ void add() { total++; }'


def preloaded(fake, script, env):
    """Loads the library by hand, with none of the command's settings."""
    done = fake.run(PUPPET, *script, env={"LD_PRELOAD": PRELOAD, **env}, status=None)
    return done, [call for call in fake.calls() if "MANAGED" in call]


@pytest.mark.parametrize("route", ROUTES)
def test_managed_memory_is_served_from_the_host(fake, route):
    script = [f"route {route}", "alloc-managed a 1M", "advise a 1", "prefetch a"]
    script += ["cpu-write a", "write fill a", "sum a", "free a"]
    assert len(preloaded(fake, script, {})[1]) == 3
    done, requests = preloaded(fake, script, NO_MANAGED)
    assert (done.returncode, done.stdout, requests) == (0, f"a: {MIB // 4}\n", [])


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("way", ["pool", "default-pool", "current-pool", "graph-node", "mapping"])
def test_managed_pools_are_refused(fake, route, way):
    script = [f"route {route}", f"ask-managed {way}"]
    assert preloaded(fake, script, {})[1]
    done, requests = preloaded(fake, script, NO_MANAGED)
    assert NOT_SUPPORTED in done.stdout and "UMTUNE_NO_MANAGED" in done.stderr
    assert not requests


@pytest.fixture(scope="module", params=["ptx", "cubin", "fatbin"])
def managed_module(request, tmp_path_factory):
    source = tmp_path_factory.mktemp("module") / "total.cu"
    source.write_text(MANAGED_VARIABLE)
    image = source.with_suffix(f".{request.param}")
    run("nvcc", "-arch=sm_90", f"-{request.param}", source, "-o", image)
    return image


@pytest.mark.parametrize("route", ["linked", "handle", "proc-address"])
@pytest.mark.parametrize("loader", ["library", "module", "file"])
def test_modules_with_managed_variables_are_refused(fake, route, loader, managed_module):
    script = [f"route {route}", f"load add {loader} {managed_module}"]
    for env, status, loads in ({}, 0, 1), (NO_MANAGED, 3, 0):
        done = fake.run(PUPPET, *script, env={"LD_PRELOAD": PRELOAD, **env}, status=status)
        assert sum(call.startswith("load") for call in fake.calls()) == loads
    assert NOT_SUPPORTED in done.stdout and "total" in done.stderr


def test_a_forked_child_gets_none_either(fake):
    script = ["alloc a 1M", "fork", "try alloc-managed b 1M", "end"]
    assert preloaded(fake, script, {})[1]
    assert not preloaded(fake, script, NO_MANAGED)[1]


def test_no_plan_moves_emulated_memory_to_the_device(fake):
    script = ["alloc-managed a 8M", "cpu-write a", "write fill a"]
    fake.record(script, "--policy", "a=device", "--budget", "64M", env=NO_MANAGED)
    assert not [call for call in fake.calls() if "MANAGED" in call or " device " in call]
    assert by_name(fake.show()["objects"])["a"]["written_bytes"] == 8 * MIB


def test_a_recording_tells_whether_a_program_asks_for_managed_memory(fake):
    for step, asks in ("alloc a 1M", 0), ("alloc-managed a 1M", 1), ("try ask-managed pool", 1):
        fake.record([step, "alloc b 1M", "read look b"], env=NO_MANAGED)
        assert fake.show()["managed_requests"] == asks


def test_the_managed_back_end_refuses_before_the_driver_is_opened(fake):
    done = fake.umtune(
        "run", "--backend", "managed", script=["say hello"], env=NO_MANAGED, status=None
    )
    assert done.returncode and "UMTUNE_NO_MANAGED" in done.stderr
    assert not done.stdout and not fake.calls()
