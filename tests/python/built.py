"""The package as CMake built it, and a scene that has every kind of event."""

import sys
from pathlib import Path

import pytest
from harness import BUILD, program

PACKAGE_PATH = str(BUILD / "python")
if not any(Path(PACKAGE_PATH).glob("pushpop/_native.*.so")):
    pytest.skip("built without PUSHPOP_BUILD_PYTHON", allow_module_level=True)
pytest.importorskip("pyarrow")
sys.path.insert(0, PACKAGE_PATH)

import pushpop  # noqa: E402
import pushpop.testing  # noqa: E402

SCENE = [sys.executable, "-B", Path(__file__).with_name("scene.py"), program("libnvtx_by_name.so")]
STEPS = 40_000
"""Enough for several blocks."""


def python(source):
    return [sys.executable, "-c", f"import nvtx, os, time\n{source}"]


__all__ = ["PACKAGE_PATH", "SCENE", "STEPS", "pushpop", "python"]
