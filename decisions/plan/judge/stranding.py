"""An Application whose project or cluster goes stays as it is, and no longer syncs."""

from collections.abc import Sequence

from decisions.appset.change import ApplicationChange
from decisions.base.snapshot import Snapshot
from decisions.plan.report import HIDDEN, Report
from inventory.warnings import WarningCode
from inventory.wording import counted, listed

DESTINATION_LOST = WarningCode("destination-lost")
PROJECT_DELETED = WarningCode("project-deleted")


def warn_of_deleted_projects(report: Report, changes: Sequence[ApplicationChange], after: Snapshot) -> None:
    live = report.present.live
    for project in sorted(report.present.projects_missing_from(after)):
        leaving = {
            each.name
            for each in changes
            if each.action == "delete" or each.application["spec"].get("project") != project
        }
        names = [name for name, each in live.summaries.items() if each.project == project and name not in leaving]
        shown = sorted(name.name for name, app in live.get(names).items() if report.access.application(app))
        if len(shown) < len(names):
            report.add_doubt(HIDDEN)
        if shown:
            report.warn(
                PROJECT_DELETED,
                f"The AppProject `{project}` is deleted, which strands {listed(shown)}: Argo CD can no longer sync "
                "or delete them. If the project has the resources finalizer, its deletion waits for them instead.",
            )


def warn_of_lost_destinations(report: Report, changes: Sequence[ApplicationChange], after: Snapshot) -> None:
    live, before = report.present.live, report.before.clusters
    if before.clusters == after.clusters.clusters:
        return
    kept = {(each.name, each.server) for each in after.clusters.clusters}
    servers = {each.server for each in before.clusters if (each.name, each.server) not in kept}
    names = {name for name, each in live.summaries.items() if each.server in servers} - {each.name for each in changes}
    stranded = sorted(
        name.name
        for name, app in live.get(names).items()
        if report.access.application(app) and before.cluster_of(app) and not after.clusters.cluster_of(app)
    )
    if stranded:
        message = f"{counted(len(stranded), 'Application')} would stay without a registered cluster"
        report.warn(DESTINATION_LOST, f"{message}: {listed(stranded)}. Syncing stops, and the resources keep running.")
