"""Every command tells the same story of a random history: the verdict, the findings and each case's change."""

import base64
import gzip
import json
import random
import re
from collections import Counter

import pytest
from support import changes, evalstore, rules

IDS = [f"{kind}-{number}" for kind in ("refund", "visa") for number in range(4)]
COUNTED = ("newly_failing", "newly_erroring", "flaky", "newly_passing", "recovered", "added", "removed")


class History:
    """Edits move scores, the policy changes now and then, and branches are merged without being evaluated."""

    def __init__(self, repo, seed):
        self.repo, self.chance, self.steps = repo, random.Random(seed), 0
        self.scores = {case: self.chance.choice([0.9, 0.9, 0.1]) for case in IDS}
        self.noisy = seed % 2
        self.configure(pass_at=0.8, critical='["refund"]', unreviewed="block")

    def configure(self, pass_at, critical, unreviewed):
        settings = f'pass_at = {pass_at}\ncritical = {critical}\nunreviewed = "{unreviewed}"\n'
        self.repo.write("evalstore.toml", 'watch = ["prompts/**"]\n' + settings)

    def rows(self):
        chance = self.chance
        for case in chance.sample(IDS, len(IDS) - (chance.random() < 0.2)):
            known = {"id": case, "type": case[:-2], "input": f"ask {case}"}
            for _ in range(3 if self.noisy else 1):
                score = chance.choice([0.1, 0.9]) if self.noisy and case.endswith("3") else self.scores[case]
                yield known | ({"error": "timeout"} if chance.random() < 0.04 else {"score": score})

    def record(self, file, reconfigure=False):
        """Return what `record` says of the new version."""
        chance = self.chance
        self.steps += 1
        if reconfigure:
            self.configure(
                chance.choice([0.8, 0.3]), chance.choice(["[]", '["refund"]']), chance.choice(["block", "warn"])
            )
        for case in chance.sample(IDS, 3):
            self.scores[case] = chance.choice([0.9, 0.9, 0.4, 0.1])
        self.repo.write(f"prompts/{file}", f"edit {self.steps}")
        lines = "".join(json.dumps(row) + "\n" for row in self.rows())
        return json.loads(evalstore(self.repo.root, "record", "-", "--format", "json", input=lines).stdout)

    def merge_a_branch(self):
        repo = self.repo
        repo.git("switch", "-C", "topic")
        self.record("topic.txt")
        repo.commit("on the branch")
        repo.git("switch", "main")
        if self.chance.random() < 0.6:
            self.record("system.txt")
            repo.commit("meanwhile")
        repo.git("merge", "--no-ff", "--no-edit", "topic")


def page_data(repo):
    packed = re.search(r'octet-stream">([^<]*)', repo.run("report", "--output", "-"))[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def findings(suite):
    return sorted((finding["rule"], finding["level"]) for finding in suite["findings"])


def assert_agreement(repo, recorded):
    """`recorded` is what `record` said of the working directory, which is then committed."""
    diff = repo.json("diff")
    (expected,) = diff["suites"]
    others = [recorded, repo.json("check", "--against", "HEAD", "--head", "WORK")]
    (status,) = repo.json("status", "--against", "HEAD")["suites"]
    assert (status["verdict"], findings(status)) == (diff["verdict"], findings(expected))
    repo.commit("the next version")
    others += [repo.json("check", "--against", "HEAD~"), repo.json("diff", "HEAD~", "HEAD")]
    for other in others:
        assert (other["verdict"], rules(other), changes(other)) == (diff["verdict"], rules(diff), changes(diff))

    counts = Counter(changes(diff).values())
    logged = repo.json("log", "-n", "1")["suites"][0]["versions"][0]["changes"]
    assert {change: logged[change] for change in COUNTED} == {change: counts[change] for change in COUNTED}
    # The page compares with the first parent, so after a merge it keeps the count against both parents beside that.
    step = page_data(repo)["versions"][-1]["step"]
    on_page = Counter(step.get("mergeChanges") or step["changes"])
    assert {change: on_page[change] for change in COUNTED} == {change: logged[change] for change in COUNTED}
    for case, change in changes(diff).items():
        (blamed,) = repo.json("blame", case)["suites"][0]["cases"]
        assert blamed["history"][0]["change"] == change
        assert change != "newly_failing" or blamed["standing"] == "broken"
    return counts


@pytest.mark.parametrize("seed", range(3))
def test_commands_agree_on_a_random_history(repo, seed):
    history, seen = History(repo, seed), Counter()
    history.record("system.txt")
    repo.commit("first")
    for _ in range(7):
        if history.chance.random() < 0.4:
            history.merge_a_branch()
        seen += assert_agreement(repo, history.record("system.txt", reconfigure=history.chance.random() < 0.5))
    assert seen["newly_failing"] and seen["newly_passing"]


@pytest.mark.parametrize("after_a_merge", [False, True])
def test_a_lowered_pass_at_hides_a_fall_from_no_command(repo, after_a_merge):
    history = History(repo, seed=0)
    history.rows = lambda: [{"id": "refund-0", "type": "refund", "score": score}]
    score = 0.9
    history.record("system.txt")
    repo.commit("first")
    if after_a_merge:
        history.merge_a_branch()
    history.configure(pass_at=0.3, critical="[]", unreviewed="warn")
    score = 0.4
    recorded = history.record("system.txt")
    assert recorded["verdict"] == "block" and assert_agreement(repo, recorded) == {"newly_failing": 1}
