"""The options for reading a suite's files: those of its config, and those that were given last."""

from collections.abc import Mapping
from typing import NamedTuple

from evalstore.config import DEFAULT, Suite
from evalstore.model.run import AND, DECIDING, MAPPED
from evalstore.readers import ReadOptions, fields
from evalstore.readers.remembered import given_in

TURN = "turn."
"""Ahead of a field, in a run's `reading`, it stands for how often the option for that field has changed."""


def read_options(
    suite: Suite, format: str | None = None, map: Mapping[str, str] | None = None, pass_at: float | None = None
) -> ReadOptions:
    """Lay what was given for this one reading over the suite's settings."""
    given = map or {}
    configured = dict(suite.map)
    names_a_score = "score" in given or "metric" in given
    if names_a_score and pass_at is not None:
        # That score is meant to decide, whatever verdict the config names.
        for field in DECIDING:
            configured.pop(field, None)
    mapping = {**configured, **given}
    return ReadOptions(
        format=format,
        map=mapping,
        looks_for_outages=mapping.get("error") != fields.NOTHING,
        pass_at=suite.pass_at if pass_at is None else pass_at,
        suite=None if suite.name == DEFAULT else suite.name,
    )


def own_options(suite: Suite) -> ReadOptions:
    """Return the options for rows that we write ourselves, to which the suite's `[map]` does not apply."""
    return read_options(suite, "plain")._replace(map={}, suite=None)


class Choices(NamedTuple):
    """The last `--map` and `--pass-at`. Each field counts its changes, so branches need no clock to agree."""

    by_field: Mapping[str, tuple[int, str]] = frozendict()
    """How often the option has changed, and what it now is: empty if it was dropped."""

    @staticmethod
    def of(roles: Mapping[str, str]) -> Choices:
        given = given_in(roles)
        turns = dict.fromkeys(given, 0)
        for key, turn in roles.items():
            if key.startswith(TURN) and turn.isdecimal():
                turns[key.removeprefix(TURN)] = int(turn)
        return Choices({field: (turn, given.get(field, "")) for field, turn in turns.items()})

    @property
    def turns(self) -> int:
        return sum(turn for turn, _ in self.by_field.values())

    def merged(self, other: Choices) -> Choices:
        """Take the later choice for each field."""
        later = dict(self.by_field)
        for field, choice in other.by_field.items():
            later[field] = max(choice, later.get(field, choice))
        return Choices(later)

    def followed_by(self, given: Mapping[str, str]) -> Choices:
        """Return the choices once a run has been read with just these options."""
        following = {}
        for field in given.keys() | self.by_field.keys():
            turn, before = self.by_field.get(field, (0, ""))
            now = given.get(field, "")
            following[field] = (turn if now == before else turn + 1, now)
        return Choices(following)

    def put_in(self, roles: Mapping[str, str]) -> dict[str, str]:
        """Return a reading's roles with these options in place of its own."""
        given = {field: paths for field, (_, paths) in self.by_field.items() if paths}
        found = dict(roles) | {MAPPED + field: paths for field, paths in given.items()}
        found |= {TURN + field: str(turn) for field, (turn, _) in self.by_field.items()}
        found["given"] = AND.join(sorted(given))
        return {key: value for key, value in found.items() if value}
