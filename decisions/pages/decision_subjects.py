"""Where the objects of a decision chain lead when a finding names them."""

from django.urls import reverse

from decisions import ocm
from decisions.service.cluster_names import places_meant
from inventory.argocd.finding import Subject
from inventory.kube.objects import CONFIG_MAP, GroupKind, ObjectName
from inventory.pages.addresses import filtered
from inventory.pages.subjects import place_url, subject_page
from inventory.query.fleet import Fleet


def _is_shown(fleet: Fleet, instance: str, kind: GroupKind, name: ObjectName) -> bool:
    return fleet.access[instance].sees_all_clusters and name in fleet.instances[instance].contents.of(kind)


@subject_page(ocm.PLACEMENT.kind)
def _placement(fleet: Fleet, instance: str, subject: Subject) -> str:
    name = ObjectName(subject.namespace, subject.name)
    if _is_shown(fleet, instance, ocm.PLACEMENT, name):
        return reverse("placement", args=[instance, *name])
    return filtered("placements", instance=instance)


@subject_page(ocm.CLUSTER_SET.kind, ocm.CLUSTER_SET_BINDING.kind)
def _cluster_set(fleet: Fleet, instance: str, subject: Subject) -> str:
    """A binding has its set's name, and the set's page lists it."""
    if _is_shown(fleet, instance, ocm.CLUSTER_SET, ObjectName("", subject.name)):
        return reverse("clusterset", args=[instance, subject.name])
    return filtered("clustersets", instance=instance)


@subject_page(ocm.MANAGED_CLUSTER.kind)
def _managed_cluster(fleet: Fleet, instance: str, subject: Subject) -> str:
    places = places_meant(fleet, instance, subject.name)
    return place_url(places[0]) if len(places) == 1 else filtered("decisions", instance=instance, cluster=subject.name)


@subject_page(ocm.PLACEMENT_DECISION.kind)
def _decision(fleet: Fleet, instance: str, subject: Subject) -> str:
    return filtered("decided", instance=instance, resource=subject.name)


@subject_page(CONFIG_MAP.kind)
def _generator_config_map(fleet: Fleet, instance: str, subject: Subject) -> str:
    return filtered("decisions", instance=instance, config_map=subject.name)
