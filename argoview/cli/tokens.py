"""`argoview token`: creates, lists and revokes API tokens. It needs direct access to the database."""

import re
from datetime import timedelta
from typing import Annotated

import typer
from django.utils import timezone

from argoview import database
from argoview.auth import credentials
from argoview.auth.models import Credential
from argoview.cli.console import fail, say
from argoview.cli.lists import ListFormat, print_rows
from argoview.cli.remote import Rows
from inventory.argocd.rbac.identity import Identity
from inventory.query.rows import timestamp

app = typer.Typer(no_args_is_help=True, help="Create, list and revoke API tokens.", rich_markup_mode=None)

_COLUMNS = ("id", "user", "groups", "name", "created_at", "expires_at", "expired")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_MAX_LIFETIME = timedelta(days=3650)


@app.command()
def create(
    user: Annotated[str, typer.Option(metavar="NAME", help="The user, as policy lines name them.")],
    group: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A group of theirs; may be repeated.")] = None,
    expires_in: Annotated[str, typer.Option(metavar="AGE", help="How long it lasts: 30m, 12h or 90d.")] = "90d",
    name: Annotated[str, typer.Option(metavar="TEXT", help="What it is for.")] = "",
) -> None:
    """Print a new token, once. It sees what this user and these groups see."""
    groups = tuple(dict.fromkeys(group or ()))
    for flag, value in (("--user", user), *(("--group", each) for each in groups), ("--name", name or "-")):
        if not value.strip() or not value.isprintable():
            fail(f"{flag} must be printable text, and not empty")
    age = re.fullmatch(r"([0-9]{1,6})([smhd])", expires_in)
    lifetime = timedelta(**{_UNITS[age[2]]: int(age[1])}) if age else timedelta()
    if not timedelta() < lifetime <= _MAX_LIFETIME:
        fail(f"--expires-in must be an age such as 30m, 12h or 90d, and at most {_MAX_LIFETIME.days}d")
    database.migrate()
    row, secret = credentials.issue(Credential.TOKEN, Identity(user, groups), timezone.now() + lifetime, name)
    print(secret)
    say(f"Token {row.pk} for {user} expires on {row.expires_at:%Y-%m-%d %H:%M} UTC. It is not shown again.")


@app.command("list")
def list_tokens(output: Annotated[ListFormat, typer.Option("--output", "-o")] = ListFormat.table) -> None:
    """List the tokens, without their secrets."""
    database.migrate()
    now = timezone.now()
    rows = [
        {
            "id": row.pk,
            "user": row.user,
            "groups": row.groups,
            "name": row.label,
            "created_at": timestamp(row.created_at),
            "expires_at": timestamp(row.expires_at),
            "expired": row.expires_at <= now,
        }
        for row in Credential.objects.filter(kind=Credential.TOKEN).order_by("pk")
    ]
    print_rows(Rows(_COLUMNS, len(rows), [], [rows]), output, _COLUMNS, "token")


@app.command()
def revoke(
    token: Annotated[str, typer.Argument(metavar="[ID]", help="An id from `token list`, or the token itself.")] = "",
    user: Annotated[str, typer.Option(metavar="NAME", help="Revoke all this user's tokens and sign-ins instead.")] = "",
) -> None:
    """Revoke a token. It stops working at once."""
    if bool(token) == bool(user):
        fail("give either a token's id or --user")
    database.migrate()
    if user:
        count = Credential.objects.filter(user=user).delete()[0] if user.isprintable() else 0
    elif re.fullmatch("[0-9]{1,18}", token):
        count = Credential.objects.filter(kind=Credential.TOKEN, pk=int(token)).delete()[0]
    else:
        count = credentials.withdraw(Credential.TOKEN, token)
    if not count:
        fail("there is no such token; `argoview token list` shows them")
    say(f"Revoked {int(count)}.")
