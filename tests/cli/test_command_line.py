import json
import re
import subprocess
import sys

import pytest
from harness import PUSHPOP, pushpop
from nsys.nsys_export import Export


@pytest.fixture
def capture(tmp_path):
    export = Export(tmp_path / "capture.sqlite")
    export.push_pop("--long", 0, 10**15)
    return export.close()


def test_version():
    assert re.fullmatch(r"pushpop \d+\.\d+\.\d+\n", pushpop("--version").stdout)


def test_every_command_has_help_with_examples():
    listing = pushpop("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines()]
    assert {"stats", "check", "diff"} <= set(commands)
    for command in commands:
        text = pushpop(command, "--help").stdout
        assert f"pushpop {command}" in text.split("Examples:\n")[1]
        assert pushpop("help", command).stdout == text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Usage"),
        (["stat"], "'stat' is not a command"),
        (["stats"], "REC is required"),
        (["stats", "run", "extra"], "extra"),
        (["stats", "run", "--fast"], "--fast"),
        (["stats", "run", "--include"], "--include"),
        (["stats", "run", "--format", "xml"], "table, csv, json"),
        (["stats", "run", "-r", "trees"], "outliers"),
        (["stats", "run", "-r", "summary", "--per-thread"], "it is for -r tree"),
        (["stats", "run", "--pid", "1.5"], "--pid: '1.5'"),
        (["stats", "run", "--from", "2s", "--to", "1s"], "later than"),
        *[(["stats", "run", "--to", bad], "not a time") for bad in ("", "-1", "1x", "nan", "1e30")],
        (["diff", "a", "b", "--fail-above", "many"], "not a number"),
        (["diff", "a", "b", "--fail-above", "-5"], "from 0 up"),
    ],
)
def test_bad_arguments(words, message):
    result = pushpop(*words, status=2)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("text", "ns"),
    [
        ("999999999999999", 999_999_999_999_999),
        ("300us", 300_000),
        ("0.1ms", 100_000),
        ("1.5s", 1_500_000_000),
        ("5m", 300 * 10**9),
        ("2h", 7200 * 10**9),
    ],
)
def test_times(capture, text, ns):
    result = pushpop("stats", capture, "--to", text, "--format", "json")
    assert json.loads(result.stdout)["rows"][0]["partial_ns"] == ns


def test_a_repeatable_option_takes_one_value_whatever_it_looks_like(capture):
    assert "--long" in pushpop("stats", "--include", "--long", "--include", "", capture).stdout


@pytest.mark.parametrize("separator", [[], ["--"]])
def test_the_recorded_command_keeps_its_words(tmp_path, separator):
    words = ["-o", "--help", "", "[a,b]", "--", "++", "--x="]
    script = "import json, sys; print(json.dumps(sys.argv[1:]))"
    command = [sys.executable, "-c", script, *words]
    result = pushpop("record", "-qo", tmp_path / "run", *separator, *command)
    assert json.loads(result.stdout) == words


def test_a_failed_write_is_an_error(capture):
    with open("/dev/full", "w") as full:
        result = subprocess.run([PUSHPOP, "stats", capture], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 2
    assert b"No space left" in result.stderr
