"""Small programs for the model's tests, written as access logs or as recordings."""

from harness import MIB, umtune_json
from recording.script import BASE, MANAGED, PAGE, PROBED, Script, imported

BLOCK = 2 * MIB
CPU, GPU = 1, 0  # the devices -1 and 0, as a recording stores them
PREFETCH, READ_MOSTLY, PREFERRED, ACCESSED_BY, DISCARD = 0, 1, 3, 5, 7


class Log:
    """An access log. A row covers the whole object unless it is given a range."""

    def __init__(self):
        self.rows, self.sizes = ["op,object,offset,bytes,group"], {}

    def alloc(self, name, size, group="", *, filled=True):
        self.sizes[name] = size
        self.rows.append(f"alloc,{name},0,{size},{group}")
        return self.row("cpu-write", name) if filled else self

    def row(self, op, name, offset=0, size=None):
        self.rows.append(f"{op},{name},{offset},{self.sizes[name] if size is None else size},")
        return self

    def launch(self, kernel="kernel", *, reads=(), writes=()):
        self.rows.append(f"launch,{kernel},,,")
        for op, names in (("read", reads), ("write", writes)):
            for name in names:
                self.row(op, name)
        return self

    def free(self, name):
        self.rows.append(f"free,{name},,,")
        return self

    def save(self, folder, name="log"):
        return imported(folder, "\n".join(self.rows) + "\n", name)


class Program(Script):
    """A Unified Memory program with one array of blocks, which the CPU may have written."""

    def __init__(self, blocks, *, filled=True):
        super().__init__()
        self.size = int(blocks * BLOCK)
        self.alloc("array", 0, self.size, kind=MANAGED)
        if filled:
            self.cpu(write=True)

    def cpu(self, *, write=False, size=None):
        self.event("cpu_touch", BASE, size or self.size, write)
        return self

    def hint(self, kind, location=GPU, first=0, blocks=None):
        size = blocks * BLOCK if blocks else self.size
        self.event("hint", kind, BASE + first * BLOCK, size, location)
        return self

    def touch(self, pages, *, write=False, words=PAGE // 4):
        self.launch("kernel", dict.fromkeys(pages, (0, words, 0) if write else (words, 0, 0)))
        return self

    def crowd(self, moments, *, words=1, depth=1):
        """A launch of many warps. `moments` says in which 32nds of it each page is used."""
        self.launch("kernel", {})
        for page, bits in sorted(moments.items()):
            self.line("page", BASE // PAGE + page, bits, words, 0, 0)
        blocks = max(256, len(moments) * words // depth // 32)
        self.event("launch", self.kernels["kernel"], 0, PROBED, 0, blocks, 1, 1, 32, 1, 1, 1000)
        return self

    def load(self, *blocks, write=False):
        for block in blocks:
            self.touch(range(32 * block, min(32 * block + 32, self.size // PAGE)), write=write)
        return self


def predict(recording, *options):
    return umtune_json("predict", recording, *options)


def tune(recording, *options):
    """For `managed`, as `predict` is, unless the options name another back end."""
    plan = recording.with_suffix(".plan")
    return umtune_json("tune", recording, "-o", plan, "--backend=managed", *options)


def hot_and_streamed(*, size=512 * MIB, launches=12, together=True):
    """One object, of which the second eighth is read eight times for each pass over all."""
    log = Log().alloc("table", size)
    for _ in range(launches):
        log.launch("lookup")
        for _ in range(8):
            log.row("read", "table", size // 8, size // 8)
        (log if together else log.launch("scan")).row("read", "table")
    return log
