"""Finds how to sign in to a chart repository or a registry: by the instances file, and then by the user's own files."""

from functools import cached_property
from urllib.parse import urlsplit

from decisions.base.errors import Unknown
from decisions.base.memo import memoized
from decisions.git.keyring import Keyring, Login, nearest
from decisions.render.docker_config import docker_file, registry_login
from decisions.render.fetching import FetchPolicy
from decisions.render.helm_config import HelmRepository, helm_repositories, registry_file
from inventory.argocd.repositories import without_credentials
from inventory.secrets.credentials import UnreadableSecret


def is_same_origin(url: str, other: str) -> bool:
    return urlsplit(url)[:2] == urlsplit(other)[:2]


class Logins:
    def __init__(self, policy: FetchPolicy) -> None:
        self._policy, self._keyring = policy, Keyring(policy.listed, policy.credentials)

    @cached_property
    def _helm(self) -> tuple[list[HelmRepository], str]:
        """Helm's repositories, or why they are not known."""
        try:
            return helm_repositories() if self._policy.uses_own_logins else [], ""
        except UnreadableSecret as problem:
            return [], f"{problem}; mend it, or run `helm repo add` again"

    def of(self, url: str) -> Login:
        """It starts no helper, so for a registry it may lack what `of_registry` finds."""
        if url.startswith("oci://"):
            return self._keyring.login(url)
        repositories, problem = self._helm
        # One URL can have several names, of which only one has a password.
        known = {each.url: each.login for each in sorted(repositories, key=lambda each: each.login.signs_in)}
        return self._keyring.login(url).or_else(nearest(url, known) or Login(problem=problem))

    def following(self, url: str, earlier: str, login: Login) -> Login:
        """For a URL that a redirect or an index names. The earlier one's login stays with its scheme, host and port."""
        return self.of(url).or_else(login) if is_same_origin(url, earlier) else self.of(url)

    def of_chart(self, url: str, repository: str) -> Login:
        """For an archive that the repository's index names."""
        found = self.following(url, repository, self.of(repository))
        # Only for the very URL that was added: a branch could name an index of its own below it.
        passed = next((each for each in self._helm[0] if each.url == repository and each.passes_credentials), None)
        if passed and url.startswith("https://"):
            return found.or_else(Login(passed.login.username, passed.login.password, place=passed.login.place))
        return found

    def of_registry(self, url: str) -> Login:
        """For a registry that has asked for a sign-in."""
        found = self.of(url)
        if found.signs_in or not self._policy.uses_own_logins:
            return found
        return found.or_else(self._own_for_registry(urlsplit(url).netloc.lower()))

    @memoized
    def _own_for_registry(self, host: str) -> Login:
        found = registry_login(registry_file(), host)
        return found if found.signs_in else found.or_else(registry_login(docker_file(), host))

    def advice(self, login: Login, command: str) -> str:
        """`command` is how the user would sign in, if their own files are read."""
        return login.advice(f"run `{command}`" if self._policy.uses_own_logins else "")

    def repository_named(self, name: str) -> str:
        """Gives the URL that a chart's `@name` stands for. Raises Unknown."""
        if name in self._policy.names:
            return without_credentials(self._policy.names[name])
        repositories, problem = self._helm
        if found := next((each.url for each in repositories if each.name == name), ""):
            return found
        own = "add it with `helm repo add`, " if self._policy.uses_own_logins else ""
        remedy = (
            f"Commit the chart's Chart.lock, {own}or give it that `name` under `repositories` in the instances file"
        )
        raise Unknown(f"the URL of the repository `@{name[:100]}` is not known{problem and f': {problem}'}. {remedy}")
