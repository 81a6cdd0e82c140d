"""The wheel, on the oldest glibc that the manual promises and in a program built by GCC 7."""

import json
import platform
import re
import shutil
import sys

import pytest
from harness import ROOT, run
from install.user import MANUAL

pytestmark = [
    pytest.mark.package,
    pytest.mark.timeout(3600),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the old system is for x86-64"),
]

OLDEST_GLIBC = re.search(r"the oldest glibc is (\d+\.\d+)", MANUAL)[1]
OLD = ROOT / ".deps" / "old-system"
GLIBC = OLD / "x86_64-conda-linux-gnu" / "sysroot" / "lib64"
LOADER = GLIBC / "ld-linux-x86-64.so.2"
OLD_LIBRARIES = {"LD_LIBRARY_PATH": f"{GLIBC}:{OLD}/lib"}

PROGRAM = """
#include <gnu/libc-version.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <stdexcept>
#include <thread>

void range(const char* name) {
  nvtxRangePushA(name);
  try { throw std::runtime_error(name); } catch (const std::exception&) { nvtxRangePop(); }
}

int main() {
  range("main");
  std::thread(range, "thread").join();
  if (fork() == 0) return range("child"), 0;
  wait(nullptr);
  std::cout << gnu_get_libc_version() << "\\n" << std::ifstream("/proc/self/maps").rdbuf();
}
"""


@pytest.fixture(scope="module")
def package(from_wheel):
    return from_wheel.package()


@pytest.fixture(scope="module")
def old_program(package, tmp_path_factory):
    program = tmp_path_factory.mktemp("old") / "program"
    nvtx = package.parent / "nvidia" / "cu13" / "include"
    options = ["-std=c++11", f"-I{nvtx}", "-pthread", "-ldl", f"-Wl,-rpath,{OLD}/lib"]
    compiler = OLD / "bin" / "x86_64-conda-linux-gnu-g++"
    run(compiler, "-x", "c++", "-", "-o", program, *options, input=PROGRAM)
    return program


def check_recording(command, program, glibc, recording, env=None):
    result = run(command, "record", "-q", "-o", recording, "--", program, env=env)
    version, maps = result.stdout.split("\n", 1)
    assert version == glibc
    assert set(re.findall(r"libstdc\+\+\S+", maps)) == {"libstdc++.so.6.0.24"}  # GCC 7's

    lines = map(json.loads, run(command, "dump", recording, env=env).stdout.splitlines())
    ranges = {line["name"]: line for line in lines if line["type"] == "range"}
    assert sorted(ranges) == ["child", "main", "thread"]
    assert len({line["tid"] for line in ranges.values()}) == 3
    run(command, "check", recording, env=env)


def test_a_program_with_an_old_cpp_runtime_is_recorded(package, old_program, tmp_path):
    command = package / "bin" / "pushpop"
    check_recording(command, old_program, platform.libc_ver()[1], tmp_path / "run")


def test_the_command_and_the_recorder_run_on_the_oldest_glibc(package, old_program, tmp_path):
    for folder in package.parent.glob("pushpop*"):
        shutil.copytree(folder, tmp_path / folder.name)
    command, program = tmp_path / "pushpop/bin/pushpop", shutil.copy(old_program, tmp_path)
    # Run as a command, this loader crashes the program even with no recorder.
    for file in (command, program):
        run("patchelf", "--set-interpreter", LOADER, file)
    check_recording(command, program, OLDEST_GLIBC, tmp_path / "run", OLD_LIBRARIES)


def test_the_python_module_finds_its_libraries_on_the_oldest_glibc(package):
    [module] = package.glob("_native.*.so")
    result = run(LOADER, "--list", module, env=OLD_LIBRARIES)
    assert f"{GLIBC}/libc.so.6" in result.stdout
    assert "not found" not in result.stdout + result.stderr


def test_pip_finds_the_wheel_and_its_dependencies_fit_for_the_oldest_glibc(wheel, tmp_path):
    tag = f"manylinux_{OLDEST_GLIBC.replace('.', '_')}_x86_64"
    assert tag in wheel.name
    # pip does not derive the other spellings, nor the older tags, from this one.
    platforms = [f"--platform={name}" for name in (tag, "manylinux2014_x86_64")]
    options = ["--dry-run", "--only-binary=:all:", "--target", tmp_path, *platforms]
    result = run(sys.executable, "-m", "pip", "install", *options, wheel)
    assert re.search(r"Would install .*pushpop-.* pyarrow-", result.stdout)
