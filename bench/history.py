"""Plans the last commits of a repository from its own root apps, and counts the plans that are known.

    python -m bench.history CLONE URL [ROOT[=VALUES]...]

VALUES is a glob, and each file that it matches is an environment with an Argo CD of its own. Nothing is fetched.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from fnmatch import filter as matching
from pathlib import Path

from decisions.git.checkouts import Checkout
from decisions.git.tree import Tree
from decisions.plan.inputs.changes import change_of_commit
from decisions.plan.inputs.commit import Commit
from decisions.plan.inputs.known_apps import KnownApplications
from decisions.plan.inputs.overlay import offline_snapshot
from decisions.plan.inputs.repository_settings import SETTINGS_FILE
from decisions.plan.inputs.roots import named_roots
from decisions.plan.model import NO_INSTANCE, Present, Tools
from decisions.plan.reply import PlanReply, reply_of
from decisions.plan.without_instance import plan_without_instance
from decisions.render.fetching import FetchPolicy
from decisions.render.renderer import SourceRenderer
from inventory.secrets.concealer import Concealer

# The worst comes last.
_OUTCOMES = {
    "needs a download": re.compile(r"is not fetched|cannot be fetched|must be under `repositories`"),
    "needs a forge": re.compile("generatorServices"),
    "needs a plugin": re.compile("argoview runs no plugins"),
    "unknown for another cause": re.compile(""),
}


def with_settings(tree: Tree, not_deployed: list[str]) -> Tree:
    """Adds the file that a team would write on its first day."""
    text = f"notDeployed = {json.dumps(not_deployed)}".encode()
    files = {**tree.files, SETTINGS_FILE: len(text)}
    return replace(tree, files=files, load=lambda path: text if path == SETTINGS_FILE else tree.load(path))


def plan_of(checkout: Checkout, commit_id: str, options: argparse.Namespace, cache: Path) -> PlanReply:
    trees = (checkout.tree_at(each) for each in (checkout.commit_of(f"{commit_id}^"), commit_id))
    old, new = (with_settings(each, options.not_deployed) for each in trees)
    commit, policy = Commit((options.url,), checkout.default_branch, True, old, new), FetchPolicy()
    named = [
        root
        for path, _, pattern in (each.partition("=") for each in options.roots)
        for values in ([[each] for each in matching(sorted({*old.files, *new.files}), pattern)] if pattern else [[]])
        for root in named_roots(commit, [path], values)
    ]
    others = policy.repositories(cache)
    empty = Present("", offline_snapshot([], Concealer()), KnownApplications(), has_instance=False)
    with SourceRenderer(cache, policy) as renderer:
        change, tools = change_of_commit(commit, others, others), Tools(datetime.now(UTC), renderer)
        return reply_of(plan_without_instance(change, False, empty, tools, named))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.history", description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("url", help="how its Applications name it")
    parser.add_argument("roots", nargs="*", metavar="ROOT[=VALUES]", help="by default, those that are found")
    parser.add_argument("--commits", type=int, default=50)
    parser.add_argument("--not-deployed", action="append", default=[], metavar="GLOB")
    options = parser.parse_args()
    command = ["git", "rev-list", "--first-parent", "--min-parents=1", f"-{options.commits}", "HEAD"]
    commits = subprocess.run(command, cwd=options.clone, check=True, capture_output=True, text=True).stdout.split()
    checkout, outcomes = Checkout(options.clone.resolve()), Counter[str]()
    with tempfile.TemporaryDirectory() as cache:
        for commit in commits:
            reply = plan_of(checkout, commit, options, Path(cache))
            stopping = (each for each in reply["doubts"] if each["stops"] != "delete")
            causes = [each["cause"] for each in stopping if each["code"] != NO_INSTANCE.code]
            kinds = {each: next(name for name, sign in _OUTCOMES.items() if sign.search(each)) for each in causes}
            if "needs a forge" in kinds.values():  # the apps that could not be generated may read those files
                kinds = {each: kind for each, kind in kinds.items() if not each.startswith("No Application or git")}
            outcome = max(kinds.values(), key=list(_OUTCOMES).index, default="known")
            outcomes[outcome] += 1
            example = next((each for each, kind in kinds.items() if kind == outcome), "")
            print(commit[:7], f"{reply['reached']} apps, {len(reply['errors'])} errors:", outcome, example, flush=True)
    print(dict(outcomes))


if __name__ == "__main__":
    main()
