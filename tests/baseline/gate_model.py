"""What the gate must say of a push to main, in a suite with no noise. This imports nothing of evalstore.

A *cell* is one measure of one case. Values are hundredths of the scale, so a pass is 100 and a fail is 0. A version
maps cells to values, with None for a gap: an error, a skip, a missing score or a stray one. A subset lacks cells.

A check is a named score that is 0 or 1. It breaks any case, unless that is not critical and its verdict fails too.

The verdict is "block", "pass" or "open". It is open where statistics decide, as for a small fall in a few cases.
"""

from typing import NamedTuple

VERDICT, CHECK, SCORE = "passed", "grounded", "faithfulness"
CRITICAL, OTHER = "refund", "faq"
HALF, TENTH = 50, 10
CLEAR_GROUP = 8
"""A fall is clear beyond doubt if it is in every case of a type, and they are at least this many."""
BLOCKING_FALL = {CRITICAL: 4, OTHER: TENTH + 1}


class Cell(NamedTuple):
    type: str
    number: int
    measure: str

    @property
    def case(self):
        return self.type, self.number


class Push:
    """The versions and approvals that a branch has, and main has not."""

    def __init__(self):
        self.versions = []
        self.values = {}  # The newest value that was really measured.
        self.gaps = set()
        self.floors = {}  # The value down to which a person accepted each cell.
        self.accepted_gaps = set()
        self.surely_accepted = set()  # Cells that have not moved since a person accepted them.
        self.parked = {}  # The last day for each cell.

    def add(self, version):
        self.versions.append(version)
        answers_again = {cell.case for cell in self.gaps if cell.measure == VERDICT and version.get(cell) is not None}
        for cell, value in version.items():
            if value is None:
                if cell not in self.gaps or cell.case in answers_again:
                    self.surely_accepted.discard(cell)
                self.gaps.add(cell)
                continue
            if cell in self.gaps or value != self.values.get(cell):
                self.surely_accepted.discard(cell)
            self.gaps.discard(cell)
            self.values[cell] = value

    def best(self, cell):
        return max(version.get(cell) or 0 for version in self.versions)

    def accept(self, cells, seen, troubles):
        """Accept these cells' gaps, and the values that the person has `seen`. A gap's approval accepts no value."""
        self.accepted_gaps |= cells & self.gaps
        self.surely_accepted |= cells & troubles
        for cell in seen & self.values.keys():
            self.floors[cell] = min(self.values[cell], self.floors.get(cell, 100))

    def may_cover(self, cell):
        return cell in self.floors and self.values[cell] > self.floors[cell] - TENTH


class Main:
    """What has landed. A score's reference is known to lie between `low` and `high`; any other has them equal."""

    def __init__(self, unreviewed):
        self.guarded = {CRITICAL} if unreviewed == "warn" else {CRITICAL, OTHER}
        self.low, self.high = {}, {}
        self.levels = {CRITICAL: [], OTHER: []}  # Each type's scores at each landing since a fall was accepted.
        self.gaps = set()
        self.parked = {}
        self.today = self.landed_on = 0

    def loss(self, push, cell, references):
        """How far a cell is below its reference. For a new case, that is its best value in this push."""
        return references.get(cell, push.best(cell)) - push.values[cell]

    def breaks(self, push):
        found = set()
        for cell in push.values:
            is_own_check = cell.measure == CHECK and push.values.get(cell._replace(measure=VERDICT))
            can_break = cell.type == CRITICAL or cell.measure == VERDICT or is_own_check
            if can_break and cell.type in self.guarded and self.loss(push, cell, self.low) >= HALF:
                found.add(cell)
        return found

    def new_gaps(self, push):
        """The critical cells that had something to lose, and are no longer measured."""
        found = set()
        for cell in push.gaps - self.gaps:
            if cell.type == CRITICAL and self.low.get(cell, push.best(cell)) > 0:
                found.add(cell)
        return found

    def falls(self, push, left_out=frozenset()):
        """The cells of each type that is clearly below a level that it held."""
        found = set()
        for type in self.guarded:
            for level in self.levels[type]:
                cells = (level.keys() & push.values.keys()) - push.gaps - left_out
                losses = [level[cell] - push.values[cell] for cell in cells]
                if len(losses) >= CLEAR_GROUP and min(losses) >= BLOCKING_FALL[type]:
                    found |= cells
        return found

    def troubles(self, push):
        return self.breaks(push) | self.new_gaps(push) | self.falls(push)

    def reasons_to_block(self, push):
        last_days = self.parked | push.parked
        parked = {cell for cell in push.values.keys() | push.gaps if last_days.get(cell, -1) >= self.today}
        covered = parked | set(filter(push.may_cover, push.values))
        overdue = set()
        for cell, last_day in last_days.items():
            has_ended = cell.measure != SCORE and self.landed_on <= last_day < self.today
            if cell.type == CRITICAL and has_ended and push.values.get(cell) == 0:
                overdue.add(cell)
        reasons = {
            "break": self.breaks(push) - covered,
            "gap": self.new_gaps(push) - push.accepted_gaps - parked,
            "fall": self.falls(push, left_out=covered),
            "parking over": overdue - covered - push.gaps,
        }
        return {reason: sorted(cells) for reason, cells in reasons.items() if cells}

    def may_block(self, push):
        """Return False if everything is shown to hold, was accepted, or can only warn."""
        last_days = self.parked | push.parked
        for cell, last_day in last_days.items():
            if last_day < self.today and (cell.measure == SCORE or not push.values.get(cell)):
                return True
        for cell in push.gaps - push.surely_accepted:
            if cell.type == CRITICAL or (cell.measure == VERDICT and OTHER in self.guarded):
                return True
        # A critical case that a subset leaves out is no gap, and yet it is not shown to hold.
        left_out = (self.low.keys() | push.values.keys() | push.gaps) - push.versions[-1].keys()
        if any(cell.type == CRITICAL for cell in left_out):
            return True
        other_losses = []
        for cell in push.values.keys() - push.surely_accepted:
            loss = self.loss(push, cell, self.high)
            is_parked = cell.measure != SCORE and last_days.get(cell, -1) >= self.today
            if loss <= 0 or is_parked or cell.type not in self.guarded:
                continue
            if cell.type == CRITICAL or cell.measure != SCORE:
                return True
            other_losses.append(loss)
        # One case can take a group's mean beyond what was accepted.
        has_accepted_fall = any(cell.type == OTHER and cell.measure == SCORE for cell in push.floors)
        return len(other_losses) + has_accepted_fall > 1 and max(other_losses) >= TENTH

    def verdict(self, push):
        if self.reasons_to_block(push):
            return "block"
        return "open" if self.may_block(push) else "pass"

    def land(self, push, forced=False):
        """Move the references. Only a fall that was accepted, or that landed by force, lowers a score's."""
        self.parked |= push.parked
        lowered = self.breaks(push) | self.falls(push)
        for cell, value in push.values.items():
            if cell.measure != SCORE:
                self.low[cell] = self.high[cell] = value
                continue
            self.high[cell] = max(self.high.get(cell, 0), push.best(cell))
            self.low[cell] = max(self.low.get(cell, 0), value)
            if cell in lowered and cell not in self.parked and (forced or cell in push.surely_accepted):
                self.high[cell] = value
            if forced or cell in push.floors or self.parked.get(cell, -1) >= self.today:
                self.low[cell] = value
                for level in self.levels[cell.type]:
                    level.pop(cell, None)
        for type, levels in self.levels.items():
            scores = [cell for cell in push.values if cell.type == type and cell.measure == SCORE]
            levels.append({cell: push.values[cell] for cell in scores})
        self.gaps = (self.gaps - push.values.keys()) | push.gaps
        self.landed_on = self.today
