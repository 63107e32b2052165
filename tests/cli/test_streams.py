"""Every run gets the same input, and no stream is lost or mixed with a file."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from cli.job import JOB, LAUNCHES
from harness import BIN, run, umtune

TWICE = ["run", "--oversubscribe=50"]


def shell(line, **options):
    return run(
        "bash", "-c", line, env={"PATH": f"{BIN}:{os.environ['PATH']}", "JOB": JOB}, **options
    )


@pytest.mark.parametrize(
    "call",
    [
        "run --oversubscribe=50",
        "tune --oversubscribe=50",
        "tune --oversubscribe=50 --stdin=/dev/stdin",
        "sweep --configs=base --oversubscribe=50 --repeats=2",
    ],
)
def test_piped_input_reaches_every_run(call, runs):
    umtune(*call.split(), "--", JOB, "reads", input="data\n")
    assert len(runs()) > 1 and {one.input for one in runs()} == {"data"}


def test_a_later_run_may_read_further_than_the_first():
    text = "".join(f"{number}\n" for number in range(200_000))
    script = f'if [ -n "$UMTUNE_BUDGET" ]; then cat >copy; else head -c 99999; fi; {JOB}'
    umtune(*TWICE, "--", "sh", "-c", script, input=text)
    assert Path("copy").read_text() == text


def test_a_pipe_that_never_ends_is_not_waited_for(runs):
    ours, theirs = os.pipe()[::-1]
    umtune(*TWICE, "--", JOB, stdin=theirs, timeout=60)
    os.close(ours), os.close(theirs)
    assert len(runs()) == 2


def test_a_file_is_read_from_where_it_stood(runs):
    Path("in").write_text("header\ndata\n")
    with open("in", "rb", buffering=0) as file:
        file.seek(7)
        umtune(*TWICE, "--", JOB, "reads", stdin=file)
    assert [one.input for one in runs()] == ["data", "data"]


@pytest.mark.parametrize(
    "ends", [os.pipe, lambda: [end.detach() for end in socket.socketpair()]], ids=["pipe", "socket"]
)
@pytest.mark.parametrize(("traits", "read"), [([], ""), (["reads"], "mine")])
def test_what_the_program_does_not_read_is_left_for_the_next_command(runs, ends, traits, read):
    source, sink = ends()
    os.write(sink, b"mine\nyours\n")
    umtune(*TWICE, "--", JOB, *traits, stdin=source)
    os.close(sink)
    with open(source) as rest:
        assert rest.read() == ("yours\n" if read else "mine\nyours\n")
    assert [one.input for one in runs()] == [read, read]


@pytest.mark.parametrize("loop", ["cat list | {}", "{} <list"], ids=["pipe", "file"])
def test_a_sweep_leaves_a_loop_its_list(loop):
    Path("list").write_text("a\nb\n")
    sweep = 'umtune sweep --configs=base --oversubscribe=50 --repeats=1 -o $name -- "$JOB"'
    shell(loop.format(f"while read name; do {sweep}; done"))
    assert sorted(path.parent.name for path in Path().glob("*/cells.csv")) == ["a", "b"]


def test_a_terminal_is_left_to_the_last_run(runs):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"typed\n")
    umtune(*TWICE, "--", JOB, "reads", stdin=terminal)
    os.close(keyboard), os.close(terminal)
    assert [one.input for one in runs()] == ["", "typed"]


@pytest.mark.parametrize("argument", ["<(echo)", "--input=fifo"])
def test_a_pipe_among_the_arguments_serves_one_run(runs, argument):
    os.mkfifo("fifo")
    refusal = shell(f'umtune tune -- "$JOB" {argument}', status=1).stderr
    assert "name /dev/stdin" in refusal and not runs()
    shell(f'umtune run -- "$JOB" {argument}; echo | umtune tune -- "$JOB" /dev/stdin /dev/stderr')


def test_a_piped_recording_is_read_whole_or_refused():
    umtune("record", "-o", "a.umt", "--", JOB)
    shown = shell("umtune show --json <(cat a.umt) <(cat a.umt)").stdout
    assert json.loads(shown)["launches"] == 2 * LAUNCHES
    assert "save it to a file" in shell("umtune tune <(cat a.umt)", status=2).stderr


@pytest.mark.parametrize("closed", ["<&-", "2>&-", "<&- >/dev/null 2>&-"])
def test_no_file_takes_the_place_of_a_closed_stream(closed):
    shell(f'umtune tune --confirm=0 -o p -- "$JOB" {closed}')
    assert "umtune:" not in Path("p").read_text()
    shell(f'umtune run --plan p --oversubscribe=50 --json-file f -- "$JOB" {closed}')
    assert json.loads(Path("f").read_text())["launches"] == LAUNCHES


@pytest.mark.parametrize("name", ["/dev/stdout", "-", "f"])
def test_an_output_shares_a_file_with_standard_output(name):
    shell(f'(umtune run --json-file {name} -- "$JOB"; echo last) >f')
    first, *figures, last = Path("f").read_text().splitlines()
    assert (first, json.loads("".join(figures))["launches"], last) == ("answer", LAUNCHES, "last")


def test_an_output_is_written_through_a_fifo():
    os.mkfifo("fifo")
    done = shell('cat fifo & umtune run --json-file fifo -- "$JOB" >/dev/null; wait')
    assert json.loads(done.stdout)["launches"] == LAUNCHES and Path("fifo").is_fifo()


def test_a_reader_that_has_left_changes_no_status_and_leaves_no_files():
    gone, messages = os.pipe()
    os.close(gone)
    done = subprocess.run([BIN / "umtune", "record", "--", JOB], stderr=messages)
    os.close(messages)
    assert (done.returncode, os.listdir()) == (0, ["umtune.umt"])


def test_a_timeout_spares_the_logger_that_the_shell_started():
    done = shell("exec umtune run --timeout=50ms -- sleep 60 2> >(cat)", status=124)
    assert "--timeout" in done.stdout
