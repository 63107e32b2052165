"""Every way in which a program can give the driver an address is followed, or stops moves."""

import re
import shutil
from pathlib import Path

import pytest
from harness import MIB, PRELOAD, ROOT, run

# Each function fills its range with twos, by a copy that a newer CUDA has.
NEWER = """
#include <stdlib.h>
#include <wchar.h>
int cuGetProcAddress(const char *name, void **function, int version, unsigned long flags);
typedef int call(void *, void *, void *, void *, void *);
static call *find(const char *name, int version)
{
    void *function;
    cuGetProcAddress(name, &function, version, 0);
    return function;
}
static void *twos(long bytes) { static wchar_t all[4 << 20]; return wmemset(all, 2, bytes / 4); }
int look_up(void) { return !find("cuMemcpyAsync", 99000); }
int known(void *start, long bytes)
{
    return find("cuMemcpyWithAttributesAsync", 13020)(start, twos(bytes), (void *)bytes, 0, 0);
}
int unchanged(void *start, long bytes)
{
    return find("cuMemcpy", 99000)(start, twos(bytes), (void *)bytes, 0, 0);
}
int unknown(void *start, long bytes)
{
    return find("cuMemcpyAsync", 99000)(0, (void *)bytes, twos(bytes), start, 0);
}
"""
TAKES_ADDRESS = re.compile(
    r"CUdeviceptr(_v\d)? \w|const CUDA_(MEMCPY|MEMSET|BATCH_MEM_OP)|MemOpParams"
)
# These reach only memory that never moves, or addresses at which nothing is mapped.
HARMLESS = {
    "cuGraphAddMemFreeNode",
    "cuMemAddressFree",
    "cuMemAddressReserve",
    "cuMemPoolExportPointer",
}


@pytest.mark.parametrize("way, moves", [("known", True), ("unchanged", True), ("unknown", False)])
def test_a_newer_copy_is_followed_or_stops_moves_once_it_is_called(fake, play, way, moves):
    script = [f"library {fake.library('libnewer.so', NEWER)}", "call look_up"]
    script += ["alloc a 16M", "alloc learned 16M", *["read reuse learned", "sync"] * 3, "free a"]
    script += ["alloc b 16M", f"call {way} b", "read reuse b", "where b", "sum b"]
    played = play(script, budget=16)
    assert (played.host_mib(), played.lines[1]) == ([0 if moves else 16], f"b: {8 * MIB}")
    assert ("cuMemcpyAsync is newer than this umtune" not in played.stderr) == moves


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs a CUDA toolkit")
def test_every_function_of_the_toolkit_that_takes_an_address_has_a_hook():
    header = Path(shutil.which("nvcc")).resolve().parents[1].glob("**/include/cudaTypedefs.h")
    functions = re.findall(r"PFN_(cu\w+?)_v(\d+)\w*\)\((.*)\)", next(header).read_text())
    source = (ROOT / "preload" / "newer_functions.h").read_text()
    newest = int(re.search(r"NEWEST_KNOWN_CUDA = (\d+)", source)[1])
    wanted = {
        name
        for name, version, parameters in functions
        if 3020 <= int(version) <= newest and TAKES_ADDRESS.search(parameters)
    }
    hooked = set(re.findall(r" T (cu[A-Za-z0-9]+)", run("nm", "-D", PRELOAD).stdout))
    assert len(wanted) > 50 and wanted - hooked <= HARMLESS
