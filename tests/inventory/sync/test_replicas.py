"""How instances are shared. `tests/e2e/test_many_instances.py` has real replicas."""

from inventory.sync.replicas import share_of

INSTANCES = " ".join(f"hub-{number}" for number in range(1000))


def shares(*watchers):
    return {name: share_of(name, [(each, INSTANCES) for each in watchers]) for name in watchers}


def test_each_instance_has_one_watcher_and_one_that_joins_moves_only_its_share():
    two, three = shares("a", "b"), shares("a", "b", "c")

    assert sorted(each for share in three.values() for each in share) == sorted(INSTANCES.split())
    assert all(280 < len(share) < 390 for share in three.values())
    assert all(three[name] < two[name] for name in two)


def test_an_instance_goes_to_a_watcher_that_has_it_in_its_file():
    assert share_of("new", [("old", "hub-0"), ("new", INSTANCES)]) >= set(INSTANCES.split()[1:])
