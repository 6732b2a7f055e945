"""Random histories against a simple model, and the merges that forges make.

In this world each prompt file decides its own cases, so the true outcomes of any tree are known.
"""

import random
from itertools import permutations

import pytest
from support import Repo, rules

FILES = "abc"
IDS = {name: [f"refund{name}-1", f"refund{name}-2", f"visa{name}-1"] for name in FILES}


def truth(prompts):
    """A prompt is its cases' outcomes, then anything that makes it distinct."""
    return {case: prompts[name][place] for name in FILES for place, case in enumerate(IDS[name])}


def prompts_at(repo, revision):
    lines = repo.git("grep", "-h", "", revision, "--", "prompts").splitlines()
    return dict(zip(FILES, lines, strict=True))


def start(folder, marks="110"):
    repo = Repo.create(folder)
    (repo.root / "prompts/system.txt").unlink()
    edit(repo, **dict.fromkeys(FILES, marks))
    return repo


def edit(repo, record=True, commit=True, **prompts):
    for name, text in prompts.items():
        repo.write(f"prompts/{name}", text + "\n")
    if record:
        repo.record(truth({name: (repo.root / "prompts" / name).read_text() for name in FILES}))
    if commit:
        repo.commit()


def squash(repo, branch):
    repo.git("merge", "--squash", branch)
    repo.commit(f"squash {branch}")


def blocked_cases(report):
    return {case for cases in rules(report, "block").values() for case in cases}


class World:
    """Drives Git and evalstore, and keeps its own ledger of what each stored file says."""

    def __init__(self, folder, seed):
        self.chance = random.Random(seed)
        self.repo = start(folder)
        self.runs = {}  # path: (prompts, outcomes, paths that it replaces)
        self.approvals = {}  # path: cases
        self.note(set(), truth(dict.fromkeys(FILES, "110")))
        self.branches = ["main"]
        self.steps = 0

    def files(self, revision):
        return set(self.repo.git("ls-tree", "-r", "--name-only", revision, ".evalstore").splitlines())

    def note(self, before, outcomes):
        prompts = prompts_at(self.repo, "HEAD")
        for path in self.files("HEAD") - before:
            if path.count(".") == 2 and path.endswith(".msgpack"):
                replaces = {old for old in before & self.runs.keys() if self.runs[old][0] == prompts}
                self.runs[path] = prompts, outcomes, replaces

    def record(self, flip=False):
        before, outcomes = self.files("HEAD"), truth(prompts_at(self.repo, "HEAD"))
        if flip:
            case = self.chance.choice(list(outcomes))
            outcomes[case] = "10"[int(outcomes[case])]
        self.repo.record(outcomes)
        self.repo.commit()
        self.note(before, outcomes)

    def git(self, *command):
        """Prompts may conflict, and then the step is dropped. Results never do."""
        repo = self.repo
        code, output = repo.try_git(*command)
        assert ".evalstore" not in repo.git("diff", "--name-only", "--diff-filter=U"), output
        if code:
            repo.git("reset", "--hard")
            repo.try_git(command[0], "--quit")
        elif "--squash" in command:
            repo.commit()

    def step(self):
        chance, repo = self.chance, self.repo
        self.steps += 1
        other = chance.choice(self.branches)
        action = chance.choice(
            ["edit"] * 5 + ["branch", "switch", "merge", "squash"] * 2 + ["again", "blind", "revert", "pick", "approve"]
        )
        if action in ("edit", "blind"):
            marks = "".join(chance.choices("1110", k=3))
            edit(repo, record=False, **{chance.choice(FILES): f"{marks} {self.steps}"})
            if action == "edit":
                self.record()
        elif action == "again":
            self.record(flip=True)
        elif action == "branch":
            self.branches.append(f"b{self.steps}")
            repo.git("switch", "-c", self.branches[-1], other)
        elif action == "switch":
            repo.git("switch", other)
        elif action in ("merge", "squash"):
            self.git("merge", "--no-edit" if action == "merge" else "--squash", other)
        elif action == "revert" and repo.git("rev-list", "--count", "HEAD") != "1":
            self.git("revert", "--no-edit", "HEAD")
        elif action == "pick":
            self.git("cherry-pick", other)
        elif action == "approve":
            before, case = self.files("HEAD"), chance.choice(IDS[chance.choice(FILES)])
            repo.run("approve", case, "--reason", "accepted")
            repo.commit()
            self.approvals |= dict.fromkeys(self.files("HEAD") - before, case)

    def standing(self, prompts, files):
        own = {path for path in files & self.runs.keys() if self.runs[path][0] == prompts}
        return [self.runs[path][1] for path in own.difference(*(self.runs[path][2] for path in own))]

    def check(self):
        """Return whether the model had a say."""
        repo = self.repo
        base = repo.git(
            "merge-base", self.chance.choice([*self.branches, "HEAD~" * (self.depth() > 1) or "HEAD"]), "HEAD"
        )
        report = repo.json("check", "--base", base)
        landed = self.files(base)
        old, new = (
            self.standing(prompts_at(repo, base), landed),
            self.standing(prompts_at(repo, "HEAD"), self.files("HEAD")),
        )
        assert report["suites"][0]["new"]["evaluated"] == bool(new)
        if not new and prompts_at(repo, base) != prompts_at(repo, "HEAD"):
            assert "unevaluated" in rules(report, "block")
            return True
        if not old or not new:
            return False
        approved = {self.approvals.get(path) for path in self.files("HEAD") - landed}
        # Of several recordings of one version, a case is judged by its worst.
        broken = {case for case in old[0] if (min(r[case] for r in old), min(r[case] for r in new)) == ("1", "0")}
        # An approval is spent early if its case was fixed in between, which the model does not follow.
        assert broken - approved <= blocked_cases(report) <= broken
        assert (report["verdict"] == "block") == bool(blocked_cases(report))
        return True

    def depth(self):
        return int(self.repo.git("rev-list", "--count", "HEAD"))


@pytest.mark.parametrize("seed", [0, 1, 6, 20, 54, 62])
def test_random_histories_agree_with_the_model(tmp_path, seed):
    world = World(tmp_path, seed)
    judged = 0
    for _ in range(40):
        world.step()
        judged += world.check()
    assert judged >= 10
    world.repo.run("verify")


def assert_stands_on_the_truth(repo):
    """Break every case at once: exactly those that truly pass on main must block."""
    passing = {case for case, mark in truth(prompts_at(repo, "main")).items() if mark == "1"}
    repo.git("switch", "-C", "probe", "main")
    edit(repo, **dict.fromkeys(FILES, "000 probe"))
    report = repo.json("check", "--base", "main")
    assert blocked_cases(report) == passing
    repo.git("switch", "main")
    return report


@pytest.mark.parametrize("seed", range(3))
def test_pull_requests_merged_in_any_order_stand_on_the_truth(tmp_path, seed):
    chance = random.Random(seed)
    repo = start(tmp_path)
    open_requests = set()
    for step in range(16):
        name = chance.choice(FILES)
        if name in open_requests:
            open_requests.remove(name)
            squash(repo, name) if chance.random() < 0.7 else repo.git("merge", "--no-edit", name)
            assert_stands_on_the_truth(repo)
            continue
        open_requests.add(name)
        repo.git("switch", "-C", name, "main")
        attempts = ["".join(chance.choices("110", k=3)) + f" {step}.{n}" for n in range(chance.randint(1, 3))]
        for attempt in attempts:
            edit(repo, commit=chance.random() < 0.6, **{name: attempt})
        # Sometimes an earlier attempt turns out best, and is put back without another eval.
        edit(repo, record=False, **{name: chance.choice([attempts[0], attempts[-1]])})
        repo.git("switch", "main")


@pytest.mark.parametrize("order", list(permutations(FILES))[::2])
def test_three_open_pull_requests_from_a_full_and_a_shallow_clone(tmp_path, order):
    repo = start(tmp_path)
    for name, marks in (("a", "111"), ("b", "010"), ("c", "110 reworded")):
        repo.git("switch", "-c", name, "main")
        edit(repo, **{name: marks})
        if name == "b":
            repo.run("approve", "refundb-1", "--reason", "accepted")
            repo.commit()
    repo.git("switch", "main")
    for name in order:
        squash(repo, name)
    report = assert_stands_on_the_truth(repo)
    assert len(report["suites"][0]["old"]["stood_on"]) == 3

    repo.git("switch", "-c", "next")
    edit(repo, c="110 again")
    repo.git("push", "origin", "main", "probe", "next")
    for branch, expected in (("probe", report), ("next", repo.json("check", "--base", "main"))):
        clone = repo.clone(branch, "--depth=1", "--branch", branch)
        found = clone.json("check")
        assert (found["verdict"], rules(found)) == (expected["verdict"], rules(expected))
    assert found["verdict"] == "pass"


def test_an_approved_rerecording_survives_a_merge_with_another_pull_request(tmp_path):
    repo = start(tmp_path)
    repo.git("switch", "-c", "other")
    edit(repo, b="111")
    repo.git("switch", "main")
    drifted = truth(dict.fromkeys(FILES, "110")) | {"refunda-1": "0"}
    repo.record(drifted)
    repo.commit()
    edit(repo, record=False, c="110 unevaluated")
    squash(repo, "other")
    edit(repo, record=False, commit=False, c="110 next")
    repo.record(drifted | {"visab-1": "1"})
    assert repo.json("diff")["verdict"] == "pass"


def test_reverting_an_earlier_commit_breaks_no_later_run(tmp_path):
    repo = start(tmp_path)
    edit(repo, a="111")
    edit(repo, b="111")
    repo.git("revert", "--no-edit", "HEAD~")
    repo.run("verify")
    assert len(repo.json("show")["suites"][0]["stood_on"]) == 1


def test_two_branches_that_record_the_same_version_both_stand(tmp_path):
    repo = start(tmp_path)
    for branch, mark in (("one", "1"), ("two", "0")):
        repo.git("switch", "-c", branch, "main")
        edit(repo, record=False, a="110 same edit")
        repo.record(truth(dict.fromkeys(FILES, "110")) | {"visaa-1": mark}, "--label", "same")
        repo.commit()
    repo.git("merge", "--no-edit", "one")
    assert repo.json("show", "same")["suites"][0]["trials"] == 18
