"""The filters on resources, Applications and clusters. Each is one `FleetFilter`, and needs nothing elsewhere."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, get_args

from inventory.history.events import ResourceEvent
from inventory.index.columns import Bools, Dimension
from inventory.index.frame import Frame
from inventory.query import matchers
from inventory.query.filters import (
    Condition,
    Filters,
    ListFilters,
    Match,
    Option,
    boolean,
    moment,
    one_of,
    selector,
    text,
)
from inventory.query.fleet import Fleet
from inventory.query.ranges import VersionRange


class On(Enum):
    """A filter's scope: the thing whose value it tests."""

    CLUSTER = auto()  # its matcher gets clusters, so it also applies to one that has no app
    APP = auto()
    IMAGE = auto()  # an app matches if one of its images passes all such filters
    CONDITION = auto()  # an app matches if one of its conditions does
    SOURCE = auto()  # an app matches if one of its sources passes all such filters
    RESOURCE = auto()


class Exact(str):
    """A value that was written in double quotes. It matches only the same text."""


def word_or_exact(value: str) -> str:
    return Exact(value[1:-1]) if len(value) > 1 and value[0] == value[-1] == '"' else text(value)


def word_or_range(value: str) -> str | VersionRange:
    word = word_or_exact(value)
    return word if isinstance(word, Exact) else VersionRange.parse(word) or word


class FleetFilter(Match):
    def __init__(
        self,
        scope: On,
        help_text: str,
        matcher: matchers.Matcher = matchers.equal,
        parse: Callable[[str], Any] = word_or_exact,
        dimension: Callable[[Frame], Dimension] | None = None,
        groups: bool = True,
        facet: bool = False,
        comma_free: bool = False,
        negatable: bool = True,
    ) -> None:
        """Declares a filter.

        `dimension` gives the values that it tests; the default is the frame's dimension with the filter's name.
        With `groups` it is also a value of `by`, and with `facet` a key of `resources/facets/`. `comma_free` says
        that no value holds a comma, so one in a query gets a warning.
        """
        super().__init__(help_text, parse)
        self.scope, self.matcher, self._dimension = scope, matcher, dimension
        self.groups, self.facet, self.comma_free, self.negatable = groups, facet, comma_free, negatable
        self.takes_regex = parse in (word_or_exact, word_or_range)

    def dimension(self, frame: Frame) -> Dimension:
        return self._dimension(frame) if self._dimension else frame[self.field_name]

    def matching_rows(self, fleet: Fleet, condition: Condition) -> Bools:
        """The rows of its own part of the frame that match the condition's values, ignoring negation."""
        if self.scope is On.CLUSTER:
            return self.matcher(fleet, fleet.frame["place"], condition)
        tested = self.dimension(fleet.frame)
        # The core group also goes by `core`, which its own matcher knows.
        if condition.is_regex and self.matcher is not matchers.api_group:
            return matchers.regex(tested, condition)
        exact = [value for value in condition.values if isinstance(value, Exact)]
        if not exact:
            return self.matcher(fleet, tested, condition)
        others = tuple(value for value in condition.values if not isinstance(value, Exact))
        found = tested.among(exact)
        return found | self.matcher(fleet, tested, condition._replace(values=others)) if others else found


class OwnMatch(Option):
    """A filter on a key of one list's rows, beside the fleet's filters. That list applies it."""

    negatable = True

    def __init__(self, help_text: str, parse: Callable[[str], Any] = text) -> None:
        super().__init__(help_text, parse)
        self.takes_regex = parse is text


class FleetFilters(Filters):
    instance = FleetFilter(On.CLUSTER, "The Argo CD instance.", matchers.instance, facet=True, comma_free=True)
    app = FleetFilter(
        On.APP, "The Application, as `name` or `namespace/name`.", matchers.qualified_name, comma_free=True
    )
    app_q = FleetFilter(
        On.APP,
        "A part of the Application's name, in any letter case.",
        matchers.containing,
        str,
        lambda frame: frame["app"],
        groups=False,
    )
    app_namespace = FleetFilter(On.APP, "The namespace of the Application object.", facet=True)
    label = FleetFilter(
        On.APP,
        "A label selector on the Application, such as `team=payments`. Repeating it means AND.",
        matchers.app_labels,
        selector,
        groups=False,
    )
    project = FleetFilter(On.APP, "The Application's AppProject.", facet=True, comma_free=True)
    appset = FleetFilter(
        On.APP,
        "The ApplicationSet that made the Application, as `name` or `namespace/name`.",
        matchers.qualified_name,
        facet=True,
        comma_free=True,
    )
    app_sync = FleetFilter(
        On.APP,
        "The Application's sync status: Synced, OutOfSync or Unknown.",
        matchers.equal_in_any_case,
        facet=True,
        comma_free=True,
    )
    app_health = FleetFilter(
        On.APP,
        "The Application's health, such as Healthy or Degraded.",
        matchers.equal_in_any_case,
        facet=True,
        comma_free=True,
    )
    compared = FleetFilter(
        On.APP, "Whether Argo CD could compare the Application, so that its resources are all listed.", parse=boolean
    )
    operation = FleetFilter(
        On.APP,
        "The phase of the last sync: Running, Terminating, Succeeded, Failed or Error.",
        matchers.equal_in_any_case,
        comma_free=True,
    )
    condition = FleetFilter(
        On.CONDITION,
        "The type of one of the Application's conditions, such as SyncError.",
        matchers.equal_in_any_case,
        comma_free=True,
    )
    deleting = FleetFilter(On.APP, "Whether the Application is being deleted.", parse=boolean)
    auto_sync = FleetFilter(On.APP, "Whether Argo CD syncs the Application automatically.", parse=boolean)
    auto_prune = FleetFilter(On.APP, "Whether an automatic sync also prunes.", parse=boolean)
    self_heal = FleetFilter(On.APP, "Whether an automatic sync also undoes changes in the cluster.", parse=boolean)
    cascades = FleetFilter(
        On.APP, "Whether it has the resources finalizer, so that deleting it deletes its resources.", parse=boolean
    )
    pinned = FleetFilter(
        On.APP, "Whether every source names a commit or an exact version, and none a branch or range.", parse=boolean
    )
    image = FleetFilter(On.IMAGE, "An image that the Application runs, with or without its tag.", matchers.image)
    image_tag = FleetFilter(
        On.IMAGE,
        "The tag of the same image as `image`, or a constraint such as `<1.26`; `?` for tags that are no version.",
        matchers.version_or_range,
        word_or_range,
    )
    repo = FleetFilter(
        On.SOURCE,
        "The repository of a source. All filters on a source hold for the same one.",
        matchers.repository,
    )
    chart = FleetFilter(On.SOURCE, "The Helm chart of a source.")
    revision = FleetFilter(
        On.SOURCE,
        "The target or synced revision of a source; seven digits of a commit are enough.",
        matchers.revision,
    )
    deployed = FleetFilter(
        On.SOURCE,
        "The revision that a source runs, or a constraint such as `<10`; `-` if it was never synced.",
        matchers.version_or_range,
        word_or_range,
    )
    target = FleetFilter(
        On.SOURCE,
        "The revision that a source asks for, or a constraint such as `<10`; `?` for those that are no version.",
        matchers.version_or_range,
        word_or_range,
    )
    cluster = FleetFilter(On.CLUSTER, "The cluster, by name, server URL or `cluster_id`.", matchers.cluster, facet=True)
    cluster_label = FleetFilter(
        On.CLUSTER,
        "A label selector on the cluster secret, such as `env=prod`. Repeating it means AND.",
        matchers.cluster_labels,
        selector,
        groups=False,
    )
    group = FleetFilter(
        On.RESOURCE, "The resource's API group; `core` for the core group.", matchers.api_group, facet=True
    )
    version = FleetFilter(On.RESOURCE, "The resource's API version, such as `v1`.", facet=True)
    kind = FleetFilter(
        On.RESOURCE, "The resource's kind, in any letter case.", matchers.equal_in_any_case, facet=True, comma_free=True
    )
    namespace = FleetFilter(
        On.RESOURCE, "The resource's namespace; `-` for cluster-scoped ones.", facet=True, comma_free=True
    )
    name = FleetFilter(On.RESOURCE, "The resource's name.")
    q = FleetFilter(
        On.RESOURCE,
        "A part of the resource's name, in any letter case.",
        matchers.containing,
        str,
        lambda frame: frame["name"],
        groups=False,
    )
    sync = FleetFilter(
        On.RESOURCE, "The resource's sync status.", matchers.equal_in_any_case, facet=True, comma_free=True
    )
    health = FleetFilter(
        On.RESOURCE,
        "The resource's health. Argo CD 3 does not report it by default; see `app_health`.",
        matchers.equal_in_any_case,
        facet=True,
        comma_free=True,
    )
    hook = FleetFilter(On.RESOURCE, "Whether the resource is a sync hook.", parse=boolean, facet=True)
    requires_pruning = FleetFilter(
        On.RESOURCE, "Whether the resource is live but no longer in the source.", parse=boolean, facet=True
    )

    @classmethod
    def get_filters(cls) -> dict[str, Option]:
        """Refuses a plain `Match`, which has no matcher and so would let every row through."""
        for name, each in cls.declared_filters.items():
            if isinstance(each, Match) and not isinstance(each, FleetFilter):
                raise TypeError(f"`{name}` of {cls.__name__} must be a FleetFilter")
        return super().get_filters()


class ResourceFilters(FleetFilters, ListFilters):
    pass


def _time_limit(help_text: str, matcher: matchers.Matcher) -> FleetFilter:
    return FleetFilter(On.APP, help_text, matcher, moment, lambda frame: frame["at"], groups=False, negatable=False)


class HistoryFilters(ResourceFilters):
    event = FleetFilter(On.APP, "`added` or `removed`.", parse=one_of(*get_args(ResourceEvent)))
    since = _time_limit("From this time on: a date, an RFC 3339 time, or an age such as `7d`.", matchers.not_before)
    until = _time_limit("Up to this time; a date alone means its start, in UTC.", matchers.not_after)


FLEET_FILTERS: dict[str, FleetFilter] = {
    name: each for name, each in HistoryFilters.base_filters.items() if isinstance(each, FleetFilter)
}
HISTORY_ONLY = FLEET_FILTERS.keys() - FleetFilters.base_filters.keys()


def filters_on(*scopes: On) -> frozenset[str]:
    return frozenset(name for name, each in FLEET_FILTERS.items() if each.scope in scopes)


CLUSTER_FILTERS = filters_on(On.CLUSTER)
RESOURCE_FILTERS = filters_on(On.RESOURCE)
# For each part of the frame in which an app has several items, the filters that must hold for one of them.
ITEM_FILTERS = {
    "images": filters_on(On.IMAGE),
    "conditions": filters_on(On.CONDITION),
    "sources": filters_on(On.SOURCE),
}
# Those that keep or drop a whole Application.
APP_FILTERS = frozenset(FLEET_FILTERS) - RESOURCE_FILTERS
