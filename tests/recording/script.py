"""Makes recordings from a description, as a recorded program would."""

import subprocess

from harness import MIB, TEST_BIN, umtune

PAGE = 1 << 16
BASE = 0x7F00_0000_0000
EPOCH = 1_800_000_000 * 10**9

DEVICE, MANAGED, HOST, MAPPED, VARIABLE, PART = range(6)
TO_DEVICE, TO_HOST, CPU_FAULT, GPU_FAULT, THRASHING, THROTTLING, REMOTE_MAP, BETWEEN = range(1, 9)
COHERENCE, PREFETCH, EVICTION = 2, 3, 4
PROBED, GUESSED, OVERFLOWED = 1, 2, 32

TYPES = (
    "run object alloc free export kernel launch accesses copy cpu_touch hint paging span dropped "
    "phase_begin phase_end note line_use end refusal"
)
NUMBERS = {name: number for number, name in enumerate(TYPES.split(), 1)}


class Script:
    """Times are nanoseconds from the start, and each event stands at `now`."""

    def __init__(self, *, probes=1, faults=False, rank=0, command="./app"):
        self.lines, self.objects, self.kernels, self.allocs, self.now = [], {}, {}, 0, 0
        backend = "managed" if faults else "pinned"
        self.event(
            "run", command, backend, 0, probes, 1, faults, 0, 0, 4242, rank,
            "Test GPU", 80 << 30, 1, 90, 580, 4, 16,
        )  # fmt: skip

    def line(self, kind, *fields):
        words = (f'"{field}' if isinstance(field, str) else str(int(field)) for field in fields)
        self.lines.append("\t".join([str(kind), *words]))

    def event(self, kind, *fields):
        self.line(NUMBERS[kind], EPOCH + self.now, *fields)

    def alloc(self, name, offset, size, *, group="", site="", kind=DEVICE):
        if name not in self.objects:
            self.objects[name] = len(self.objects)
            self.event("object", self.objects[name], name, group, site)
        self.event("alloc", self.allocs, self.objects[name], kind, 0, BASE + offset, size)
        self.allocs += 1
        return self.allocs - 1

    def launch(
        self, name, pages=None, *, ns=1000, pointed=(), untraced="", flags=0, stream=0, blocks=1
    ):
        """`pages` gives, by page from BASE, its reads, writes and atomics of 4 bytes each."""
        if name not in self.kernels:
            self.kernels[name] = len(self.kernels)
            self.event("kernel", self.kernels[name], name, untraced)
        for page, counts in sorted((pages or {}).items()):
            self.line("page", BASE // PAGE + page, 0, *counts)
        for pointer in pointed:  # an allocation, or one and an offset
            self.line("pointed", *(pointer if isinstance(pointer, tuple) else [pointer]))
        flags |= GUESSED if untraced else PROBED if pages is not None else 0
        self.event("launch", self.kernels[name], stream, flags, 0, blocks, 1, 1, 32, 1, 1, ns)

    def paging(self, kind, offset, value, at, cause=0):
        """`at` None is a record whose time is lost."""
        start = 0 if at is None else EPOCH + at
        self.event("paging", kind, BASE + offset, value, start, start, cause)

    def span(self, name, start, end):
        self.event("span", name, EPOCH + start, EPOCH + end)

    def save(self, path, *, complete=True):
        if complete:
            self.event("end")
        text = "\n".join(self.lines).encode(errors="surrogateescape")
        with open(path, "wb") as file:
            subprocess.run([TEST_BIN / "write_recording"], input=text, stdout=file, check=True)
        return path


def every_event():
    """A small run with each type of event. format1.umt was made from it."""
    script = Script(probes=2, faults=True, command="./solve graph.txt")
    edges = script.alloc("edges", 0, 4 * MIB, group="csr", site="solve.cu:10", kind=MANAGED)
    table = script.alloc("main@1", 4 * MIB, 2 * MIB, site="solve.cu:11")
    script.event("export", table)
    script.event("copy", 0x1000, BASE + 4 * MIB, 2 * MIB, 0, 500)
    script.event("cpu_touch", BASE, 4 * MIB, 1)
    script.event("hint", 1, BASE, 4 * MIB)
    script.now = 1000
    script.event("phase_begin", "solve")
    for _ in range(3):
        script.launch("_Z5sweepPfi", {0: (100, 0, 0), 1: (50, 10, 0), 64: (0, 0, 7)})
    script.line("access", BASE + 128, 64, 250, 1)
    script.event("accesses")
    script.now = 5000
    script.event("phase_end")
    script.launch("gemm", pointed=[table], untraced="it has no PTX")
    script.now = 9000
    script.event("line_use", edges, "solve.cu", 42, 480)
    script.paging(GPU_FAULT, 0, 2, 1100, 1)
    script.paging(TO_DEVICE, 0, 2 * PAGE, 1200, COHERENCE)
    script.paging(TO_HOST, 0, PAGE, 7000, EVICTION)
    script.span("_Z5sweepPfi", 1000, 2000)
    script.event("dropped", 5)
    script.event("note", "an advice call failed")
    script.event("refusal", "a managed pool was refused")
    script.event("free", edges)
    return script


def with_a_span():
    """What format 2 adds. format2.umt was made from it."""
    script = Script()
    script.alloc("grid", 0, 4 * MIB)
    script.launch("sweep", {40: (7, 0, 0)})
    script.line("page", BASE // PAGE + 2, 0, 3001, 30, 0, 0, 0, 2)  # and two more pages
    script.launch("sweep", {})
    return script


def imported(folder, text, name="log"):
    """The recording of an access log."""
    log = folder / f"{name}.csv"
    log.write_bytes(text if isinstance(text, bytes) else text.encode())
    umtune("import", log, "-o", folder / f"{name}.umt")
    return folder / f"{name}.umt"


def picked(row, *keys):
    return tuple(row[key] for key in keys)
