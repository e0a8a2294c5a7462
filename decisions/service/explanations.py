"""Joins the explanation of an ApplicationSet and a cluster to the stored state and to the viewer's rights."""

from dataclasses import replace
from functools import cached_property

from django.http import Http404
from django.utils import timezone

from decisions.appset.explain import Circumstances, ClusterExplanation, Explainer
from decisions.appset.generators.context import Environment
from decisions.appset.model import AppSet
from decisions.base.errors import ArgoError, Unknown
from decisions.doctor.generators import DECISION_FORBIDDEN
from decisions.service.broken_links import examination_of
from decisions.service.cluster_names import close_names, managed_name, places_meant
from decisions.service.live_applications import StoredApplications
from decisions.service.presents import require_instance
from decisions.service.rights import repositories_for, services_for, visibility_of
from decisions.service.stored_state import snapshot_of
from inventory.kube.objects import Object, dig, list_at, object_name, text_at
from inventory.query.errors import BadQuery
from inventory.query.fleet import Fleet
from inventory.sources.config import current_config
from inventory.wording import listed


class Explanations:
    """Explains for one viewer in one instance."""

    def __init__(self, fleet: Fleet, instance: str) -> None:
        require_instance(fleet, instance)
        self.fleet, self.instance, self._live = fleet, instance, StoredApplications(fleet, instance)

    @cached_property
    def _environment(self) -> Environment:
        fleet, instance = self.fleet, self.instance
        snapshot = snapshot_of(fleet.instances[instance]).with_secret_names(current_config().secret_names)
        repositories, services = repositories_for(fleet, instance, {}), services_for(fleet, instance)
        return Environment(snapshot, repositories, visibility_of(fleet, instance), services=services)

    def appset(self, written: str) -> Object:
        """Finds an ApplicationSet by `name` or `namespace/name`. Raises Http404 if it is hidden or missing."""
        fleet, instance = self.fleet, self.instance
        namespace, _, name = written.rpartition("/")
        if found := fleet.appset(instance, namespace or fleet.instances[instance].namespace, name):
            return found
        named = [obj for at, obj in fleet.appsets() if at == instance and object_name(obj).name == written]
        if len(named) > 1:
            raise BadQuery(f"bad value for `appset`: several are named `{written}`; write namespace/name")
        if not named:
            raise Http404("There is no such ApplicationSet.")
        return named[0]

    def explain(self, appset: Object, clusters: list[str]) -> list[ClusterExplanation]:
        """Takes clusters by name or URL. Raises Http404 for a cluster that the viewer may not get."""
        fleet, instance, environment, live = self.fleet, self.instance, self._environment, self._live
        meant = [[place.server for place in places_meant(fleet, instance, each)] for each in clusters]
        if not all(meant) and not environment.access.all_clusters:
            raise Http404("There is no such cluster.")
        try:
            circumstances = _circumstances(fleet, instance, appset)
            explainer = Explainer(AppSet.read(appset), environment, live, circumstances, timezone.now())

            def explain(written: str, servers: list[str]) -> ClusterExplanation:
                if len(servers) > 1:
                    doubt = Unknown(f"{len(servers)} clusters have this name; ask by the server URL: {listed(servers)}")
                    return ClusterExplanation.of_unknown(written, doubt)
                found = explainer.explain(servers[0] if servers else managed_name(fleet, instance, written))
                if servers or found.state != "absent" or not (close := close_names(fleet, instance, written)):
                    return found
                mistyped = f"no cluster is known as `{written}`; did you mean {listed(close)}?"
                return replace(found, state="unknown", reasons=[Unknown(mistyped).as_reason(), *found.reasons])

            return list(map(explain, clusters, meant))
        except ArgoError as error:
            unknown = Unknown(f"the ApplicationSet cannot be read: {error}")
            return [ClusterExplanation.of_unknown(each, unknown) for each in clusters]


def _circumstances(fleet: Fleet, instance: str, appset: Object) -> Circumstances:
    failure, note = _controller_trouble(fleet, instance, appset)
    project = text_at(appset, "spec", "template", "spec", "project")
    is_deleted = dig(appset, "metadata", "deletionTimestamp")
    return Circumstances(
        failure=failure,
        doubt=Unknown("the ApplicationSet is being deleted; a what-if says what goes with it") if is_deleted else None,
        note=note,
        in_status={text_at(each, "name") for each in list_at(appset, "status", "resources")},
        hides_apps=not fleet.sees_all_apps(instance, "" if "{{" in project else project),
    )


def _controller_trouble(fleet: Fleet, instance: str, appset: Object) -> tuple[str, str]:
    """Says what stops the controller although the generators work, and what else it reports."""
    examination, name = examination_of(fleet.instances[instance]), object_name(appset)
    if any(each.finding.code == DECISION_FORBIDDEN for each in examination.of_appset(name)):
        return "no role lets the controller list the decisions", ""
    error = examination.reported_error(name)
    if error is None:
        return "", ""
    if error.mended:
        return "", f"the error in the ApplicationSet's status is out of date, since {error.mended}; {error.age}"
    # The controller's text can name any app, project or cluster.
    text = f" ({error.message.rstrip('.')})" if fleet.sees_everything(instance) else ""
    if error.stops_all:
        return f"the controller reports an error{text}; {error.age}", ""
    return "", f"the controller reports an error about some Applications{text}, which may hold this up; {error.age}"
