"""The errors that a user can act on. Anything else that escapes is a bug."""

from collections.abc import Iterable
lazy import difflib

lazy from evalstore.masking import messages


def masked(message: str) -> str:
    """Return a message without credentials and personal details. It may quote a result file."""
    return messages.masked(message)


class EvalstoreError(Exception):
    """Could not run: the message gives the cause, and `remedy` what to do about it.

    Both are masked when they are read, since a hook raises and catches many errors that nobody sees.
    """

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__()
        self._cause, self._remedy = cause, remedy

    @property
    def cause(self) -> str:
        return masked(self._cause)

    @property
    def remedy(self) -> str:
        return masked(self._remedy)

    def explain(self, sentence: str) -> None:
        """Put a line ahead of the remedy."""
        self._remedy = f"{sentence}\n{self._remedy}".strip()

    def __str__(self) -> str:
        if not self._remedy:
            return self.cause
        return masked(f"{self._cause}\n{self._remedy}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __reduce__(self) -> tuple[type[EvalstoreError], tuple[str, str]]:
        return EvalstoreError, (self.cause, self.remedy)

    def as_data(self) -> dict[str, str]:
        return {"cause": self.cause, "remedy": self.remedy}


class DamageError(EvalstoreError):
    """A stored file is missing, altered or malformed."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(
            f"{path} is damaged: {problem}.",
            "Restore it from a commit that has it whole (git restore --source=COMMIT --staged --worktree "
            "FILE), or delete that run's files and record again. `evalstore verify` checks the whole store.",
        )


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return "Did you mean ...? " for the closest known word, or nothing if none is close."""
    close = difflib.get_close_matches(word, list(known), n=1)
    return f"Did you mean {close[0]!r}? " if close else ""
