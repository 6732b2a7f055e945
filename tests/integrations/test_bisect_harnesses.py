"""`evalstore bisect` with the real harnesses, which `drive` starts in the temporary worktree."""

import pytest
from support import needs

PROMPTFOO_SUITE = {
    "promptfooconfig.yaml": """\
prompts:
  - |
    Be polite.
    Offer a refund.
    Be brief.
providers: [echo]
tests:
  - {description: refund-1, metadata: {type: refund}, assert: [{type: contains, value: refund}]}
  - {description: refund-2, metadata: {type: refund}, assert: [{type: contains, value: a refund}]}
  - {description: offer-1, metadata: {type: offer}, assert: [{type: contains, value: Offer}]}
""",
}
INSPECT_SUITE = {
    "prompt.txt": "Be polite.\nBe brief.\n",
    "support.py": """\
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import includes
from inspect_ai.solver import solver, system_message

POLICY = "Offer a refund."

@solver
def echo():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("echo", state.messages[0].text + POLICY)
        return state
    return solve

@task
def support():
    targets = {"refund-1": "refund", "refund-2": "a refund", "offer-1": "Offer"}
    samples = [Sample(id, id=id, target=target, metadata={"type": id[:-2]}) for id, target in targets.items()]
    return Task(samples, solver=[system_message("prompt.txt"), echo()], scorer=includes(), model="mockllm/model")
""",
}


def reworded(text):
    return text.replace("Be polite", "Be kind").replace("Be brief", "Be short")


@pytest.mark.parametrize(
    ("files", "place"),
    [
        pytest.param(PROMPTFOO_SUITE, "line 4 of promptfooconfig.yaml", marks=needs("promptfoo"), id="promptfoo"),
        pytest.param(INSPECT_SUITE, "line 7 of support.py", marks=needs("inspect"), id="inspect"),
    ],
)
def test_it_names_the_line_touches_nothing_and_undoes_only_that(repo, quiet_harnesses, files, place):
    (repo.root / "evalstore.toml").unlink()
    for path, text in (files | {".gitignore": "__pycache__/"}).items():
        repo.write(path, text)
    repo.run("init", "--critical", "refund")
    repo.run("run", "--repeat", "1")
    repo.commit()
    repo.git("push", "-u", "origin", "main")
    for path, text in files.items():
        repo.write(path, reworded(text).replace("Offer a refund", "Offer a voucher"))
    assert "BLOCKED" in repo.run("run", "--no-rerun", code=1)

    def state():
        return repo.git("status", "--short", "--ignored"), repo.git("diff"), repo.git("worktree", "list")

    before = state()
    assert f"Undoing {place} fixes 2 of 2 cases, and keeps your other 2 changes." in repo.run("bisect")
    assert state() == before
    assert "Spent 0 calls in 0 starts" in repo.run("bisect", "--undo")
    for path, text in files.items():
        assert (repo.root / path).read_text() == reworded(text)
