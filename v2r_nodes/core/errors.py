"""The one error that is shown to users as a line instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake that the user can mend. The message names the cause and the remedy."""


def unknown(kind: str, name: object, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`; a long list is cut to the nearest names."""
    names = sorted(known)
    cutoff = 0.6 if len(names) <= 12 else 0.0
    nearest = get_close_matches(str(name).lower(), names, n=3, cutoff=cutoff) if len(names) > 4 else []
    hint = f"the nearest names are {', '.join(nearest)}" if nearest else f"choose from {', '.join(names)}"
    return UserError(f"unknown {kind} {name!r}; {hint}")
