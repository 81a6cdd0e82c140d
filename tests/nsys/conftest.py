import pytest
from nsys.nsys_export import Export


@pytest.fixture
def export(tmp_path):
    return Export(tmp_path / "capture.sqlite")
