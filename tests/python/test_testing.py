"""pushpop.testing, and the launcher of the command."""

import sys

import pytest
from harness import PUSHPOP, program, run
from python.built import PACKAGE_PATH, pushpop, python

record = pushpop.testing.record


def test_a_test_asserts_on_ranges_in_a_few_lines():
    source = """
for _ in range(3):
    with nvtx.annotate("step"), nvtx.annotate(os.environ["LAYER"]), nvtx.annotate("noise"):
        print("ok")
"""
    result = record(python(source), env={"LAYER": "forward"}, options=["--exclude", "noise"])
    assert result.counts() == {"step": 3, "forward": 3}
    assert result.nesting() == {("step",): 3, ("step", "forward"): 3}
    assert pushpop.ranges(result)["depth"].to_pylist() == [0, 1] * 3
    assert result.stdout == "ok\n" * 3
    result.assert_clean()
    path = result.path
    del result
    assert not path.exists()


def test_a_named_output_is_kept(tmp_path):
    record([program("demo")], tmp_path / "run")
    assert pushpop.ranges(tmp_path / "run", name="step").num_rows == 64


def test_a_mistake_or_a_failure_fails_the_test():
    with pytest.raises(AssertionError, match="x1"):
        record(python("nvtx.pop_range()")).assert_clean()
    failing = ["sh", "-c", "echo broken >&2; exit 3"]
    with pytest.raises(AssertionError, match="exited with 3\nbroken"):
        record(failing)
    assert record(failing, check=False).returncode == 3
    with pytest.raises(TypeError, match="list of words"):
        record("ls -l")


def test_a_timeout_ends_the_command():
    with pytest.raises(AssertionError, match="still ran after 0.2 s"):
        record(["sleep", "1000"], timeout=0.2)


def test_the_launcher_leaves_no_trace_of_python_in_the_program(tmp_path):
    def seen(*launcher):
        show = "echo ${LC_CTYPE-unset}; grep SigIgn /proc/self/status; exit 3"
        clean = ["env", "-i", f"PYTHONPATH={PACKAGE_PATH}", "PATH=/usr/bin:/bin"]
        words = ["record", "-qf", "-o", tmp_path / "run", "--", "sh", "-c", show]
        return run(*clean, *launcher, *words, status=3).stdout

    assert seen(sys.executable, "-m", "pushpop") == seen(PUSHPOP)


def test_the_launcher_does_not_wait_for_pyarrow():
    source = "import pushpop, sys; print('pyarrow' in sys.modules, pushpop.__version__)"
    result = run(sys.executable, "-c", source, env={"PYTHONPATH": PACKAGE_PATH})
    assert result.stdout.split() == ["False", run(PUSHPOP, "--version").stdout.split()[1]]
