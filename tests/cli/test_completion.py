"""Completion, through the scripts in real shells."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from harness import PUSHPOP, pushpop

SETUP = {
    "bash": (["bash", "--norc"], "source <(pushpop completion bash)"),
    "zsh": (["zsh", "-f"], "autoload compinit; compinit -uD; source <(pushpop completion zsh)"),
}
LINES = [
    ("stac", "stacks"),
    ("stats run --per-th", "stats run --per-thread"),
    ("stats run --format cs", "stats run --format csv"),
    ("stats run --format=cs", "stats run --format=csv"),
    ("stats run -r outl", "stats run -r outliers"),
    ("export run -o my-fi", "export run -o my-file"),
    ("stats my-fi", "stats my-file"),
    ("record -qo run --rin", "record -qo run --ring"),
    ("record -o run -- my-pro", "record -o run -- my-program"),
]


@pytest.fixture
def place(tmp_path):
    """Options for a shell that has pushpop and my-program on its PATH, and my-file at hand."""
    (tmp_path / "my-file").touch()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "my-program").touch(0o755)
    path = f"{PUSHPOP.parent}:{tmp_path}/bin:/usr/bin:/bin"
    return {"cwd": tmp_path, "env": {"PATH": path, "HOME": str(tmp_path), "TERM": "dumb"}}


def need(shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")


@pytest.mark.parametrize("shell", SETUP)
def test_tab_completes_the_line(shell, place):
    need(shell)
    command, setup = SETUP[shell]
    terminal, end = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "-cw", *command], stdin=end, stdout=end, stderr=end, **place
    )

    def enter(keys):
        """Returns what the line printed between angle brackets, once the prompt is back."""
        os.write(terminal, keys.encode() + b"\n")
        screen = ""
        while not (found := re.search(r"<<(.*)>>.*READY", screen, re.S)):
            assert select.select([terminal], [], [], 60)[0], screen
            screen += os.read(terminal, 4096).decode(errors="replace")
        return found[1]

    try:
        enter(f"""{setup}; bindkey -e; PS1=REA''DY; show() {{ echo "<""<$*>"">"; }}; show""")
        for typed, completed in LINES:
            assert enter(f"pushpop {typed}\t\x01show ") == f"pushpop {completed}"
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(end)


def test_fish_completes_the_line(place):
    need("fish")
    script = "pushpop completion fish | source; for line in $argv; complete -C $line; end"
    lines = [f"pushpop {typed}" for typed, _ in LINES]
    output = subprocess.check_output(["fish", "-N", "-c", script, *lines], text=True, **place)
    assert [line.split("\t")[0] for line in output.splitlines()] == [
        completed.split()[-1] for _, completed in LINES
    ]


def suggestions(*words):
    lines = pushpop("completion", "bash", *(f"--word={word}" for word in words)).stdout.splitlines()
    return {line.split("\t")[0] for line in lines[1:]}


def test_every_option_in_the_help_is_suggested():
    assert {"record", "stats", "view"} <= suggestions("")
    for command in suggestions(""):
        text = pushpop(command, "--help").stdout.split("Examples:")[0]
        assert suggestions(command, "--") == set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", text, re.M))
