"""Adds up JUnit files from CTest and pytest. Exits with 1 if a test failed or none passed."""

import sys
from collections import Counter
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    children = {child.tag for child in case}
    # CTest files a program that it could not start under "skipped".
    if children & {"failure", "error"} or case.get("status") == "notrun":
        return "failed"
    return "skipped" if "skipped" in children else "passed"


def main(paths: list[str]) -> int:
    counts = Counter(
        outcome(case) for path in paths for case in ElementTree.parse(path).iter("testcase")
    )
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
