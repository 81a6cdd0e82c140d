import shutil

import pytest
from export.timelines import Format
from nsys.nsys_export import Export
from playwright.sync_api import sync_playwright


@pytest.fixture(params=["perfetto", "chrome"])
def timeline(request):
    return Format(request.param)


@pytest.fixture
def capture(tmp_path):
    """An nsys export to fill: the way to give the command events at chosen times."""
    return Export(tmp_path / "capture.sqlite")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
