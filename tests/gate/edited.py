"""Seeded suites whose cases flip as they do under real prompt edits.

On real suites, a case that passed its last 1, 3, 5 or 10 versions fails the next with a chance of
5.0%, 2.4%, 1.5% or 0.8%. Failure chances drawn from Beta(0.09, 0.7) give those figures.
"""

from random import Random

from evalstore.config import Suite
from evalstore.gate.compare import Comparison
from evalstore.gate.unusual import review_edit
from evalstore.model.approval import Approval
from evalstore.model.lineage import Lineage, Past
from evalstore.model.recorded import Recorded
from evalstore.model.trial import Trial
from evalstore.record.build import Builder

OPENINGS = ["How do I", "Can you help me", "Is there a way to", "Please explain how to", "I need to", "Who can"]
VERBS = ["clean", "move", "find", "paint", "repair", "sell", "measure", "insure", "borrow", "store", "describe"]
THINGS = ["a piano", "the garden gate", "my bicycle", "an old map", "our tent", "the boiler", "a rug", "this clock"]
ENDINGS = ["today", "in the rain", "without tools", "for a friend", "before the weekend", "on a budget", "at home"]


def sentence(random):
    return " ".join(map(random.choice, (OPENINGS, VERBS, THINGS, ENDINGS))) + "?"


class Edited:
    """`versions` are oldest first. Each has a string of marks for each case, with reruns after a "+"."""

    def __init__(self, seed, cases=200, versions=9, *, trials=1, flips=True):
        self.random = random = Random(seed)
        self.chances = [random.betavariate(0.09, 0.7) for _ in range(cases)]
        if not flips:
            self.chances = list(map(round, self.chances))
        self.cases = [
            {"id": f"case-{at:05}", "type": f"type-{at % 3}", "input": sentence(random)} for at in range(cases)
        ]
        self.trials, self.broken, self.versions = trials, set(), []
        for _ in range(versions):
            self.push()

    def push(self):
        marks = ["01"[self.random.random() >= chance] * self.trials for chance in self.chances]
        self.versions.append(marks)
        self.mark(self.broken, "0" * self.trials)

    def mark(self, cases, marks, version=-1):
        for case in cases:
            self.versions[version][case] = marks

    def passing(self, count, among=None):
        """Choose cases that pass on both sides of the last edit."""
        old, new = self.versions[-2:]
        return self.random.sample([at for at in among or range(len(new)) if "0" not in old[at] + new[at]], count)

    def plant(self, count, *, among=None, lasting=False, **fields):
        """Break cases in the newest version, and give them these fields: a list has a value for each."""
        cases = self.passing(count, among)
        self.mark(cases, "0" * self.trials)
        for at, case in enumerate(cases):
            self.cases[case] |= {name: each[at] if isinstance(each, list) else each for name, each in fields.items()}
        if lasting:
            self.broken.update(cases)
        return cases

    def ids(self, cases):
        return {self.cases[case]["id"] for case in cases}

    def _snapshot(self, version, suite, *, text):
        builder = Builder(suite)
        trials = []
        for case, marks in zip(self.cases, version, strict=True):
            fields = case if text else case | {"input": ""}
            scheduled, _, reruns = marks.partition("+")
            trials += [Trial(outcome=mark, **fields) for mark in scheduled]
            trials += [Trial(outcome=mark, rerun=True, **fields) for mark in reruns]
        builder.add(trials, "made up")
        return Recorded([builder.finish()])

    def compare(self, approved=(), **settings):
        suite = Suite(**settings)
        new = self._snapshot(self.versions[-1], suite, text=True)
        lineage = [self._snapshot(version, suite, text=False) for version in self.versions[-2::-1]]
        approvals = [Approval(reason="intended", cases=tuple(approved))] if approved else []
        return Comparison(lineage[0], new, suite, Past(Lineage(lineage)), approvals)

    def review(self, approved=(), **settings):
        comparison = self.compare(approved, **settings)
        self.table = comparison.table
        return review_edit(comparison)

    def named(self, rows):
        """Return the ids of rows of the last review."""
        return {self.table.ids[row] for row in rows}

    def catch(self, planted):
        """Return the group that names at least half of the planted cases, if there is one."""
        groups = self.review().groups
        return next((g for g in groups if 2 * len(self.named(g.rows) & self.ids(planted)) >= len(planted)), None)
