import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.installation import Installation
from tests.support.relay import Relay


@pytest.fixture
def relay(apiserver):
    started = Relay(apiserver)
    yield started
    started.close()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo, installed from a wheel and run outside the checkout."""
    folder = tmp_path_factory.mktemp("demo")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site-packages")
    argoview = Installation(folder)
    argoview.env |= {"PYTHONPATH": str(folder / "site-packages"), "TMPDIR": str(folder)}
    where = [sys.executable, "-c", "import argoview.settings as s; print(*s.STATICFILES_DIRS)"]
    assert subprocess.check_output(where, env=argoview.env, cwd=folder, text=True).startswith(str(folder))
    site = argoview.serve(command="demo")
    site.argoview = argoview
    yield site
    argoview.close()
