"""pip's three ways to install, each into a clean environment outside the checkout."""

import os
import re
import sys
import zipfile

import pytest
from harness import ROOT, run

pytestmark = [pytest.mark.package, pytest.mark.timeout(3600)]

PROGRAM = """
#include <pushpop/annotate.hpp>
int main() { for (int step = 0; step < 3; ++step) { PUSHPOP_RANGE("step"); } }
"""
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(app CXX)
find_package(pushpop 0.1 REQUIRED)
add_executable(app app.cpp)
target_link_libraries(app PRIVATE pushpop::headers)
"""
# They compile the wheel's sources again, which is several times quicker without the optimiser.
UNOPTIMISED = "--config-settings=cmake.build-type=None"
GLIBC = {"libc", "libm", "libdl", "libpthread", "librt"}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    run(sys.executable, "-m", "build", "--sdist", "-o", folder, ROOT)
    [archive] = folder.iterdir()
    return archive


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """PUSHPOP_WHEEL names one that is built already, such as a release's."""
    if given := os.environ.get("PUSHPOP_WHEEL"):
        return os.path.abspath(given)
    folder = tmp_path_factory.mktemp("wheel")
    run(ROOT / "scripts" / "build_wheel.sh", folder)
    [wheel] = folder.iterdir()
    return wheel


def install_and_use(folder, *what):
    run(sys.executable, "-m", "venv", folder / "venv")
    env = {"PATH": f"{folder}/venv/bin:{os.environ['PATH']}", "PYTHONPATH": ""}

    def shell(*words):
        return run(*words, env=env, cwd=folder).stdout

    shell("pip", "install", "-q", *what)
    assert shell("sh", "-c", "command -v pushpop") == f"{folder}/venv/bin/pushpop\n"
    prefix = shell("python", "-c", "import pushpop; print(pushpop.prefix(), end='')")
    assert prefix.startswith(f"{folder}/venv/")

    (folder / "app.cpp").write_text(PROGRAM)
    (folder / "CMakeLists.txt").write_text(PROJECT)
    # As on a machine with no CUDA toolkit: the only headers to be found are the environment's.
    only_here = [f"-DCMAKE_FIND_ROOT_PATH={folder}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    shell("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", *only_here)
    assert f"NVTX_INCLUDE_DIR:PATH={folder}/venv/" in (folder / "build/CMakeCache.txt").read_text()
    shell("cmake", "--build", "build")

    shell("pushpop", "record", "-o", "run", "--", "build/app")
    assert "step" in shell("pushpop", "stats", "run")
    read = "import pushpop; print(*pushpop.ranges('run')['name'])"
    assert shell("python", "-c", read) == "step step step\n"
    return prefix


def test_the_wheel_installs_and_loads_only_what_every_system_has(wheel, tmp_path):
    prefix = install_and_use(tmp_path, wheel)
    loaded = run("sh", "-c", 'ldd "$0"/bin/pushpop "$0"/_native.*.so', prefix).stdout
    outside = {
        name
        for name, path in re.findall(r"(\w[\w+-]*)\.so\S* => (\S+)", loaded)
        if not path.startswith(str(tmp_path))
    }
    assert {"libc"} <= outside <= {"libz", "libgcc_s", *GLIBC}

    # No C++ runtime, so a program may bring any.
    recorder = run("readelf", "-d", f"{prefix}/lib/libpushpop-recorder.so").stdout
    assert "RPATH" not in recorder and "RUNPATH" not in recorder
    needed = set(re.findall(r"NEEDED.*\[(.+?)\.so", recorder))
    assert {"libc"} <= {name for name in needed if not name.startswith("ld-")} <= GLIBC


def test_the_wheel_passes_auditwheel_and_is_typed(wheel):
    verdict = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).stdout.split())
    tag = re.search(r'consistent with the following platform tag: "(manylinux\w+)"', verdict)
    assert tag and tag[1] in str(wheel), verdict
    assert {"pushpop/py.typed", "pushpop/_native.pyi"} <= set(zipfile.ZipFile(wheel).namelist())


def test_the_source_archive_installs(archive, tmp_path):
    install_and_use(tmp_path, UNOPTIMISED, archive)


def test_a_git_url_installs(tmp_path):
    """Of the last commit, not of the working tree."""
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").stdout.strip()
    install_and_use(tmp_path, UNOPTIMISED, f"git+{ROOT.as_uri()}@{commit}")
