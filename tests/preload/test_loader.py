"""The rarer ways in which the loader lets a library reach the driver."""

import pytest
from harness import IS_SANITIZED, MIB, PRELOAD

ALLOCATOR = """
int cuMemAlloc_v2(void *address, unsigned long bytes);
int allocate(void *address, unsigned long bytes) { return cuMemAlloc_v2(address, bytes) & 0xff; }
"""
LOOKS_UP = """
#define _GNU_SOURCE
#include <dlfcn.h>
typedef int allocator(void *address, unsigned long bytes);
int allocate(void *address, unsigned long bytes)
{
    void *(*find)(void *, const char *) = FINDER;
    return ((allocator *)find(dlopen("libcuda.so.1", RTLD_NOW), "cuMemAlloc_v2"))(address, bytes);
}
"""
BY_DLSYM = LOOKS_UP.replace("FINDER", "dlsym")
BY_DLVSYM = LOOKS_UP.replace("FINDER", 'dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5")')
VERBS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
void ibv_reg_mr(void) {}
void ibv_other(void) {}
static void print_home(const char *name, const char *version)
{
    Dl_info info;
    void *found = dlvsym(dlopen("libibverbs.so.1", RTLD_NOW), name, version);
    puts(dladdr(found, &info) ? info.dli_fname : "nowhere");
}
int look_up(void)
{
    print_home("ibv_reg_mr", "IBVERBS_1.1");
    print_home("ibv_reg_mr", "IBVERBS_9");
    print_home("ibv_other", "IBVERBS_1.1");
    return 0;
}
"""
ALLOCATION = ["alloc-by allocate a 12M", "where a", "alloc b 2M", "free a"]
unsanitized = pytest.mark.skipif(IS_SANITIZED, reason="sanitizers refuse these ways to load")


@unsanitized
@pytest.mark.parametrize("way", ["deep", "deep base"])
@pytest.mark.parametrize("source", [ALLOCATOR, BY_DLSYM], ids=["linked", "dlsym"])
def test_a_deeply_bound_library_keeps_to_the_budget(fake, play, source, way):
    script = [f"library {fake.library('libdeep.so', source)} {way}", *ALLOCATION]
    assert play(script).host_mib() == [4]


def test_a_library_that_asks_for_glibcs_own_dlsym_keeps_to_the_budget(fake, play):
    script = [f"library {fake.library('libwrapper.so', BY_DLVSYM)}", *ALLOCATION]
    assert play(script).host_mib() == [4]


def test_dlvsym_gives_a_hook_only_where_it_would_give_the_function(fake, play):
    (fake.folder / "versions").write_text("IBVERBS_1.1 { global: *; };")
    verbs = fake.library("libibverbs.so.1", VERBS, "-Wl,--version-script=versions")
    lines = play([f"library {verbs}", "call look_up"]).lines
    assert lines == [str(PRELOAD), "nowhere", str(verbs)]


@unsanitized
@pytest.mark.parametrize("has_driver", [True, False])
def test_only_a_driver_in_another_namespace_stops_moves(fake, play, has_driver):
    library = fake.library("libapart.so", ALLOCATOR) if has_driver else "libm.so.6"
    script = ["alloc a 16M", "alloc b 16M", "fill 1 b", f"library {library} apart"]
    played = play([*script, *["read reuse b", "sync"] * 6, "where b", "sum b"], budget=16)
    assert (played.host_mib(), played.lines[1]) == ([16 * has_driver], f"b: {4 * MIB}")
    assert played.stderr.count("open the library that uses it with dlopen") == has_driver


@unsanitized
def test_it_is_told_of_though_umtune_sees_no_work_at_all(fake, play):
    played = play([f"library {fake.library('libapart.so', ALLOCATOR)} apart"])
    assert "outside the budget" in played.stderr
