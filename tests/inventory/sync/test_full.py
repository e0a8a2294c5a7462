"""A full sync needs nothing but the `Source` protocol."""

from dataclasses import dataclass

from inventory.kube.objects import ApiResource, guess_plural
from inventory.sources.config import InstanceConfig
from inventory.sources.source import Page, Unreachable
from inventory.sync.full import sync_instance
from tests.support.manifests import application, cluster_secret


@dataclass
class InMemory:
    objects: list
    breaks_off: bool = False
    address: str = "memory"

    def _of(self, api_version):
        return [each for each in self.objects if each["apiVersion"] == api_version]

    def discover(self, api_version):
        return {guess_plural(each["kind"]): ApiResource(each["kind"], True) for each in self._of(api_version)}

    def lacks_namespace(self, name):
        return False

    def pages(self, objects):
        yield Page(
            [each for each in self._of(objects.api_version) if guess_plural(each["kind"]) == objects.plural], "1"
        )
        if self.breaks_off and objects.plural == "applications":
            raise Unreachable("the list broke off")

    def watch(self, objects, version):
        return iter(())

    def close(self):
        pass


def sync(source):
    return sync_instance(InstanceConfig("hub"), lambda instance: source)


def test_any_source_fills_the_inventory(api):
    assert sync(InMemory([cluster_secret("east"), application("cart"), application("search")])).state == "ok"

    assert api.column("name", "applications/") == ["cart", "search"]
    assert "east" in api.column("name", "clusters/")


def test_only_a_whole_list_removes_objects(api):
    sync(InMemory([application("cart"), application("search")]))

    assert sync(InMemory([application("cart")], breaks_off=True)).state == "failed"
    assert api.column("name", "applications/") == ["cart", "search"]

    sync(InMemory([application("cart")]))
    assert api.column("name", "applications/") == ["cart"]
