"""The demo's saved questions."""

from pathlib import Path

from inventory.formats.yaml_writer import as_yaml

QUESTIONS = [
    {
        "name": "prod-without-backups",
        "title": "Prod clusters that lack backups",
        "ask": "clusters/?cluster_label=env=prod&chart=velero&missing=true",
        "expect": "none",
    },
    {
        "name": "claims-removed",
        "title": "Claims removed in the last week",
        "ask": "history/?instance=production&kind=PersistentVolumeClaim&event=removed&since=7d",
    },
]


def save_questions(folder: Path) -> Path:
    """Adds the questions to the demo's instances file, which does not exist yet if git failed. Returns its path."""
    path = folder / "instances.yaml"
    before = path.read_text() if path.exists() else ""
    path.write_text(f"{before}\n{as_yaml({'questions': QUESTIONS})}")
    return path
