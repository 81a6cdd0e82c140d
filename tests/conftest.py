import itertools

import pytest
from harness import Recording, pushpop


@pytest.fixture
def record(tmp_path):
    """record(*command, options=[...], **run_options) records a command into a fresh directory."""
    numbers = itertools.count()

    def record(*command, options=(), quiet=True, **run_options):
        path = tmp_path / f"recording{next(numbers)}"
        options = ["-q", *options] if quiet else options
        result = pushpop("record", "-o", path, *options, "--", *command, **run_options)
        return Recording(path, result)

    return record
