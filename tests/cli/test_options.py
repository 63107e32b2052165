import os
import pty
import re
import shlex
import subprocess

import pytest
from harness import BIN, run, umtune


def commands():
    listing = umtune("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def test_every_example_uses_options_that_its_command_has():
    assert {"tune", "run", "record", "sweep"} <= set(commands())
    for name in commands():
        options, _, examples = umtune(name, "--help").stdout.partition("Example:\n")
        assert f"umtune {name}" in examples or name == "nvcc"
        for words in re.findall(rf"umtune {name} (.*)", examples) if name != "nvcc" else []:
            for word in shlex.split(words.partition(" -- ")[0]):
                assert not word.startswith("--") or word.partition("=")[0] in options


def test_version():
    assert re.fullmatch(r"umtune \d+\.\d+\.\d+\n", umtune("--version").stdout)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("", "Usage"),
        ("recrod", "did you mean record?"),
        ("run", "needs -- CMD"),
        ("run --bugdet 1G -- true", "did you mean --budget?"),
        ("run --budget -- true", "--budget needs a value"),
        ("run --json true", "did you mean --json-file?"),
        ("run -budget 1G true", "did you mean --budget?"),
        ("run -o", "--output needs a value"),
        ("run --oversubscribe % -- true", "--oversubscribe"),
        ("run --budget lots -- true", "512MiB"),
        ("run --budget 0 -- true", "above 0"),
        ("run --budget 1G --oversubscribe 5 -- true", "not both"),
        ("run --oversubscribe 100 -- true", "below 100"),
        ("run --oversubscribe nan -- true", "nan"),
        ("run --ranks-per-gpu 1e12 -- true", "too large"),
        ("run --for 9999999h -- true", "too long"),
        ("run --strict=yes -- true", "takes no value"),
        ("run --backend gpu -- true", "pinned|managed"),
        ("run --config adv11 -- true", "adv1 to adv10"),
        ("run --policy a=fast -- true", "read-mostly"),
        ("run --ballast -- true", "--ballast needs"),
        ("record --faults --exact -- true", "add --probes"),
        ("tune a.umt -- true", "not both"),
        ("tune --for 5s a.umt", "need a program"),
        ("completion csh", "bash|zsh|fish"),
    ],
)
def test_a_wrong_call_names_its_cure(call, message):
    done = umtune(*call.split(), status=2)
    assert message in done.stderr
    assert not done.stdout


def test_the_programs_own_options_are_left_alone():
    for dashes in (["--"], []):
        done = umtune("run", "--budget=1G", *dashes, "printf", "%s,", "--help", "-h", "--")
        assert done.stdout == "--help,-h,--,"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("rec", "record"),
        ("run --b", "--budget --backend --ballast"),
        ("run --backend m", "managed moving"),
        ("show --by = k", "kernel"),
        ("show --by =", "object group kernel allocation"),
    ],
)
def test_bash_completes(line, expected):
    script = umtune("completion", "bash").stdout
    words = f"COMP_WORDS=(umtune {line}); COMP_CWORD={len(line.split())}"
    offered = run("bash", "-c", f"{script}\n{words}; _umtune; echo ${{COMPREPLY[*]}}").stdout
    assert offered.strip() == expected


def test_colour_only_on_a_terminal():
    def on_terminal(**variables):
        ours, theirs = pty.openpty()
        subprocess.run([BIN / "umtune", "nothing"], stderr=theirs, env=variables)
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal:
            return terminal.read(4096)

    assert b"\033[" in on_terminal(TERM="xterm")
    assert b"\033[" not in on_terminal(TERM="xterm", NO_COLOR="1")
    assert "\033[" not in umtune("nothing", status=2).stderr
