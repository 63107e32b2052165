"""Random kernels, run by an interpreter: one taken for repeatable must not heed its data."""

import random

from harness import umtune_json

REGISTERS, PARAMETERS, LENGTH, MOST_STEPS = 5, 3, 9, 200
FORMS = {
    "parameter": "ld.param.u64 %r{a}, [p{b}];",
    "add": "add.u64 %r{a}, %r{b}, %r{c};",
    "test": "setp.lt.u64 %p{q}, %r{b}, %r{c};",
    "data": "ld.shared.u64 %r{a}, [tile];",
    "store": "st.global.u64 [%r{b}], %r{c};",
    "branch": "bra L{to};",
    "return": "ret;",
}


def draw_instruction(draw):
    (form,) = draw.choices(list(FORMS), [2, 2, 2, 1, 4, 5, 1])
    a, b, c = (draw.randrange(REGISTERS) for _ in range(3))
    return {
        "form": form,
        "guard": draw.choice([0, 1, None] if form in ("branch", "return") else [0, *[None] * 4]),
        "a": a,
        "b": b % PARAMETERS if form == "parameter" else b,
        "c": c,
        "q": a % 2,
        "to": draw.randrange(LENGTH + 1),
    }


def draw_program(draw):
    """It begins by testing data, since branches on that are the hard case."""
    opening = [{"form": "data", "a": 0}, {"form": "test", "q": 1, "b": 0, "c": REGISTERS - 1}]
    program = [draw_instruction(draw) for _ in range(LENGTH)]
    for each, fixed in zip(program, opening, strict=False):
        each.update(fixed, guard=None)
    return program


def as_ptx(name, program):
    parameters = ", ".join(f".param .u64 p{n}" for n in range(PARAMETERS))
    lines = [f".entry {name}({parameters}) {{ .reg .b64 %r<{REGISTERS}>; .reg .pred %p<2>;"]
    for place, each in enumerate(program):
        guard = "" if each["guard"] is None else f"@%p{each['guard']}"
        lines.append(f"L{place}: {guard} {FORMS[each['form']].format(**each)}")
    return "\n".join([*lines, f"L{LENGTH}: ret; }}\n"])


def addresses(program, parameters, draw):
    """None if it does not end."""
    registers, predicates, touched, place = list(range(REGISTERS)), [False, True], [], 0
    for _ in range(MOST_STEPS):
        if place == LENGTH:
            return tuple(touched)
        each, place = program[place], place + 1
        if each["guard"] is not None and not predicates[each["guard"]]:
            continue
        b, c = registers[each["b"]], registers[each["c"]]
        match each["form"]:
            case "parameter":
                registers[each["a"]] = parameters[each["b"]]
            case "add":
                registers[each["a"]] = (b + c) % 8
            case "test":
                predicates[each["q"]] = b < c
            case "data":
                registers[each["a"]] = draw.randrange(8)
            case "store":
                touched.append(b)
            case "branch":
                place = each["to"]
            case "return":
                place = LENGTH
    return None


def test_a_repeatable_kernel_touches_the_same_whatever_else_changes(tmp_path):
    draw = random.Random(1)
    programs = {f"k{n}": draw_program(draw) for n in range(5000)}
    header = ".version 8.0\n.target sm_90\n.address_size 64\n.shared .u64 tile;\n"
    (tmp_path / "in.ptx").write_text(header + "".join(as_ptx(*each) for each in programs.items()))
    found = umtune_json("ptx", tmp_path / "in.ptx", "-o", tmp_path / "out.ptx")["repeatable"]
    repeatable = {each["kernel"]: each["parameters"] for each in found}

    def outcomes(name):
        fixed = {n: draw.randrange(8) for n in repeatable.get(name, range(PARAMETERS))}
        launches = ([fixed.get(n, draw.randrange(8)) for n in range(PARAMETERS)] for _ in range(6))
        return {addresses(programs[name], parameters, draw) for parameters in launches} - {None}

    fickle = {name for name in programs if len(outcomes(name)) > 1}
    assert len(fickle) > 500 and len(repeatable) > 500
    assert not fickle & set(repeatable)
