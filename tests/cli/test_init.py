from support import CASES, CONFIG

from evalstore import config


def test_a_second_suite_leaves_the_first_as_it_is_and_takes_nothing_of_its_harness(repo):
    first = CONFIG + 'command = "python eval.py"\nunreviewed = "warn"\n[map]\nid = "name"\n[types]\n"q*" = "faq"'
    path = repo.write("evalstore.toml", first)
    repo.write("rag/prompt.txt", "rag")
    assert "--suite NAME" in repo.run("init", "--watch", "rag/**", code=2)
    assert "Next: evalstore record --suite rag" in repo.run("init", "--suite", "rag", "--watch", "rag/**")
    assert config.parse(path.read_bytes()) == config.parse(first.encode()) | {
        "rag": config.Suite(name="rag", watch=("rag/**",), critical=("refund*",), unreviewed="warn")
    }
    repo.record(CASES, "--suite", "rag")
    written = path.read_bytes()
    for name, watch in (("rag", "rag/**"), ("a b", "rag/**"), ("other", "nothing/**")):
        repo.run("init", "--suite", name, "--watch", watch, code=2)
    assert path.read_bytes() == written


def test_init_says_how_to_have_approvals_reviewed(repo):
    (repo.root / "evalstore.toml").unlink()
    assert "CODEOWNERS" in repo.run("init", "--watch", "prompts/**")
