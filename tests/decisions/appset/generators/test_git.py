import pytest

from tests.decisions.appset import world
from tests.support.manifests import REPO, application_set

FILES = {"git": {"repoURL": REPO, "revision": "HEAD", "files": [{"path": "a.yaml"}]}}


def answer(folder, content):
    (folder / "a.yaml").write_bytes(content)
    return world.our_answer(application_set("set", [FILES]), world.environment(folder))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_with_a_byte_order_mark_reads_as_one_without(tmp_path, encoding):
    assert answer(tmp_path, "name: é\n".encode(encoding)) == answer(tmp_path, "name: é\n".encode()) != "error"


def test_a_file_that_is_not_text_is_an_error(tmp_path):
    assert answer(tmp_path, b"name: \xff\x00") == "error"
