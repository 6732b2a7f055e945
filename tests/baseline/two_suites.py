"""Two suites with a verdict and a score, for tests of what passes between them."""

IDS = [f"refund-{n}" for n in range(8)] + [f"faq-{n}" for n in range(8)]
SUITES = 'critical = ["refund*"]\n[suites.a]\nwatch = ["a.txt"]\n[suites.b]\nwatch = ["b.txt"]\n'


def case(name, score=0.9, passed=True):
    return {"id": name, "type": name.split("-")[0], "input": f"q {name}", "passed": passed, "scores": {"recall": score}}


def sound():
    return [case(name, 0.9 + at % 3 / 100) for at, name in enumerate(IDS)]


def others():
    return [case("refund-b"), case("ship-1")]


def evaluate(repo, suite, results):
    path = repo.root / f"{suite}.txt"
    repo.write(path.name, path.read_text() + "." if path.exists() else suite)
    repo.record(results, "--suite", suite)
    repo.commit()


def blocked(repo):
    report = repo.json("check", "--against", "origin/main")
    return {found["rule"] for suite in report["suites"] for found in suite["findings"] if found["level"] == "block"}


def land_both(repo):
    repo.write("evalstore.toml", SUITES)
    evaluate(repo, "a", sound())
    evaluate(repo, "b", others())
    repo.run("install")
    repo.git("push", "-u", "origin", "main")
    return repo
