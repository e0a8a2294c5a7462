"""What every kind of service has: an address, a way to send the token, and questions that are asked once."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

from decisions.forges.answers import PlanAnswers
from decisions.forges.client import ServiceClient, ServiceFailure

Question = TypeVar("Question", bound=Callable[..., Any])


class ServiceApi:
    takes_paths_below = True  # whether its address may lie below a listed one, or must be that one

    def __init__(self, client: ServiceClient, answers: PlanAnswers) -> None:
        self.client, self.answers = client, answers

    @staticmethod
    def base_of(written: str) -> str:
        """Gives the API's address for the one that a manifest has."""
        return written

    @staticmethod
    def sign_in(token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}


def checked(method: Question) -> Question:
    """A reply that lacks what the method reads is a failure."""

    @wraps(method)
    def ask(service: ServiceApi, *arguments: Any) -> Any:
        try:
            return method(service, *arguments)
        except (LookupError, TypeError, AttributeError):
            cause = f"{service.client.base} does not answer as a {type(service).__name__} API does"
            raise ServiceFailure(f"{cause}; check the address") from None

    return cast(Question, ask)


def asked_once(method: Question) -> Question:
    """Keeps the checked answer to a service's question."""
    ask = checked(method)

    @wraps(method)
    def recall(service: ServiceApi, *arguments: Hashable) -> Any:
        return service.answers.get((service.client.identity, method, arguments), lambda: ask(service, *arguments))

    return cast(Question, recall)
