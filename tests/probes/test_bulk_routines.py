"""The probes of bulk copies run in one thread, so a small interpreter of PTX can check them."""

import collections
import itertools
import re
import struct

import pytest
from harness import umtune
from hypothesis import given
from hypothesis import strategies as st

PAGE, MAP, BASE = 1 << 16, 1 << 50, 0x7F00_0000_0000
ELEMENT_BYTES = [1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2]  # by the types of `tensormap.replace`
MODULE = """.version 8.0
.target sm_90
.address_size 64
.entry k() { .reg .b64 a; cp.async.bulk.global.shared::cta.bulk_group [a], [0], 16; }
"""
OPERATIONS = {
    **dict.fromkeys(["mov", "cvt"], lambda a: a),
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "mad": lambda a, b, c: a * b + c,
    "div": lambda a, b: a // b,
    "rem": lambda a, b: a % b,
    "min": min,
    "max": max,
    "and": lambda a, b: a & b,
    "shl": lambda a, b: a << b,
    "shr": lambda a, b: a >> b,
    "bfe": lambda a, start, length: a >> start & (1 << length) - 1,
    "bfi": lambda a, b, start, _: a << start | b & (1 << start) - 1,
    "selp": lambda a, b, chosen: a if chosen else b,
}
ORDERS = {"eq": [0], "ne": [-1, 1], "lt": [-1], "gt": [1], "ge": [0, 1]}


class Thread:
    """Stands in for the flagging of a page, and takes the first sum after it as its bytes."""

    def __init__(self, ptx, tensor_map):
        found = re.findall(r"\.func __umtune1_(\w+)\(([^)]*)\)\s*\{(.*?)\n\t\}", ptx, re.DOTALL)
        self.functions = {name: rest for name, *rest in found}
        self.tensor_map, self.bytes, self.page = tensor_map, collections.Counter(), None

    def call(self, name, arguments):
        if name == "flag":
            self.page = arguments[1] // PAGE
            return
        parameters, body = self.functions[name]
        registers = dict(zip(re.findall(r"%\w+", parameters), arguments, strict=True))
        statements = [text.strip() for text in re.sub(r"(\$\w+):", r"\1;", body).split(";")]
        at = 0
        while (text := statements[at]) != "ret":
            at += 1
            if guard := re.match(r"@(%\w+) (.*)", text):
                text = guard[2] if registers[guard[1]] else ".skipped"
            if text == "ret":
                return
            if text.startswith("bra"):
                at = statements.index(text.split()[1])
            elif text[0] not in ".$":
                self.execute(text, registers)

    def execute(self, text, registers):
        def value(operand):
            terms = re.sub(r"%\w+", lambda name: str(registers.get(name[0], 0)), operand)
            return eval(terms.strip("[]").replace("{", "(").replace("}", ")").replace("/", "//"))

        if call := re.match(r"call __umtune1_(\w+), (.*)", text):
            return self.call(call[1], value(call[2]))
        opcode, operands = text.split(" ", 1)
        name, *modifiers = opcode.split(".")
        target, *sources = re.split(r", (?![^{]*\})", operands)
        sources, bits = [value(source) for source in sources], int(modifiers[-1][1:])
        if name == "red":
            if self.page is not None:
                self.bytes[self.page] += sources[0]
            self.page = None
        elif name == "ld":
            field = self.tensor_map[sources[0] - MAP :][: bits // 8] if sources[0] >= MAP else b"\1"
            registers[target] = int.from_bytes(field, "little")
        elif isinstance(sources[0], tuple):
            registers[target] = sources[0][0] | sources[0][1] << 32
        else:
            half = 1 << bits - 1 if modifiers[-1][0] == "s" else 0
            typed = [(source + half) % (1 << bits) - half for source in sources]
            if name == "setp":
                order = (typed[0] > typed[1]) - (typed[0] < typed[1])
                registers[target] = order in ORDERS[modifiers[0]] and all(typed[2:])
                return
            if "wide" in modifiers:
                typed[2:], bits = sources[2:], 64
            bits = int(modifiers[-2][1:]) if name == "cvt" else bits
            registers[target] = OPERATIONS[name](*typed) % (1 << bits)


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bulk")
    (folder / "in.ptx").write_text(MODULE)
    umtune("ptx", folder / "in.ptx", "-o", folder / "out.ptx")
    return (folder / "out.ptx").read_text()


def pages_of(addresses, each_bytes):
    pages = collections.Counter(address // PAGE for address in addresses)
    return {page: count * each_bytes for page, count in pages.items()}


@given(st.integers(0, PAGE // 16), st.integers(1, 3 * PAGE // 16))
def test_a_range_is_split_among_its_pages(ptx, first, count):
    thread = Thread(ptx, b"")
    thread.call("rows", [0, 0, BASE + 16 * first, 16 * count, 0, 1])
    assert thread.bytes == pages_of(range(BASE + 16 * first, BASE + 16 * (first + count), 16), 16)


@given(st.randoms(use_true_random=True))
@pytest.mark.parametrize("rank", range(1, 6))
def test_a_box_counts_its_elements_within_the_tensor(ptx, rank, random):
    kind, address = random.randrange(len(ELEMENT_BYTES)), BASE + PAGE - 16 * random.randrange(9)
    box = [random.randint(1, most) for most in (40, 20, 3, 2, 2)[:rank]]
    sizes = [random.randint(1, 3 * length) for length in box]
    corner = [random.randint(1 - length, size) for length, size in zip(box, sizes, strict=True)]
    strides = [random.choice([0, 1, 31, 1250, 4096, 5001, 5 << 32]) for _ in range(4)]
    tensor_map = struct.pack(
        "<QI4II5I3x5B",
        address,
        kind << 7 | (rank - 1) << 4,
        *(stride % (1 << 32) for stride in strides),
        sum(stride >> 32 << 4 * i for i, stride in enumerate(strides)),
        *(size - 1 for size in (sizes + [1] * 4)[:5]),
        *(length - 1 for length in (box + [1] * 4)[:5]),
    )
    thread = Thread(ptx, tensor_map)
    thread.call("box", [0, 0, MAP, rank, *(c % (1 << 32) for c in (corner + [0] * 4)[:5])])
    steps = [ELEMENT_BYTES[kind], *(16 * stride for stride in strides)]
    offsets = [
        [i * step for i in range(max(start, 0), min(start + length, size))]
        for start, length, size, step in zip(corner, box, sizes, steps, strict=False)
    ]
    elements = (address + sum(parts) for parts in itertools.product(*offsets))
    assert thread.bytes == pages_of(elements, ELEMENT_BYTES[kind])
