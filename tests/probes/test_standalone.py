"""Which code `record` compiles, when, and from what."""

import re
from shutil import which

import pytest
from harness import MIB, ROOT, TEST_BIN, by_name, run

HEADER = ".version 8.0\n.target sm_75\n.address_size 64\n"
KERNEL = """.visible .entry %s(.param .u64 address, .param .u64 bytes, .param .u64 kind)
{
.reg .b64 a;
ld.param.u64 a, [address];
%s
st.global.u64 [a], a;
}
"""


def standalone(folder, kernel, *options):
    ptx = run(TEST_BIN / "standalone_ptx", folder / "m.ptx", kernel).stdout
    (folder / "k.ptx").write_text(ptx)
    run("ptxas", "-arch=sm_90a", *options, "k.ptx", cwd=folder)
    return ptx


def borrowed(ptx):
    return set(re.findall(r"ld\.const\.u64 (\S+), \[__umtune_variables", ptx))


@pytest.mark.parametrize("flag", ["-lineinfo", "-G"])
def test_a_kernel_assembles_alone_and_owns_none_of_the_programs_variables(tmp_path, flag):
    source = ROOT / "tests/gpu/module_state.cu"
    run("nvcc", "-ptx", "-arch=sm_90a", flag, f"-I{ROOT}/include", source, "-o", tmp_path / "m.ptx")
    ptx = standalone(tmp_path, "fill_table", *(["-g"] if flag == "-G" else []))
    assert re.findall(r"\.entry (\w+)", ptx) == ["fill_table__umtune1"]
    assert borrowed(ptx) == {"total", "table", "weights", "_ZZ5weighPKiiE5calls"}
    owned = re.findall(r"^(?:\.\w+ )?\.(?:global|const) .* ([\w$]+)\[", ptx, re.MULTILINE)
    assert owned and all(re.match(r"\$str|__unnamed|__umtune", name) for name in owned)
    assert "table_end" in borrowed(standalone(tmp_path, "read_table"))
    assert "setmaxnreg" in (tmp_path / "m.ptx").read_text()
    assert "setmaxnreg" not in standalone(tmp_path, "give_up_registers")


def test_names_are_told_from_opcodes_and_registers_however_the_text_is_laid_out(tmp_path):
    variables = ".global .u64 unused, min[2] = {1, 2};\n.const .u64 c;\n"
    body = ".loc 1 2 3 ld.const.u64 a, [c]; add.u64 a, a, 8; ld.u64 a, [min+8];"
    others = KERNEL % ("add", "") + KERNEL % ("a", "")
    text = HEADER + '.file 1 "m.cu"\n' + variables + others + KERNEL % ("k", body)
    (tmp_path / "m.ptx").write_text(text)
    ptx = standalone(tmp_path, "k")
    assert borrowed(ptx) == {"c", "min"}
    assert re.search(r"^[^/\n]*ld.global.nc.u64 a, \[c\]", ptx, re.MULTILINE)


def test_bulk_copies_get_probes_of_their_direction_and_rank(tmp_path):
    source = ROOT / "tests/gpu/bulk_copies.cu"
    run("nvcc", "-ptx", "-arch=sm_90", f"-I{ROOT}/include", source, "-o", tmp_path / "m.ptx")
    probe = r"@%umt_go call __umtune1_(box|rows), \(%umt_view, (\w+), %umt_wide, (3,)?"
    boxes = re.findall(probe, standalone(tmp_path, "copy_boxes"))
    assert boxes == [("box", "0", "3,"), ("box", "0x1", "3,")]
    ranges = re.findall(probe, standalone(tmp_path, "copy_chunks"))
    assert ranges == [("rows", "0", ""), ("rows", "0x1", "")]


def record(fake, text, *script, loader="library", **env):
    (fake.folder / "m.ptx").write_text(HEADER + text)
    loads = [f"load {name} {loader} m.ptx" for name in re.findall(r"\.entry (\w+)", text)]
    done = fake.record([*loads, "alloc a 1M", *script, "sum a"], env=env)
    assert done.stdout == f"a: {len(script) * MIB // 4}\n"
    return {name: row.get("untraced") for name, row in by_name(fake.show()["kernels"]).items()}


def compiled(fake):
    return [call.split()[1:] for call in fake.calls() if call.startswith("compile")]


def test_only_the_kernels_that_run_are_compiled_and_each_once(fake):
    record(fake, "".join(KERNEL % (name, "") for name in "xyz"), "write y a", "write y a")
    assert compiled(fake) == [["y__umtune1"]]


def test_a_kernel_that_the_program_loads_beforehand_gets_its_copy_then(fake):
    record(fake, KERNEL % ("x", ""), loader="module")
    assert compiled(fake) == [["x__umtune1"]]


@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
@pytest.mark.parametrize(
    "fault, cause",
    [
        ("refused_by_the_compiler.b64 a;", "INVALID_PTX"),
        (".global .u32 mine;", "would not share"),
    ],
)
def test_a_kernel_that_cannot_have_probes_costs_only_its_own_trace(fake, loading, fault, cause):
    text = KERNEL % ("good", "") + KERNEL % ("bad", fault)
    untraced = record(fake, text, "write bad a", "write good a", CUDA_MODULE_LOADING=loading)
    assert cause in untraced["bad"] and not untraced["good"]


def test_a_module_that_calls_through_pointers_is_probed_in_its_own_place(fake):
    text = KERNEL % ("x", "p: .callprototype ()_ (); call a, (), p;")
    assert not record(fake, text, "write x a")["x"]
    assert compiled(fake) == [["x", "x__umtune1"]]


def record_fatbin(fake, *flags, **env):
    (fake.folder / "k.cu").write_text('extern "C" __global__ void k(int *a) { *a = 1; }')
    run("nvcc", *flags, "-fatbin", "k.cu", cwd=fake.folder)
    fake.record(["load k library k.fatbin", "alloc a 1M", "write k a"], env=env)
    return by_name(fake.show()["kernels"])["k"].get("untraced")


def test_older_ptx_never_runs_in_the_place_of_the_cards_own_code(fake):
    flags = ["-gencode=arch=compute_90,code=sm_90", "-gencode=arch=compute_75,code=compute_75"]
    assert "code=compute_90" in record_fatbin(fake, *flags)
    assert not compiled(fake)


def test_the_assembler_gets_the_options_of_the_build_or_the_kernel_runs_untraced(fake):
    flags = ["-arch=sm_90", "-fmad=false"]
    untraced = record_fatbin(fake, *flags, PATH="/nowhere", CUDA_HOME="/nowhere")
    assert "--fmad=false" in untraced and "set CUDA_HOME" in untraced
    assert not compiled(fake)
    spy = fake.folder / "bin/ptxas"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" > {fake.folder}/asked\nexec {which("ptxas")} "$@"\n')
    spy.chmod(0o755)
    assert not record_fatbin(fake, *flags, CUDA_HOME=fake.folder)
    assert (fake.folder / "asked").read_text().startswith("-arch=sm_90 --fmad=false ")
