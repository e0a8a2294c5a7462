"""The product's settings, but never with the data or the configuration of whoever runs the tests."""

import atexit
import gc
import os
import shutil
import tempfile

# As the command does, and before the imports and pytest's rewriting of asserts, which make millions of objects.
gc.set_threshold(100_000, 20, 100)

for _name in [
    each for each in os.environ if each.startswith(("ARGOVIEW_", "DATABASE_URL", "REDIS_URL", "ACTIONS_ID_"))
]:
    del os.environ[_name]
os.environ["ARGOVIEW_HOME"] = tempfile.mkdtemp(prefix="argoview-test-")
atexit.register(shutil.rmtree, os.environ["ARGOVIEW_HOME"], ignore_errors=True)

from argoview.settings import *  # noqa: E402, F403

# A file, as in real use: threads each have their own connection to it.
DATABASES["default"]["TEST"] = {"NAME": str(ARGOVIEW_HOME / "test.sqlite3")}  # noqa: F405
DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"  # noqa: F405
# Or each test's client would first list every static file.
WHITENOISE_AUTOREFRESH = True
