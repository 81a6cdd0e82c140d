import inspect
import json
import textwrap
from pathlib import Path

import pytest
from harness import client_python, program

RUNNER = """
import json, os, struct, sys, threading, time
sys.path.insert(0, {folder!r})
import client
client.load({library!r})
{source}
print(json.dumps({name}(client, *{arguments!r})))
"""


@pytest.fixture
def play(record, tmp_path):
    """play(scenario, *arguments) records `scenario(client, *arguments)` in a process of its own.

    The scenario may use os, struct, threading and time. What it returns becomes `returned`.
    """

    def play(scenario, *arguments, **options):
        script = tmp_path / "scenario.py"
        script.write_text(
            RUNNER.format(
                folder=str(Path(__file__).parent),
                library=str(program("libnvtx_by_name.so")),
                source=textwrap.dedent(inspect.getsource(scenario)),
                name=scenario.__name__,
                arguments=arguments,
            )
        )
        recording = record(client_python(), "-B", script, **options)
        recording.returned = json.loads(recording.result.stdout)
        return recording

    return play
