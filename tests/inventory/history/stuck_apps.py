"""The Applications that `record_stuck.py` recorded."""

import json
from datetime import datetime
from pathlib import Path

VERSIONS = json.loads(Path(__file__).with_name("recorded_stuck.json").read_text())
LAST = {app["metadata"]["name"]: app for app in VERSIONS}
RECORDED_AT = datetime.fromisoformat(VERSIONS[-1]["status"]["health"]["lastTransitionTime"])
