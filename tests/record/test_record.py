import json
import os
import random
from functools import partial

import pytest
from support import CASES, CONFIG, changes, evalstore, rows

from evalstore.baseline.project import Project
from evalstore.model.spool import batches


def shown(repo, *arguments):
    return repo.json("show", *arguments)["suites"][0]


def result_file(repo, outcomes=CASES, name="results.jsonl"):
    return repo.write(f"../{name}", "".join(json.dumps(row) + "\n" for row in rows(outcomes)))


def test_record_says_what_it_understood_and_stages_it(pushed):
    pushed.write("prompts/system.txt", "second")
    outcomes = CASES | {"refund-1": "0", "visa-3": "e"}
    preview = pushed.record(outcomes, "--dry-run")
    assert pushed.git("status", "--porcelain") == "M prompts/system.txt"
    for output in (preview, pushed.record(outcomes)):
        for expected in ("JSON Lines", "6 cases: 3 passed, 2 failed, 1 error", "refund 3, visa 3", "1 newly failing"):
            assert expected in output
    assert len(pushed.git("diff", "--cached", "--name-only").split()) == 2


def test_recording_again_replaces_and_keeps_the_old_run(repo):
    repo.record()
    first = set(repo.stored())
    assert "nothing changed" in repo.record(dict(reversed(CASES.items())))
    assert set(repo.stored()) == first
    repo.record(CASES | {"visa-3": "1"})
    assert (shown(repo)["trials"], shown(repo)["passed"]) == (6, 5)
    repo.record()
    assert shown(repo)["passed"] == 4 and set(repo.stored()) > first


def test_a_subset_replaces_only_its_own_cases(repo):
    repo.record()
    repo.record({"visa-3": "11", "visa-1": "0"}, "--subset", "visa")
    assert [shown(repo)[key] for key in ("cases", "trials", "passed", "full")] == [6, 7, 5, True]


def test_add_sums_shards_and_repeats_but_not_the_same_file_twice(repo):
    repo.record({"refund-1": "1"}, "--add")
    repo.record({"visa-1": "0"}, "--add")
    path = result_file(repo, {"refund-1": "1", "visa-1": "1"})
    repo.run("record", "--add", path)
    assert "nothing changed" in repo.run("record", "--add", path)
    os.utime(path, ns=(0, path.stat().st_mtime_ns + 10**9))
    repo.run("record", "--add", path)
    assert [shown(repo)[key] for key in ("cases", "trials", "passed", "full")] == [2, 6, 5, True]


def test_repeats_of_a_subset_are_not_the_whole_suite(repo):
    repo.record({"refund-1": "1"}, "--subset", "fast")
    repo.record({"refund-1": "1"}, "--add")
    assert not shown(repo)["full"]


def test_reruns_need_results_and_known_cases(repo):
    assert "nothing to rerun" in repo.record({"refund-1": "1"}, "--rerun", code=2)
    repo.record()
    assert "'refund-9'" in repo.record({"refund-9": "1"}, "--rerun", code=2)


def test_a_namesake_pairs_by_its_input_when_it_runs_alone(repo):
    repo.record([{"id": f"a #{n}0000000", "input": f"q{n}", "passed": False} for n in (1, 2)])
    repo.record([{"id": "a", "input": "q2", "passed": True}], "--rerun")
    trials = shown(repo, "--case", "a #20000000")["results"][0]["trials"]
    assert [trial["outcome"] for trial in trials] == ["fail", "pass"]


def test_an_old_result_file_is_refused_unless_its_version_is_named(repo):
    repo.commit()
    path = result_file(repo)
    os.utime(path, (0, path.stat().st_mtime - 60))
    assert "older than the last change to the watched file prompts/system.txt" in repo.run("record", path, code=2)
    repo.write("prompts/system.txt", "second")
    repo.run("record", path, "--at", "HEAD")
    repo.run("record", result_file(repo, CASES | {"visa-1": "0"}), "--at", "WORK")
    assert changes(repo.json("diff")) == {"visa-1": "newly_failing"}


def test_results_recorded_later_for_an_old_commit_are_not_the_newest(repo):
    repo.commit()
    repo.version("second", {"visa-3": "1"})
    repo.record(CASES, "--at", "HEAD~")
    repo.write("prompts/system.txt", "third")
    assert shown(repo)["passed"] == 5


def test_a_result_file_may_not_be_watched(repo):
    path = result_file(repo, name="work/prompts/results.jsonl")
    assert "itself a watched file" in repo.run("record", path, code=2)


@pytest.mark.parametrize("field", ["input", "type"])
def test_one_id_for_two_cases_is_a_clash(repo, field):
    lines = [
        {"id": "a", field: "x", "passed": True},
        {"id": "b", "passed": True},
        {"id": "a", field: "y", "passed": True},
    ]
    output = repo.record(lines, code=2)
    assert "'a'" in output and "row 1" in output and "row 3" in output and f"differ in {field}" in output
    assert not (repo.root / ".evalstore").exists()


def test_types_by_id(repo):
    repo.write("evalstore.toml", CONFIG + '[types]\n"r-*" = "refund"\nvisa = ["v*"]\n')
    repo.record([{"id": case, "passed": True} for case in ("r-1", "v-1", "x")])
    assert [row["type"] for row in shown(repo)["types"]] == ["refund", "untyped", "visa"]


@pytest.mark.parametrize(("text", "here", "elsewhere"), [("all", 1, 1), ("local", 1, 0), ("none", 0, 0)])
def test_where_text_is_kept(repo, text, here, elsewhere):
    repo.write("evalstore.toml", CONFIG + f'text = "{text}"\n')
    repo.record([{"id": "a", "passed": True, "output": "private words"}])
    repo.commit()
    repo.git("push", "origin", "main")
    clone = repo.clone("clone")
    assert [each.run("show", "--case", "a").count("private words") for each in (repo, clone)] == [here, elsewhere]
    clone.run("verify")


@pytest.mark.parametrize("seed", range(8))
def test_what_is_recorded_is_what_is_read_back(repo, seed, monkeypatch):
    monkeypatch.setattr("evalstore.store.encode._BLOCK", 200)
    monkeypatch.setattr("evalstore.store.frames.CHUNK", 90)
    monkeypatch.setattr("evalstore.record.build.batches", partial(batches, most=7))
    chance = random.Random(seed)
    lines = [
        {
            "id": f"ñ{case}",
            "type": f"t{case % 3}",
            "variant": variant,
            "passed": chance.random() < 0.5,
            "score": chance.choice([None, chance.random()]),
            "output": "".join(chance.choices("a\0é\n🛂", k=chance.choice([0, 3, 150]))) + "." if case > 4 else "",
        }
        for case in range(25)
        for variant in ("x", "y")
        for _ in range(chance.randint(1, 1 + seed % 3))
    ]
    chance.shuffle(lines)
    repo.record(lines)
    project = Project(repo.root)
    results = project.side(project.work, project.suite()).results
    trials = [trial for row in range(len(results.table)) for trial in results.trials(row)]
    found = [(t.id, t.type, t.variant, t.outcome == "1", t.score, t.output) for t in trials]
    assert sorted(found, key=repr) == sorted((tuple(line.values()) for line in lines), key=repr)
    repo.run("verify")


def test_no_file_is_over_500_kb_and_unchanged_parts_are_shared(repo):
    chance = random.Random(0)
    lines = [{"id": f"c{n}", "passed": True, "input": chance.randbytes(400).hex()} for n in range(3000)]
    repo.record(lines)
    repo.write("prompts/system.txt", "second")
    repo.record([line | {"passed": False} for line in lines])
    assert max(path.stat().st_size for path in repo.stored()) < 500_000
    repo.commit()
    repo.git("gc")
    (pack,) = (repo.root / ".git/objects/pack").glob("*.pack")
    assert pack.stat().st_size < 0.55 * sum(path.stat().st_size for path in repo.stored())


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("watch = [", "not valid TOML"),
        (CONFIG + "critcal = []", "Did you mean 'critical'?"),
        ("critical = []", "watch is missing"),
        ('watch = ["promts/**"]', "matches no file"),
        ('watch = ["../x"]', "inside the repository"),
        (CONFIG + 'unreviewed = "no"', '"unusual"'),
        (CONFIG + "max_drop = 5", "between 0 and 1"),
        (CONFIG + 'mask = ["("]', "regular expressions"),
        ('watch = ["prompts"]\n[types]\ncritical = ["refund"]', "Move it above [types]"),
        ('[suites."../x"]\nwatch = ["prompts"]', "cannot name a suite"),
    ],
)
def test_a_bad_config_is_explained(repo, config, message):
    repo.write("evalstore.toml", config)
    assert message in repo.record(code=2)
    assert not (repo.root / ".evalstore").exists()


@pytest.mark.parametrize("content", ["", "{", '{"id": "a"}\n', "id,passed\n"])
def test_a_bad_file_is_named_and_nothing_is_stored(repo, content):
    assert "bad.txt" in repo.run("record", result_file(repo), repo.write("../bad.txt", content), code=2)
    assert not (repo.root / ".evalstore").exists()


@pytest.mark.parametrize("command", ["init", "status", "diff", "check", "show", "verify", "install"])
def test_outside_a_repository(tmp_path, command):
    assert "not in a Git repository" in evalstore(tmp_path, command, code=2).stderr


def test_status_leads_from_nothing_to_a_push(repo):
    def next_step():
        return repo.json("status")["suites"][0]["next"]

    assert next_step() == "evalstore record RESULTS_FILE"
    repo.record()
    assert next_step() == "git add evalstore.toml prompts/system.txt"
    repo.git("add", "--all")
    assert next_step() == "git commit"
    repo.commit()
    assert next_step() == "git push"
    repo.git("push", "-u", "origin", "main")
    assert next_step() == ""
    assert "record --add" in repo.run("status")
    repo.record(CASES, "--add")
    assert "record --add" not in repo.run("status")


def test_status_needs_no_network(repo):
    repo.version("first")
    repo.git("switch", "-c", "topic")
    repo.git("remote", "set-url", "origin", repo.root / "unreachable")
    assert "would go through" in repo.run("status")


def test_with_no_remote_the_loss_of_an_earlier_fix_is_seen(repo):
    repo.git("remote", "remove", "origin")
    repo.version("first")
    repo.version("second", {"visa-3": "1"})
    repo.write("prompts/system.txt", "third")
    repo.record()
    assert repo.json("status")["suites"][0]["verdict"] == "block"
    assert "visa-3" in repo.run("approve", "--all", "--reason", "accepted")


def test_a_new_draw_replaces_the_reruns_of_the_old_even_if_it_is_the_same(repo):
    path = result_file(repo)
    repo.run("record", path)
    repo.record({"refund-3": "111"}, "--rerun")
    repo.run("record", path)
    assert shown(repo)["reruns"] == 3
    repo.record()
    assert shown(repo)["reruns"] == 0


def test_a_subset_becomes_whole_only_when_all_its_cases_are_added(pushed):
    pushed.write("prompts/system.txt", "second")
    pushed.record({"refund-1": "1"}, "--subset", "fast")
    for case in list(CASES)[1:]:
        assert not shown(pushed)["full"]
        pushed.record({case: "1"}, "--add")
    assert shown(pushed)["full"]


def test_a_result_file_from_before_a_watched_file_was_deleted_is_refused(repo):
    tools = repo.write("prompts/tools.txt", "tools")
    repo.commit()
    path = result_file(repo)
    for old in (path, repo.root / "prompts/system.txt"):
        os.utime(old, (0, path.stat().st_mtime - 60))
    tools.unlink()
    assert "prompts/tools.txt" in repo.run("record", path, code=2)


@pytest.mark.parametrize(
    "content",
    [
        '{"id": "a", "success": true, "score": 0}',
        '{"results": [{"id": "a", "passed": true}], "failures": [{"id": "b", "passed": false}]}',
    ],
)
def test_a_file_that_could_hide_failures_is_refused(repo, content):
    assert "results.json" in repo.run("record", repo.write("../results.json", content), code=2)


@pytest.mark.parametrize("format", ["jsonl", "json", "csv"])
def test_a_suites_map_does_not_apply_to_an_export(repo, format):
    repo.write("evalstore.toml", CONFIG + '[map]\nid = "title"\n')
    repo.record([{"title": "a", "passed": True}])
    repo.run("export", "--output", f"../export.{format}")
    assert "nothing changed" in repo.run("record", f"../export.{format}")


@pytest.mark.parametrize("options", [(), ("--dry-run",)])
def test_a_run_that_could_not_be_read_back_is_refused(repo, options):
    def tagged(tags):
        return [{"id": "a", "passed": True, "tags": {f"t{n}": "x" for n in range(tags)}}]

    assert "Most tags on a case: 1,001" in repo.record(tagged(1001), *options, code=2)
    assert not repo.stored()
    repo.record(tagged(1000))
    repo.run("verify")
