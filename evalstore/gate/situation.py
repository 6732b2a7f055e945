"""Everything that the gate is given."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
lazy from hashlib import sha256

from evalstore.config import Suite
from evalstore.gate.compare import Comparison
from evalstore.gate.finding import GRADER, Key
from evalstore.gate.policy import Mode
from evalstore.model.approval import Approval
from evalstore.model.run import Header
from evalstore.model.snapshot import Snapshot


class Version(NamedTuple):
    """One side of the comparison."""

    name: str
    hash: str
    results: Snapshot | None
    """Its own or, if nobody evaluated it, those that it inherits."""
    evaluated: bool


class Graders(NamedTuple):
    """Each grader goes by a digest of its files."""

    new: str = ""
    old: tuple[str, ...] = ()
    """Several, if the baseline is a merge that nobody evaluated."""
    changed: bool = False
    accepted: str = ""
    """The last grader that a person accepted, or that the suite began with, unless that is the candidate's."""
    accepted_files: Mapping[str, str] = {}
    """The files in which it differs from the candidate's, with their blob ids; empty where it has no such file."""
    is_at_hand: bool = True
    """Whether this clone has those blobs."""
    is_back: bool = False
    """Whether the candidate's is an earlier grader again, whose results do not name the last accepted one."""

    @property
    def second_opinion(self) -> str:
        """What a regrade by the last accepted grader goes by. Unlike its digest, that needs no other file."""
        return sha256(repr(sorted(self.accepted_files.items())).encode()).hexdigest()[:16] if self.accepted else ""


def grader_key(grader: str) -> Key:
    """Return what an approval names to accept a grader."""
    return Key(GRADER, group=grader[:8])


class Situation(NamedTuple):
    """With only a comparison, the rules about cases and metrics apply; the others need the two versions too."""

    suite: Suite
    comparison: Comparison | None
    mode: Mode = "strict"
    old: Version | None = None
    new: Version | None = None
    same_results: bool = False
    """Both sides have, or inherit, the very same results."""
    retired: bool = False
    """The candidate no longer has this suite in its config."""
    has_landed: bool = False
    """The baseline is a commit that has this suite, rather than a file or a stand-in for a first push."""
    needs_baseline: bool = False
    """The user named the old side, so it is worth a warning if that has no results."""
    may_go_unevaluated: bool = False
    """A person has said that the candidate's version needs no results of its own."""
    weakenings: Sequence[str] = ()
    """How the candidate's policy is weaker than the baseline's."""
    changed_map: tuple[Header, Header] | None = None
    """How the baseline and the candidate were read, if the verdict now comes from elsewhere."""
    unmatched_critical: Sequence[str] = ()
    """The `critical` patterns that match no case in any suite."""
    replaced: Sequence[Snapshot] = ()
    """The candidate's runs that were recorded over, unless the baseline has them too."""
    approvals: Sequence[Approval] = ()
    """Those in force, for the limits of a version that has no comparison."""
    graders: Graders = Graders()
