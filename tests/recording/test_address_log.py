import pytest
from harness import by_name, umtune, umtune_json
from recording.script import imported, picked

RANGES = "object,start,bytes,group\na,0x7f0000000000,1048576,csr\nb,0x7f0000200000,4096,hash\n"
LOG = "0x7f0000000000 1000\n0x7f0000010000 1000 5\n0x7f0000200000 100001000\n0x10 100001000\n"


def call(folder, log, ranges=RANGES, status=0):
    (folder / "log").write_text(log)
    (folder / "ranges").write_text(ranges)
    done = umtune("import", "log", "--objects=ranges", "-oa.umt", cwd=folder, status=status)
    return done.stderr if status else umtune_json("show", folder / "a.umt")


@pytest.mark.parametrize(
    ("log", "ranges"),
    [
        (LOG, RANGES),
        (
            "Time;Count;Address\n1.5;;139637976727552\n1.5;5;0x7F0000010000\n"
            "1.6;1;0x7f0000200000\n1.6;1;16\n",
            "name\tgroup\tbegin\tend\na\tcsr\t0x7f0000000000\t0x7f0000100000\n"
            "b\thash\t0x7f0000200000\t0x7f0000201000\n",
        ),
    ],
)
def test_addresses_count_for_the_objects_that_hold_them(tmp_path, log, ranges):
    result = call(tmp_path, log, ranges)
    rows = [picked(row, "name", "group", "accesses", "touched_bytes") for row in result["objects"]]
    assert rows == [("a", "csr", 6, 2 << 16), ("b", "hash", 1, 4096)]
    assert result["launches"] == 2 and "1 of the log's 4 rows" in result["warnings"][0]


def test_an_address_belongs_to_its_holder_at_that_time(tmp_path):
    ranges = "object,start,bytes,allocated,freed\nold,4096,4096,0,20\nnew,4096,8192,20,\n"
    result = call(tmp_path, "address,time,op\n4096,19,read\n4096,20,write\n4100,21,W\n", ranges)
    objects = by_name(result["objects"])
    assert picked(objects["old"], "read_bytes", "written_bytes") == (4, 0)
    assert picked(objects["new"], "read_bytes", "written_bytes") == (0, 8)
    assert result["peak_bytes"] == 8192


@pytest.mark.parametrize(
    "times",
    [
        "500000000 1999999999 2000000000",
        "500,000,000 1,999,999,999 2,000,000,000",
        "0.5 1.999999999 2",
        "0,5 1,999 2,0",
        "5e-01 1.999999999e+00 2.000000e+00",
    ],
)
def test_times_may_be_spelt_in_any_usual_way(tmp_path, times):
    ranges = "object,start,bytes,allocated,freed\nold,64,64,0,2.0\nnew,64,64,2,\nnone,64,0,0,\n"
    log = "address;time\n" + "".join(f"64;{time}\n" for time in times.split())
    objects = by_name(call(tmp_path, log, ranges)["objects"])
    assert [objects[name]["accesses"] for name in ("old", "new", "none")] == [2, 1, 0]


def test_a_unix_time_keeps_its_nanoseconds(tmp_path):
    ranges = "object,start,bytes,freed\na,64,64,1800000000123456789\n"
    log = "64 1800000000.123456788\n64 1800000000.123456789\n"
    assert call(tmp_path, log, ranges)["objects"][0]["accesses"] == 1


@pytest.mark.parametrize(
    ("log", "ranges", "message"),
    [
        ("0x10 5\n", RANGES, "no address of the log lies in an object"),
        ("7f0000000000 5\n", RANGES, "write 0x before"),
        (LOG, RANGES + "c,0x7f0000000100,16,\n", "'a' and 'c' overlap"),
        (LOG, "object,start\na,16\n", "line 2: the object has no size"),
        (LOG, "object,start,end\na,16,8\n", "ends before it starts"),
        (LOG, RANGES + "a,0x100,16,\n", "two ranges called 'a'"),
        ("16 1\n16 1.5\n", RANGES, "line 2: '1.5' is in seconds, but earlier"),
        (LOG, "a,16,8\n", "begins with the line object,start,bytes"),
    ],
)
def test_a_fault_is_named(tmp_path, log, ranges, message):
    assert message in call(tmp_path, log, ranges, status=1)


def test_a_row_of_an_access_log_may_have_a_count(tmp_path):
    log = "op,object,offset,bytes,count\nalloc,a,0,4096\nlaunch,k\nread,a,0,64,10\nwrite,a,0,8\n"
    (row,) = umtune_json("show", imported(tmp_path, log))["objects"]
    assert picked(row, "accesses", "read_bytes", "written_bytes") == (162, 640, 8)
