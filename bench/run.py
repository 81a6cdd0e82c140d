"""Runs benchmark topics and prints each ratio beside its target.

Exit status: 1 if a target is missed, 2 if a measurement failed.
"""

import argparse
import importlib
import sys
import time
from pathlib import Path

from harness import Bench, Failure

TOPICS = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - {"harness", "run"})
ONLY_WHEN_NAMED = {"gpu"}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"{', '.join(TOPICS)} (default: all but gpu)")
    parser.add_argument(
        "--quick", action="store_true", help="one round at 1/100 of the size: do they work?"
    )
    options = parser.parse_args()
    if unknown := set(options.topics) - set(TOPICS):
        parser.error(f"no topic {', '.join(sorted(unknown))}; choose from {', '.join(TOPICS)}")

    bench = Bench(options.quick)
    failed = 0
    start = time.perf_counter()
    for name in options.topics or [topic for topic in TOPICS if topic not in ONLY_WHEN_NAMED]:
        topic = importlib.import_module(name)
        print(f"\n{name}: {(topic.__doc__ or '').partition(chr(10))[0]}", flush=True)
        try:
            topic.run(bench)
        except Failure as failure:
            print(f"  FAILED: {failure}", file=sys.stderr, flush=True)
            failed += 1
    judged = "not judged" if bench.quick else f"{bench.met} met, {bench.missed} missed"
    print(f"\nTargets: {judged}. Failed topics: {failed}. {time.perf_counter() - start:.0f} s.")
    return 2 if failed else 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
