"""Runs clang-tidy on all the C++ that a build compiles, each target as one translation unit.

Most of clang-tidy's time goes to the headers that a file includes, so this is several times faster
than checking each file alone.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Clang 14 lacks the first two. With the third, it takes constants for dynamically initialised.
DROPPED_FLAGS = ("-mtls-dialect=", "-fno-gnu-unique", "-fno-threadsafe-statics")


@dataclass
class Unit:
    target: str
    flags: list[str]
    sources: list[Path] = field(default_factory=list)


def sources_in(file: Path) -> list[Path]:
    """The file itself, or what it includes if CMake made it for a unity build."""
    if file.parent.name != "Unity":
        return [file]
    lines = file.read_text().splitlines()
    return [Path(line.split('"')[1]) for line in lines if line.startswith("#include")]


def find_units(build: Path, wanted: list[Path]) -> list[Unit]:
    units: dict[tuple[str, ...], Unit] = {}
    seen: set[Path] = set()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if not entry["file"].endswith((".cpp", ".cxx")):
            continue
        words = shlex.split(entry["command"])
        output = words.index("-o")
        target = next(part for part in Path(words[output + 1]).parts if part.endswith(".dir"))[:-4]
        flags = [word for word in words[1:output] if not word.startswith(DROPPED_FLAGS)]
        for source in sources_in(Path(entry["file"])):
            is_ours = not source.is_relative_to(ROOT / ".deps")  # nanobind is built from source.
            is_wanted = any(source.is_relative_to(path) for path in wanted)
            if is_ours and is_wanted and source not in seen:
                seen.add(source)
                units.setdefault((target, *flags), Unit(target, flags)).sources.append(source)
    return list(units.values())


def check(unit: Unit, file: Path) -> bool:
    file.write_text("".join(f'#include "{source}"\n' for source in unit.sources))
    start = time.monotonic()
    result = subprocess.run(
        ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", file, "--", *unit.flags],
        capture_output=True,
        text=True,
    )
    findings = result.stdout + result.stderr if result.returncode else ""
    print(f"{time.monotonic() - start:5.1f} s  {unit.target}\n{findings}", end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT], help="files or folders")
    options = parser.parse_args()

    units = find_units(options.build, [path.resolve() for path in options.paths])
    if not units:
        parser.error("the build compiles no C++ under those paths")
    units.sort(key=lambda unit: -len(unit.sources))  # A long one must not start last.
    folder = options.build / "tidy"
    folder.mkdir(exist_ok=True)
    files = [folder / f"{index}-{unit.target}.cpp" for index, unit in enumerate(units)]
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0))))
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(check, units, files))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
