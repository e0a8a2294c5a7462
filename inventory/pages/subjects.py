"""Finds the page for an object that a finding names. Another package registers its own kinds here."""

from collections.abc import Callable

from django.urls import reverse

from inventory.argocd.finding import Subject
from inventory.argocd.settings import PARAMS_CONFIG_MAP, RBAC_CONFIG_MAP, SETTINGS_CONFIG_MAP
from inventory.index.places import Place
from inventory.pages.addresses import filtered, with_query
from inventory.query.fleet import Fleet

# Takes the instance's name and the object. Gives a URL that the viewer may open, or "" if it has none for that object.
SubjectPage = Callable[[Fleet, str, Subject], str]

_PAGES: dict[str, list[SubjectPage]] = {}


def subject_page(*kinds: str) -> Callable[[SubjectPage], SubjectPage]:
    def register(function: SubjectPage) -> SubjectPage:
        for kind in kinds:
            _PAGES.setdefault(kind, []).append(function)
        return function

    return register


def subject_url(fleet: Fleet, instance: str, subject: Subject) -> str:
    """Gives the object's page or, if it has none, the list that shows which Application deploys it."""
    urls = (page(fleet, instance, subject) for page in _PAGES.get(subject.kind, ()))
    return next(filter(None, urls), "") or filtered("resources", kind=subject.kind, name=subject.name)


def place_url(place: Place) -> str:
    return with_query(reverse("cluster", args=[place.instance, place.name]), {"server": [place.server]})


@subject_page("Application")
def _application(fleet: Fleet, instance: str, subject: Subject) -> str:
    return reverse("application", args=[instance, subject.namespace, subject.name])


@subject_page("ApplicationSet")
def _application_set(fleet: Fleet, instance: str, subject: Subject) -> str:
    if fleet.appset(instance, subject.namespace, subject.name):
        return reverse("applicationset", args=[instance, subject.namespace, subject.name])
    return filtered("applications", instance=instance, appset=subject.name)


@subject_page("AppProject")
def _project(fleet: Fleet, instance: str, subject: Subject) -> str:
    if fleet.project(instance, subject.name):
        return reverse("project", args=[instance, subject.name])
    return filtered("applications", instance=instance, project=subject.name)


@subject_page("Secret")
def _cluster_secret(fleet: Fleet, instance: str, subject: Subject) -> str:
    places = (each for each in fleet.places if each.instance == instance)
    place = next((each for each in places if any(secret.secret == subject.name for secret in each.secrets)), None)
    return place_url(place) if place else filtered("clusters", instance=instance)


@subject_page("ConfigMap")
def _argo_config_map(fleet: Fleet, instance: str, subject: Subject) -> str:
    if subject.name == RBAC_CONFIG_MAP:
        return reverse("access")
    return filtered("instances", name=instance) if subject.name in (SETTINGS_CONFIG_MAP, PARAMS_CONFIG_MAP) else ""


@subject_page("Question")
def _saved_question(fleet: Fleet, instance: str, subject: Subject) -> str:
    return filtered("questions", name=subject.name)
