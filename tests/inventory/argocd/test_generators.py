from inventory.argocd.generators import generator_names, generators_of, leaves

MATRIX = {"matrix": {"generators": [{"git": {}}, {"merge": {"generators": [{"clusters": {}}]}}]}, "selector": {}}


def appset(*generators):
    return {"spec": {"generators": list(generators)}}


def test_names_show_the_nesting_and_keep_unknown_kinds():
    assert generator_names(appset(MATRIX, {"lsit": None})) == ["matrix(git, merge(clusters))", "lsit"]


def test_leaves_have_their_paths_and_skip_what_is_malformed():
    found = leaves(generators_of(appset("text", {"list": []}, {"matrix": 1}, MATRIX)))

    assert [node.path[2:] for node in found] == [
        (3, "matrix", "generators", 0, "git"),
        (3, "matrix", "generators", 1, "merge", "generators", 0, "clusters"),
    ]
