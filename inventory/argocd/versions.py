"""Argo CD's versions, and the behaviours in which they differ. docs/versions.md has the table."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from inventory.kube.objects import Object, labels_of
from inventory.warnings import WarningCode

Release = tuple[int, int]

OLDEST: Release = (2, 8)
NEWEST: Release = (3, 6)
VERSION_LABEL = "app.kubernetes.io/version"
VERSION_RULE = "a version of Argo CD, such as 2.14 or v3.1.8"
HOW_TO_SET_VERSION = "set `version` in the instances file, or import with --argocd-version"

VERSION_NOT_KNOWN = WarningCode("version-not-known")

_VERSION = re.compile(
    r"v?(?P<number>(?P<major>[2-9])\.(?P<minor>[0-9]{1,2})(\.[0-9]{1,3})?)([-+_][-+_.A-Za-z0-9]{0,100})?"
)


def release_text(release: Release) -> str:
    return "{}.{}".format(*release)


class ArgoVersion(NamedTuple):
    release: Release
    text: str

    @classmethod
    def parse(cls, text: str) -> "ArgoVersion | None":
        """Gives None for anything else, such as `latest`, an operator's own 1.x, or the 99.99.99 of a source build."""
        found = _VERSION.fullmatch(text.strip())
        return cls((int(found["major"]), int(found["minor"])), found["number"]) if found else None

    @classmethod
    def from_labels(cls, objects: Iterable[Object]) -> "ArgoVersion | None":
        """Reads the label that Argo CD's Helm chart puts on its objects. None if they disagree, as in an upgrade."""
        found = {cls.parse(labels_of(obj).get(VERSION_LABEL, "")) for obj in objects}
        versions = [each for each in found if each]
        return max(versions) if len({each.release for each in versions}) == 1 else None

    @property
    def is_supported(self) -> bool:
        return OLDEST <= self.release <= NEWEST


@dataclass(frozen=True, eq=False)
class Behaviour:
    """Something that Argo CD does from one release on."""

    since: Release

    def is_in(self, version: ArgoVersion | None) -> bool | None:
        """None if the version is not known. The caller then assumes the worse."""
        return None if version is None else version.release >= self.since

    @property
    def doubt(self) -> str:
        """The end of a sentence that says why the worse was assumed."""
        return f"only from Argo CD {release_text(self.since)} on, and the version is not known; {HOW_TO_SET_VERSION}"


GENERATES_FORBIDDEN_APPS = Behaviour((2, 9))  # before, an app that its project forbids was invalid
IGNORE_APPLICATION_DIFFERENCES = Behaviour((2, 9))
YAML_FUNCTIONS = Behaviour((2, 9))
SLUGIFY = Behaviour((2, 10))
TEMPLATE_PATCH = Behaviour((2, 10))
FINALIZER_KEEPS_APPS = Behaviour((2, 10))  # of a removed ApplicationSet whose policy forbids deletion
RENDERS_SOURCES_AT = Behaviour((2, 11))  # before, its API ignored the revisions given for an app with `sources`
KUSTOMIZE_GETS_CAPABILITIES = Behaviour((2, 13))  # for the charts that it inflates
CONFIRMS_DELETIONS = Behaviour((2, 14))  # `Prune=confirm` and `Delete=confirm`
FLAT_LIST = Behaviour((2, 14))
CLUSTER_PROJECT_PARAMETER = Behaviour((2, 14))
NESTED_SELECTORS = Behaviour((3, 0))  # before, only with `applyNestedSelectors`
DISABLES_IN_CLUSTER = Behaviour((3, 0))  # before, `cluster.inClusterEnabled` only hid the cluster
REFUSES_EMPTY_DESTINATION = Behaviour((3, 0))  # before, an ApplicationSet wrote an app with no name and no server
TRACKS_BY_ANNOTATION = Behaviour((3, 0))  # by default; before, by a label
FEDERATED_USER_ID = Behaviour((3, 0))  # before, RBAC's user was `sub`
AUTOMATED_ENABLED = Behaviour((3, 1))  # `syncPolicy.automated.enabled`
REFUSES_ALL_DUPLICATES = Behaviour((3, 2))  # before, the first app of a repeated name was valid
APP_WIDE_DELETE_OPTIONS = Behaviour((3, 4))  # `Delete=` and `Prune=` among an Application's own sync options
HELM_4 = Behaviour((3, 5))  # before, `helm.version: v4` was an error
