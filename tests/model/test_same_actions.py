"""The runtime, on the fake driver, and the model take the same actions for the same program."""

import json

import pytest
from harness import MIB, TEST_BIN, by_name, run, umtune_json
from model.cases import predict

LAYERS, LAYER_MIB, READS, PASSES = 6, 16, 8, 3
LINK, DEVICE = 50e9, 1e15  # the fake's bytes a second


def program(carved=False):
    """Each layer is read several times in a row. It is an allocation, or a part of one."""
    if carved:
        script = [f"alloc pool {LAYERS * LAYER_MIB}M"]
        places = [f"pool {i * LAYER_MIB}M {LAYER_MIB}M" for i in range(LAYERS)]
    else:
        places = [f"layer{i}" for i in range(LAYERS)]
        script = [f"alloc {place} {LAYER_MIB}M" for place in places]
    for turn in range(PASSES):
        for i, place in enumerate(places):
            script += [f"read pass{turn}_layer{i} {place}", "sync"] * READS
    return script


@pytest.mark.parametrize("carved", [False, True])
@pytest.mark.parametrize("rules", ["", "host layer0\nhost pool range 0..16MiB\n"])
@pytest.mark.parametrize("backend", ["pinned", "moving"])
def test_each_kernel_finds_the_same_bytes_on_the_host(fake, backend, rules, carved):
    plan, script = fake.folder / "a.plan", program(carved)
    plan.write_text(f"backend {backend}\nbudget 48MiB\n{rules}reuse * * 1\n")
    machine = fake.folder / "fake.machine"
    # The policy expects PCIe 5 of the fake's link, and requests then set its real rate.
    machine.write_text(
        f"umtune-machine 1\nread_bytes 51e9\nread_requests {LINK / 128}\nnear_gain 1"
    )
    fake.env["FAKE_GPU_SPEED"] = int(DEVICE / 1e9)
    fake.record(script)
    predicted = predict(fake.recording, "--plan", plan, "--machine", machine)
    fake.umtune("run", "--plan", plan, "-o", "real.umt", "--json-file=real.json", script=script)
    real = json.loads((fake.folder / "real.json").read_text())

    def remote_mib(kernel):
        in_memory = READS * LAYER_MIB * MIB / DEVICE
        return 2 * round((kernel["seconds"] - in_memory) / (1 / LINK - 1 / DEVICE) / (2 * MIB))

    kernels = by_name(umtune_json("show", fake.folder / "real.umt")["kernels"])
    assert {name: remote_mib(kernel) for name, kernel in kernels.items()} == {
        name: kernel["remote_bytes"] / MIB for name, kernel in by_name(predicted["kernels"]).items()
    }
    assert real["h2d_bytes"] == predicted["totals"]["h2d_bytes"]
    assert (real["h2d_bytes"] > 0) == (backend == "moving")


def test_both_split_a_graph_that_exceeds_the_budget(fake):
    plan, steps = fake.folder / "a.plan", [step for step in program() if step != "sync"]
    plan.write_text("backend moving\nbudget 48MiB\nreuse * * 1\n")
    one_pass = steps[LAYERS : LAYERS + LAYERS * READS]
    script = [*steps[:LAYERS], "capture", *one_pass, "instantiate", *["replay"] * PASSES, "sync"]
    fake.env["FAKE_GPU_SPEED"] = int(DEVICE / 1e9)
    fake.record(script)
    fake.umtune("run", "--plan", plan, "--json-file=real.json", script=script)
    moved = json.loads((fake.folder / "real.json").read_text())["h2d_bytes"]
    assert moved > 2 * 48 * MIB
    predicted = predict(fake.recording, "--plan", plan)["totals"]["h2d_bytes"]
    assert predicted == pytest.approx(moved, rel=0.15)


@pytest.mark.parametrize(
    "lines", ["host layer0\nprefetch layer1\nread-mostly layer2\n", "reuse * * 8\n"]
)
def test_the_same_advice_and_prefetches_are_given(fake, lines):
    plan = fake.folder / "a.plan"
    plan.write_text(f"backend managed\nbudget 48MiB\n{lines}")
    fake.record(program())
    fake.calls()
    fake.umtune("run", "--plan", plan, script=program())
    calls = [
        c.removesuffix(" MANAGED") for c in fake.calls() if c.startswith(("advise", "prefetch"))
    ]
    assert len(calls) > LAYERS
    assert calls == run(TEST_BIN / "print_actions", fake.recording, plan).stdout.splitlines()


@pytest.mark.parametrize(("waits", "share"), [([], 0.5), (["after done"], 1)])
def test_a_run_sees_whether_its_streams_overlap(fake, waits, share):
    script = ["alloc a 64M", "in one", "read look a", "sync", "gate", "read look a", "event done"]
    script += ["in two", *waits, "read look a", "open", "sync context"]
    fake.umtune("run", "-o", fake.recording, script=script, env={"FAKE_GPU_SPEED": "1"})
    shown = fake.show()
    one = shown["kernel_seconds"] / 3
    assert shown["elapsed_seconds"] == pytest.approx(one + share * 2 * one, rel=0.2)
