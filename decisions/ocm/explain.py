"""Words why a cluster is in or out of a Placement."""

_LEADS = {
    "in: ": "selects it: ",
    "out: ": "leaves it out: ",
    "engine: in: ": "would select it, by argoview's engine: ",
    "engine: out: ": "would leave it out, by argoview's engine: ",
    "unknown: ": "has reasons that are unknown: ",
}


def about_placement(reason: str, placement: str = "the Placement") -> str:
    """Words one of a verdict's reasons as a sentence about the Placement."""
    for lead, verb in _LEADS.items():
        if reason.startswith(lead):
            return f"{placement} {verb}{reason.removeprefix(lead)}"
    return reason
