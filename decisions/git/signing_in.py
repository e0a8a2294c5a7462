"""Hands a login to git through its environment, so that no command line or file holds it."""

import os
import re
import shlex
from urllib.parse import urlsplit

from decisions.base.errors import Unknown
from decisions.git.keyring import Login
from inventory.argocd.repositories import without_credentials

_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$ARGOVIEW_GIT_USER" "$ARGOVIEW_GIT_PASSWORD"; }; f"""
_REFUSED = re.compile(
    r"could not read (Username|Password)|Authentication failed|Access denied|error: 40[13]|[Rr]epository.* not found"
)


def address_for_git(url: str) -> str:
    """Over SSH the user is part of the address. Over HTTP it is part of the login."""
    return without_credentials(url) if url.startswith(("https://", "http://")) else url


def config_variables(settings: list[tuple[str, str]]) -> dict[str, str]:
    """Adds to the settings that git already gets from the environment."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for at, (key, value) in enumerate(settings, first):
        variables |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value}
    return variables


def ways_to_sign_in(address: str, login: Login) -> list[dict[str, str]]:
    """Gives the variables for git. The second set, if there is one, is for when the first is refused."""
    variables = {"GIT_SSL_CAINFO": login.ca_file} if login.ca_file else {}
    if login.ssh_key_file:
        ssh = os.environ.get("GIT_SSH_COMMAND") or "ssh"
        variables["GIT_SSH_COMMAND"] = f"{ssh} -o IdentitiesOnly=yes -i {shlex.quote(login.ssh_key_file)}"
    if not login.signs_in or not address.startswith(("https://", "http://")):
        return [variables]
    if not (login.username + login.password).isprintable():
        raise Unknown(f"the credential from {login.place} has a control character")
    # A helper for one host, and not a header, which git would also send to where a redirect leads.
    section = "credential.{}://{}".format(*urlsplit(address))
    # The empty helper turns the user's own off, which would store the secret.
    given = config_variables([(f"{section}.helper", ""), (f"{section}.helper", _HELPER)])
    given |= {"ARGOVIEW_GIT_USER": login.username, "ARGOVIEW_GIT_PASSWORD": login.password}
    # A name alone is either a token, or a user whose password those helpers have.
    by_helpers = [] if login.password else [config_variables([(f"{section}.username", login.username)])]
    return [variables | each for each in (given, *by_helpers)]


def advice_for(complaint: str, login: Login) -> str:
    """Gives the remedy, if git's complaint is about signing in."""
    if "Permission denied (" in complaint:
        if login.ssh_key_file:
            return f"The key {login.ssh_key_file} is refused; give it the right to read this"
        return "It needs an SSH key; give ssh one, or name it as `sshKeyFile` under `credentials` in the instances file"
    if "Host key verification failed" in complaint:
        return "Add the host's key to ssh's known_hosts"
    if "certificate" in complaint:
        return "If its certificate is private, name the CA as `caFile` under `credentials` in the instances file"
    return login.advice("give git a credential helper") if _REFUSED.search(complaint) else ""
