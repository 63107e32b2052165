"""Which kernels `umtune ptx` takes for repeatable, and by which of their parameters."""

import pytest
from harness import umtune_json

# The parameters are in %a, %n and %x, and `data` is a word from memory.
KERNEL = """.version 8.0
.target sm_90
.address_size 64
.global .u32 variable;
.global .u32 __cudart_table[8];
.const .u32 constant;
.shared .u32 tile;
.func helper() {{ ret; }}
.entry k(.param .u64 array, .param .u32 count, .param .f32 scale)
{{
.reg .b64 %a, %b, %c; .reg .b32 %n, %x, %i, %j, data; .reg .pred %p, %q;
ld.param.u64 %a, [array];
ld.param.u32 %n, [count];
ld.param.f32 %x, [scale];
ld.global.u32 data, [%a];
mov.u32 %i, %tid.x;
{}
ret;
}}
"""
STORE = "st.global.u32 [%a], %x;"
STORE_AT_I = "mad.wide.u32 %b, %i, 4, %a; st.global.u32 [%b], %x;"
BY_DATA = "setp.eq.u32 %p, data, 0;"
BY_COUNT = "setp.ge.u32 %p, %i, %n;"

REPEATABLE = {
    "a stored value": (STORE_AT_I, [0]),
    "a guard": (f"{BY_COUNT} @!%p {STORE}", [0, 1]),
    "an early exit": (f"{BY_COUNT} @%p ret; {STORE}", [0, 1]),
    "a counted loop": (f"L: {STORE_AT_I} add.u32 %i, %i, 32; {BY_COUNT} @!%p bra L;", [0, 1]),
    "a shuffled index": (f"shfl.sync.idx.b32 %i, %n, 0, 31, -1; {STORE_AT_I}", [0, 1]),
    "a variable": ("st.global.u32 [variable], %n;", [0]),
    "data index shared memory": ("st.shared.u32 [data], %n;", [0]),
    "data skip arithmetic": (f"{BY_DATA} @%p bra A; add.u32 %x, %x, %n; A: {STORE}", [0]),
    "data repeat arithmetic": (f"L: shr.u32 data, data, 1; {BY_DATA} @!%p bra L; {STORE}", [0]),
    "data end the kernel": (f"{STORE} {BY_DATA} @%p ret; add.u32 %x, %x, 1;", [0]),
    "data choose a value": (
        f"{BY_DATA} @%p bra A; mov.u32 %x, 1; bra B; A: mov.u32 %x, 2; B: {STORE}",
        [0],
    ),
    "an assertion": (f"{BY_DATA} @%p bra A; call.uni __assertfail, (%a); A: {STORE}", [0]),
    "printing": (f"{BY_DATA} @%p call (%j), vprintf, (%a, %a); {STORE}", [0]),
    "the math library": (f"call (%x), __internal_accurate_pow, (data); {STORE}", [0]),
}

# Which offsets and sizes within `scale` reach %i.
WHOLE = [(0, None)]
FIELDS = {
    "one": ("ld.param.u16 %i, [scale+6];", [(6, 2)]),
    "a vector": ("ld.param.v2.u32 {%j, %i}, [scale+8];", [(8, 8)]),
    "apart": (
        "ld.param.u32 %j, [scale+12]; ld.param.u8 %i, [scale]; add.u32 %i, %i, %j;",
        [(0, 1), (12, 4)],
    ),
    "side by side": (
        "ld.param.u32 %j, [scale+4]; ld.param.u32 %i, [scale]; add.u32 %i, %i, %j;",
        [(0, 8)],
    ),
    "by its address": ("mov.b64 %c, scale; ld.param.u32 %i, [%c+24];", [(24, 4)]),
    "by a sum": ("mov.b64 %c, scale; add.s64 %j, %c, 16; ld.param.u32 %i, [%j+-4];", [(12, 4)]),
    "by an index": ("mov.b64 %c, scale; add.s64 %j, %c, %n; ld.param.u32 %i, [%j];", WHOLE),
    "in a loop": (
        f"mov.b64 %c, scale; L: ld.param.u32 %i, [%c]; add.s64 %c, %c, 4; {BY_COUNT} @%p bra L;",
        WHOLE,
    ),
    "one of two": (
        f"mov.b64 %c, scale; {BY_COUNT} @%p mov.b64 %c, count; ld.param.u32 %i, [%c];",
        WHOLE,
    ),
}

INDICES = [
    "call (%i), __internal_accurate_pow, (%n);",
    "{ .param .b32 result; call (result), vprintf, (%a, %a); ld.param.u32 %i, [result]; }",
    "mov.b64 %c, scale; add.s64 %j, %c, data; ld.param.u32 %i, [%j];",
    "mov.u32 %i, data;",
    "ld.shared.u32 %i, [tile];",
    "ld.const.u32 %i, [constant];",
    "ld.v2.u32 {%j, %i}, [%a];",
    "atom.global.add.u32 %i, [%a], 1;",
    "mov.u32 %i, %clock;",
    "mov.u32 %i, %smid;",
    "mov.u32 %i, %clusterid.x;",
    "mov.u32 %i, %dynamic_smem_size;",
    "activemask.b32 %i;",
    "add.cc.u32 %j, data, 1; addc.u32 %i, 0, 0;",
    f"{BY_DATA} @%p mov.u32 %i, 0;",
    f"{BY_DATA} @%p bra A; mov.u32 %i, 0; A:",
    f"L: add.u32 %i, %i, 1; shr.u32 data, data, 1; {BY_DATA} @!%p bra L;",
    f"L: mov.u32 %i, %j; mov.u32 %j, data; {BY_COUNT} @!%p bra L;",
]
BRANCHES = [
    f"{BY_DATA} @%p {STORE}",
    f"setp.eq.u32 %q|%p, data, 0; @%p {STORE}",
    f"{BY_DATA} @%p exit; {STORE}",
    f"{BY_DATA} @%p bra A; {STORE} A:",
    f"{BY_DATA} @%p bra A; bra B; A: {STORE} B:",
    f"{BY_DATA} @%p bra A; ret; A: {STORE}",
    f"{BY_DATA} @%p bra COLD; BACK: ret; COLD: {STORE} bra BACK;",
    f"L: {STORE} {BY_DATA} @%p bra A; bra L; A:",
    f"{BY_DATA} {{ @%p bra A; {STORE} A: }} {{ A: }}",
    "cp.async.ca.shared.global [tile], [%a], 4, data;",
    "call helper;",
    "teleport.b32 %j, %a;",
]


def rewrite(folder, text):
    (folder / "in.ptx").write_text(text)
    return umtune_json("ptx", folder / "in.ptx", "-o", folder / "out.ptx")


def repeatable(folder, text):
    return rewrite(folder, text)["repeatable"]


@pytest.mark.parametrize(("body", "parameters"), REPEATABLE.values(), ids=REPEATABLE)
def test_addresses_depend_on_the_launch_alone(tmp_path, body, parameters):
    (found,) = repeatable(tmp_path, KERNEL.format(body))
    assert (found["kernel"], found["parameters"]) == ("k", parameters)


@pytest.mark.parametrize(("body", "fields"), FIELDS.values(), ids=FIELDS)
def test_only_the_loaded_bytes_of_a_struct_take_part(tmp_path, body, fields):
    text = KERNEL.format(body + STORE_AT_I).replace(".f32 scale", ".b8 scale[64]")
    array, *found = repeatable(tmp_path, text)[0]["fields"]
    assert array == {"parameter": 0, "offset": 0, "bytes": 8}
    assert [
        (each["offset"], each.get("bytes")) for each in found if each["parameter"] == 2
    ] == fields


@pytest.mark.parametrize(("table", "sites"), [("__cudart_table", 1), ("variable", 2)])
@pytest.mark.parametrize("step", ["", "add.s64 %c, %c, 4;"])
def test_a_table_of_the_math_library_has_no_probe(tmp_path, table, sites, step):
    look_up = f"mov.u64 %b, {table}; add.s64 %c, %b, data; ld.global.nc.u32 %x, [%c]; {step}"
    found = rewrite(tmp_path, KERNEL.format(look_up))
    assert (found["sites"], len(found["repeatable"])) == (sites, 2 - sites)


def test_a_register_that_may_leave_the_table_keeps_its_probe(tmp_path):
    body = "mov.u64 %c, __cudart_table; L: ld.global.nc.u32 %x, [%c]; mov.u64 %c, %a; bra L;"
    assert rewrite(tmp_path, KERNEL.format(body))["sites"] == 2


@pytest.mark.parametrize("index", INDICES)
def test_an_index_that_may_change_forbids_repeats(tmp_path, index):
    assert repeatable(tmp_path, KERNEL.format(index + STORE))
    assert not repeatable(tmp_path, KERNEL.format(index + STORE_AT_I))


@pytest.mark.parametrize("body", BRANCHES)
def test_an_access_that_may_not_happen_forbids_repeats(tmp_path, body):
    assert not repeatable(tmp_path, KERNEL.format(body))


def test_a_chain_too_long_to_follow_forbids_repeats(tmp_path):
    copies = "".join(f"mov.u32 %r{n}, %r{n + 1};" for n in range(100))
    loop = f"L: mov.u32 %i, %r0; {STORE_AT_I} {copies} mov.u32 %r100, data; bra L;"
    assert not repeatable(tmp_path, KERNEL.format(f".reg .b32 %r<101>; {loop}"))


def test_any_number_of_parameters_are_told_apart(tmp_path):
    many = "".join(f".param .u32 unused{n}, " for n in range(70))
    text = KERNEL.format(STORE).replace(".entry k(", f".entry k({many}")
    assert repeatable(tmp_path, text)[0]["parameters"] == [70]
