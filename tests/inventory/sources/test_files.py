"""Files as people have them give the clean file's result; broken ones name their cause and line."""

import gzip
import json

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from inventory.formats import json_reader
from inventory.formats.documents import InputError
from inventory.formats.yaml_writer import as_yaml
from inventory.sources.config import read_config
from inventory.sources.files import objects_in_bytes, read_objects
from tests.support.manifests import application

APPS = [application("a", ["Service"], status={"conditions": [{"message": "größer\nals"}]}), application("b")]
YAML = yaml.safe_dump_all(APPS, allow_unicode=True)
LIST = {"apiVersion": "v1", "items": APPS, "kind": "List"}
JSON = json.dumps(LIST, indent=4, ensure_ascii=False)
BARE = [{key: value for key, value in app.items() if key not in ("apiVersion", "kind")} for app in APPS]
WARNINGS = "Warning: v1 is deprecated\nW0102 10:00:00.000001 1 warnings.go:70] something: odd\n"

PAGES = [
    LIST | {"items": [app], "metadata": {"continue": token}} for app, token in zip(APPS, ("more", ""), strict=True)
]

SHAPES = {
    "all pages of a list": "".join(map(json.dumps, PAGES)),
    "documents": YAML,
    "empty documents": f"---\n---\n# nothing\n---\n{YAML}---\n...\n",
    "Helm's output": "".join(f"---\n# Source: chart/templates/app.yaml\n{yaml.safe_dump(app)}" for app in APPS),
    "a YAML List": yaml.safe_dump(LIST),
    "a JSON List": JSON,
    "a typed list": json.dumps({"kind": "ApplicationList", "apiVersion": APPS[0]["apiVersion"], "items": BARE}),
    "a bare array": json.dumps(APPS),
    "JSON lines": "".join(json.dumps(app) + "\n" for app in APPS),
    "concatenated JSON": "".join(json.dumps(app, indent=2) for app in APPS),
    "JSON as YAML documents": "\n---\n".join(map(json.dumps, APPS)),
    "the argocd CLI's JSON": json.dumps(BARE),
    "the argocd CLI's YAML": yaml.safe_dump(BARE),
    "warnings above YAML": WARNINGS + YAML,
    "warnings above JSON": WARNINGS + JSON,
}
SAVINGS = {
    "plain": str.encode,
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode("utf-8-sig")),
}


def read(data):
    return [each.obj for each in objects_in_bytes(data, "dump")]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_in_every_encoding_reads_alike(shape):
    for name, save in SAVINGS.items():
        assert read(save(SHAPES[shape])) == APPS, name


@pytest.mark.parametrize("saving", SAVINGS)
def test_the_instances_file_too(tmp_path, saving):
    path = tmp_path / "instances.yaml"
    path.write_bytes(SAVINGS[saving]("---\ninstances:\n- name: prod\n  kubeconfig: hub\n  params: {a: true}\n---\n"))

    (instance,) = read_config(path).instances
    assert (instance.name, instance.kubeconfig, instance.params) == ("prod", str(tmp_path / "hub"), {"a": "true"})


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 8}]\n" for n in range(12))
BROKEN = {
    "cut JSON": (JSON[: JSON.index('"b"')].encode(), r"line \d+: the JSON ends early"),
    "a cut YAML List": (yaml.safe_dump(LIST).removesuffix("kind: List\n").encode(), r"line \d+: the list ends before"),
    "one page of a list": (json.dumps(PAGES[0]).encode(), "line 1: the list is cut off"),
    "one page as YAML": (
        yaml.safe_dump_all([PAGES[0], {"apiVersion": "v1", "kind": "A"}]).encode(),
        "the list is cut off",
    ),
    "cut gzip": (gzip.compress(YAML.encode())[:-20], "gzip data ends early"),
    "a tab": (b"kind: A\nspec:\n\ta: 1\n", "line 3: not valid YAML.*indent with spaces"),
    "a Markdown fence": (b"```yaml\nkind: A\n```\n", "line 1: .*remove the Markdown fence"),
    "a no-break space": ("kind:\xa0A\nspec: {}\n".encode(), "line 2: .*no-break space"),
    "no separator": (b"kind: A\nmetadata: {}\nkind: B\n", "line 3: the key `kind` appears twice; put `---`"),
    "Latin-1": ("a: 1\nb: größer\n".encode("latin-1"), "line 2: not UTF-8 text"),
    "kubectl's error": (
        b"Error from server (Forbidden): no\n" + YAML.encode(),
        "line 1: the tool .* reported an error",
    ),
    "an alias bomb": (BOMB.encode(), "aliases expand to more than"),
    "deep YAML": (b"a: " + b"[" * 300, "nested more than 200"),
    "deep JSON": (b'{"a":' + b"[" * 100_000, "nested more than 200"),
    "a huge object": (b"a: " + b"x" * 17 * 2**20, "larger than 16 MB"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_names_its_cause(name):
    with pytest.raises(InputError, match=f"^dump.*{BROKEN[name][1]}"):
        read(BROKEN[name][0])


def test_a_folder_may_hold_other_files(tmp_path):
    files = {
        "apps/a.yaml": yaml.safe_dump(APPS[0]),
        "apps/b.JSON": json.dumps(APPS[1]),
        "README.md": "kind: of a manual",
        "values.yaml": "replicas: 3",
        "tsconfig.json": "{ // a comment\n}",
        ".git/config.yaml": "kind: [",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    assert [each.obj for each in read_objects([tmp_path])] == APPS


leaves = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.text() | st.text("yn01.eox_:~-", max_size=4)
values = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text("yn01.e<"), inner), max_leaves=12)


@given(st.lists(values, min_size=1, max_size=3))
@example(["\x85", "a\n\x85b", "a\u2028 b\u2029"])
def test_what_is_written_reads_back(specs):
    objects = [{"apiVersion": "v1", "kind": "A", "spec": spec} for spec in specs]

    assert read(as_yaml(objects).encode()) == objects
    assert read(json.dumps(objects).encode()) == objects


@given(st.integers(1, len(JSON) - 1), st.integers(1, 9))
def test_json_that_is_cut_anywhere_is_refused_however_it_arrives(end, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_reader, "_CHUNK", chunk)
        assert read(JSON.encode()) == APPS
        with pytest.raises(InputError):
            read(JSON[:end].encode())
