"""cuda.hpp with no driver, with the fake one, and on hardware."""

import shutil

import pytest
from harness import ROOT, program, run


@pytest.fixture
def no_driver(tmp_path):
    """Hides any real driver behind a file that cannot be loaded."""
    (tmp_path / "libcuda.so.1").touch()
    return {"LD_LIBRARY_PATH": str(tmp_path)}


@pytest.fixture
def driver_cases():
    if not program("cuda_driver_cases").exists():
        pytest.skip("cuda.h was not found")
    return program("cuda_driver_cases")


def passes(cases, **options):
    result = run(cases, status=None, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_without_a_driver(no_driver):
    passes(program("cuda_host_cases"), env=no_driver)


def test_against_the_fake_driver(driver_cases):
    output = passes(driver_cases, env={"LD_LIBRARY_PATH": str(program("fake-driver"))})
    assert "SKIPPED" not in output


@pytest.mark.gpu
def test_against_the_real_driver(driver_cases):
    passes(driver_cases)


def test_the_example_runs_without_a_driver(record, no_driver):
    source = ROOT / "LICENSE"
    recording = record(program("example_cuda"), source, env=no_driver)
    [read] = recording.ranges()
    assert (read["name"], read["payload"]) == ("read to host", source.stat().st_size)


@pytest.mark.parametrize(
    "command",
    [
        "g++ -pedantic-errors -Wall -Wextra -Werror -fsyntax-only -x c++",
        "clang++ -pedantic-errors -Wall -Wextra -Werror -fsyntax-only -x c++",
        "nvcc -Werror all-warnings -cuda -x cu",
    ],
    ids=lambda command: command.split()[0],
)
def test_the_header_is_strict_cpp17(command, tmp_path):
    compiler, *options = command.split()
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    source = tmp_path / "use.cpp"
    source.write_text(
        "#include <pushpop/cuda.hpp>\n"
        "long use(unsigned n) { return pushpop::cuda::to_int64(n) + pushpop::cuda::to_off_t(n); }\n"
    )
    run(compiler, "-std=c++17", f"-I{ROOT}/include", *options, source, cwd=tmp_path)
