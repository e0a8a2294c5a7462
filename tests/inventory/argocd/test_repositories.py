import pytest

from inventory.argocd.repositories import repository_key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("git@host:org/repo.git", "ssh://git@host/org/repo.git"),
        ("https://Host/Org/Repo.git", "https://host/org/repo/"),
        ("https://ci:secret@host/org/repo", " https://host/org/repo "),
    ],
)
def test_spellings_of_one_repository_have_one_key(one, other):
    assert repository_key(one) == repository_key(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("https://host/org/repo", "http://host/org/repo"),
        ("https://host/org/repo", "ssh://host/org/repo"),
        ("ssh://host/org/repo", "host/org/repo"),
        ("ssh://git@host:2222/org/repo", "git@host:2222/org/repo"),
        ("https://host/org/repo", "https://other/@host/org/repo"),
        ("https://bad host/one", "https://bad host/two"),
    ],
)
def test_other_repositories_have_other_keys(one, other):
    assert repository_key(one) != repository_key(other)
