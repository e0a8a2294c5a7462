"""Writes a plan in the format that was asked for, and ends with the gate's exit status."""

import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from argoview.cli import console
from argoview.cli.escaping import escaped_html, escaped_text, escaped_yaml
from argoview.cli.output.markdown import as_markdown
from argoview.cli.output.text import print_text
from decisions.languages.templates.go.encoding import to_yaml
from decisions.pages.results import plan_context
from decisions.plan import gate
from decisions.plan.accept_file import ACCEPT_FILE
from decisions.plan.reply import PlanReply
from inventory.kube.objects import Object
from inventory.secrets.stand_ins import stand_ins_in

_STYLES = ("app.css", "preview.css", "plan.css")


class PlanFormat(StrEnum):
    table = "table"
    markdown = "markdown"
    json = "json"
    yaml = "yaml"
    html = "html"


_SUFFIXES = {".json": PlanFormat.json, ".html": PlanFormat.html, ".md": PlanFormat.markdown}

Output = Annotated[PlanFormat, typer.Option("--output", "-o")]
Gate = Annotated[
    gate.FailOn | None,
    typer.Option(help="Exit with 3 on any deletion, or on lost data. An error gives 1, an unknown 4."),
]


def as_html(reply: PlanReply) -> str:
    """Makes one file, with its styles inside and no script."""
    styles = "\n".join(Path(str(finders.find(name))).read_text(encoding="utf-8") for name in _STYLES)
    return render_to_string("plan/file.html", plan_context(reply, is_served=False) | {"styles": SafeString(styles)})


def _print_yaml(reply: PlanReply, is_rendered: bool) -> None:
    """Of a preview, it prints the objects that kubectl can take."""
    rendered = [obj for objects in reply["manifests"].values() for obj in objects]
    documents: list[Object] = (
        [dict(reply)] if reply["kind"] != "preview" else rendered if is_rendered else reply["applications"]
    )
    sys.stdout.write("".join(escaped_yaml(f"---\n{to_yaml(each)}\n") for each in documents))
    if stand_ins_in(documents):
        console.say("warning: secrets are replaced with stand-ins such as `hidden-…`, so do not apply this output")


def _document(reply: PlanReply, output: PlanFormat, to_accept: Sequence[str]) -> str:
    if output is PlanFormat.json:
        return console.json_text(reply, indent=True) + "\n"
    return escaped_html(as_html(reply)) if output is PlanFormat.html else escaped_text(as_markdown(reply, to_accept))


def format_of(file: Path) -> PlanFormat:
    if file.is_dir():
        console.fail(f"--save: {file} is a folder")
    return _SUFFIXES.get(file.suffix.lower()) or console.fail(f"--save: {file} must end in .json, .html or .md")


def save(reply: PlanReply, files: Mapping[Path, PlanFormat], to_accept: Sequence[str]) -> None:
    for file, output in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)  # the change may have put a symbolic link there
        file.write_text(_document(reply, output, to_accept), "utf-8", "replace")


def finish(
    reply: PlanReply,
    output: PlanFormat,
    fail_on: gate.FailOn | None,
    is_rendered: bool = False,
    to_accept: Sequence[str] = (),
) -> None:
    if output is PlanFormat.table:
        print_text(reply)
    elif output is PlanFormat.yaml:
        _print_yaml(reply, is_rendered)
    else:
        sys.stdout.write(_document(reply, output, to_accept))
    for error in reply["errors"]:
        console.say(f"error: {error}")
    for each in reply["unknown"]:
        console.say(f"unknown: {f'ApplicationSet {appset}: ' if (appset := each['appset']) else ''}{each['reason']}")
    console.warn(reply["warnings"])
    if to_accept:
        console.say(
            f"If this is meant, run again with `--accept REASON`, or add this to {ACCEPT_FILE}, with your reason:"
        )
        for line in to_accept:
            console.say(line)
    status, why = gate.exit_status(reply, fail_on)
    if status:
        console.fail(why, status)
