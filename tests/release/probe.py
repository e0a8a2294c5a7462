"""Takes a JSON list of steps on standard input, takes them in one process, and prints their results.

A process for each command would take minutes. This one reaches argoview only through HTTP and its command.
"""

import contextlib
import csv
import io
import json
import re
import shlex
import sys

import django
from django.test import Client, override_settings
from django.urls import is_valid_path
from prometheus_client.parser import text_string_to_metric_families

from argoview.cli import main

HEADERS = ("X-Total-Count", "Content-Disposition", "WWW-Authenticate")


def _table(text):
    reader = csv.DictReader(io.StringIO(text))
    # A cell with JSON in it may gain keys and change its wording, as a reply may.
    rows = [
        {key: json.loads(cell) if cell.startswith(("[{", '{"')) else cell for key, cell in row.items()}
        for row in reader
    ]
    return {"rows": rows, "columns": reader.fieldnames}


def _reply(response):
    text = (b"".join(response.streaming_content) if response.streaming else response.content).decode()
    media_type = response.get("Content-Type", "").partition(";")[0]
    reply = {"status": response.status_code, "type": media_type}
    reply |= {name: response[name] for name in HEADERS if name in response}
    if codes := response.get("X-Argoview-Warnings"):
        reply["X-Argoview-Warnings"] = codes.split(", ")
    if media_type == "application/json":
        return reply | {"body": json.loads(text)}
    if media_type == "application/x-ndjson":
        return reply | {"body": [json.loads(line) for line in text.splitlines()]}
    return reply | ({"body": _table(text)} if media_type == "text/csv" else {"printed": text})


def _client(**headers):
    return Client(headers={"host": "localhost", **headers})


def get(path):
    return _reply(_client().get(path))


def post(path, body):
    return _reply(_client().post(path, body, content_type="application/json"))


def submit(path, fields):
    return _reply(_client().post(path, fields))


def get_with_token(path, token):
    with override_settings(ARGOVIEW_AUTH="proxy", ARGOVIEW_TRUSTED_PROXIES="127.0.0.1/32"):
        return _reply(_client(authorization=f"Bearer {token}").get(path))


def route(path):
    """For sign-in, whose routes answer only where there is a provider."""
    return {"exists": bool(is_valid_path(path))}


def run(line):
    sys.argv, out, err, code = ["argoview", *shlex.split(line)], io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main()
        except SystemExit as end:
            code = end.code or 0
    result = {"exit": code, "printed": out.getvalue(), "said": err.getvalue()}
    if result["printed"] and line.endswith("-o json"):
        result["body"] = json.loads(result["printed"])
    if result["printed"] and line.endswith("-o csv"):
        result["body"] = _table(result["printed"])
    return result


def flags(command):
    """Each spelling of each flag in the command's help, with the flag that it stands for."""
    result, found = run(f"{command} --help"), {}
    for written in re.findall(r"(?m)^  (-\S+(?: \S+)*)", result["printed"]):
        names = re.findall(r"(?<!\S)--?[a-z][a-z-]*", written)
        value = written.rpartition(names[-1])[2].strip()
        flag = {"flag": next(each for each in names if each.startswith("--")), "takes_value": bool(value)}
        if "|" in value:
            flag["choices"] = value.strip("[]<>{}").split("|")
        found |= dict.fromkeys(names, flag)
    return {"exit": result["exit"], "flags": found}


def operations():
    """From the OpenAPI schema: each route's operation id, query parameters and body keys."""
    schema = json.loads(_client().get("/api/v1/schema/", headers={"accept": "application/json"}).content)

    def body_keys(operation):
        body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
        if "$ref" in body:
            body = schema["components"]["schemas"][body["$ref"].rpartition("/")[2]]
        return sorted(body.get("properties", ()))

    return {
        f"{method} {path}": {
            "id": operation["operationId"],
            "parameters": [each["name"] for each in operation.get("parameters", ())],
            "body_keys": body_keys(operation),
        }
        for path, methods in schema["paths"].items()
        for method, operation in methods.items()
    }


def metrics():
    """Counts that a new check or the clock would change are left out."""
    counted = ("applications", "applications_not_compared", "resources", "clusters", "instance_state")
    return {
        family.name: {
            "type": family.type,
            "samples": [
                {"name": each.name, "labels": each.labels}
                | ({"value": each.value} if each.name.removeprefix("argoview_") in counted else {})
                for each in family.samples
            ],
        }
        for family in text_string_to_metric_families(get("/metrics")["printed"])
        if family.name.startswith("argoview_")
    }


STEPS = {each.__name__: each for each in (get, post, submit, get_with_token, route, run, flags, operations, metrics)}

if __name__ == "__main__":
    django.setup()
    print(json.dumps([STEPS[name](*arguments) for name, *arguments in json.load(sys.stdin)]))
