import os
import shutil
import tempfile
from pathlib import Path

import pytest
from install.user import Environment, User, as_written


@pytest.fixture(scope="session")
def user():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="pushpop-user-") as home:
        yield User(Path(home))


@pytest.fixture(scope="session")
def wheel(user):
    """In the checkout's dist/. PUSHPOP_WHEEL names one that is built already, as a release's is."""
    dist = user.checkout / "dist"
    if given := os.environ.get("PUSHPOP_WHEEL"):
        user.shell("mkdir -p dist", user.checkout)
        shutil.copyfile(given, dist / Path(given).name)
    else:
        user.shell(as_written("./dev wheel"), user.checkout, bare=True)
    [wheel] = dist.glob("*.whl")
    return wheel


@pytest.fixture(scope="session")
def from_wheel(user, wheel):
    environment = Environment(user, "wheel")
    environment.shell(f"cd {user.checkout}; " + as_written("pip install dist/pushpop-*.whl"))
    return environment
