"""Find the harness that a repository uses, and the command and watched files that go with it."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from evalstore.config import DEFAULT, STORE
from evalstore.errors import EvalstoreError
from evalstore.git.client import Git
from evalstore.integrations.harnesses import graderfiles
from evalstore.integrations.harnesses.casefiles import case_files, named_by_inspect, named_by_promptfoo
from evalstore.integrations.harnesses.references import FileReferences
from evalstore.model.globs import path_matcher

_LIKELY_FOLDER = re.compile(r"((?:[^/]+/){0,3}?(?:prompts?|evals?|evaluations?|graders?|judges?))/", re.IGNORECASE)
_LIKELY_FILE = re.compile(r"(prompt|(^|[/_.-])(evals?|evaluate|cases|golden)[_.-])[^/]*$", re.IGNORECASE)
_UNLIKELY = re.compile(r"(^|/)(\.[^/]+|docs?)/|(results?|outputs?)[^/]*$", re.IGNORECASE)
_FOREIGN = re.compile(rf"(^|/)(node_modules|site-packages|logs?|__pycache__|\{STORE})/|\.eval$|(^|/)\.env[^/]*$")
_RESULTS = re.compile(r"(^|/)results?(/|[^/]*\.(jsonl?|csv|xml|html)$)")
_OUTPUTS = ("!**/logs", "!**/*.eval")
_PROMPTFOO = re.compile(r"(.*/)?promptfooconfig[^/]*\.(ya?ml|json|[cm]?[jt]s)")
_TASK = re.compile(r"^@(?:inspect_ai\.)?task\b(?:\([^)]*?name=[\"']([^\"']+))?.*?^def (\w+)", re.MULTILINE | re.DOTALL)
_TEST = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py")
_EVAL_NAME = re.compile(r"(^|[/_])(evals?|evaluations?)[/_.]")
_EVAL_FOLDER = re.compile(r"(.*/)?(evals?|evaluations?)(?=/)")
_PROMPT_FOLDER = re.compile(r"(^|/)prompts?/\*\*$", re.IGNORECASE)
_NO_MODEL = (
    "The task names no model, so Inspect takes INSPECT_EVAL_MODEL, and a change of it goes unseen. "
    "Name it in the task: Task(model=...)."
)


class Setup(NamedTuple):
    """One suite."""

    name: str
    command: list[str]
    watch: list[str]
    cases: Sequence[str] = ()
    graders: Sequence[str] = ()
    notes: Sequence[str] = ()


class WorkingFiles:
    """The files of a working directory that Git has or would take, and what can be guessed from them."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self.root = git.root
        listing = git.text("ls-files", "-z", "-c", "-o", "--exclude-standard").split("\0")
        own = {path for path in listing if not _FOREIGN.search(path)}
        self.paths = sorted(path for path in own if (git.root / path).is_file())
        self.references = FileReferences(git.root, (path for path in self.paths if not _RESULTS.search(path)))

    def text(self, path: str) -> str:
        return self.references.text(path)

    def _likely(self) -> list[str]:
        """Guess the prompt and case files from their names."""
        found = set()
        for path in self.paths:
            if _UNLIKELY.search(path):
                continue
            folder = _LIKELY_FOLDER.match(path)
            if folder:
                found.add(f"{folder[1]}/**")
            elif _LIKELY_FILE.search(path):
                found.add(path)
        return sorted(found)

    def guessed_watch(self) -> list[str]:
        """Return the likely files, with the modules and files that the Python scripts among them lead to."""
        watch = self._likely()
        is_likely = path_matcher(tuple(watch))
        scripts = [path for path in filter(is_likely, self.paths) if path.endswith(".py")]
        for pattern in self.references.closure(scripts):
            if not is_likely(pattern) and not _UNLIKELY.search(pattern):
                watch.append(pattern)
        return sorted(watch)

    def watch_for(self, starts: Sequence[str]) -> list[str]:
        """Return `watch` for a suite that begins in these files."""
        found = self.references.closure(starts)
        # Code often reads a folder of prompts in ways that cannot be followed.
        found.update(filter(_PROMPT_FOLDER.search, self._likely()))
        folders = [pattern for pattern in found if pattern.endswith("/**")]
        watch = sorted(pattern for pattern in found if not _is_inside_another(pattern, folders))
        if folders:
            watch += _OUTPUTS
        return watch

    def mentioning(self, *words: str) -> list[str]:
        """Return the Python files that hold one of the words."""
        options = []
        for word in words:
            options += ["-e", word]
        found = self._git.ask("grep", "-l", "-z", "-I", "-F", "--untracked", *options).split("\0")
        scripts = {path for path in found if path.endswith(".py")}
        return sorted(scripts.intersection(self.paths))

    def named_in(self, arguments: Sequence[str]) -> list[str]:
        """Return the files that the user's own arguments name, as in `--config=FILE`, `FILE@task` or `FILE::test`."""
        patterns = []
        for word in arguments:
            value = word.rpartition("=")[2]
            patterns.append(posixpath.normpath(re.split(r"@|::", value)[0]))
        return list(filter(path_matcher(tuple(patterns)), self.paths))

    def python_launcher(self) -> list[str]:
        """Return the words that start a Python program in the project's own environment."""
        for tool in ("uv", "poetry"):
            if f"{tool}.lock" in self.paths:
                return [tool, "run"]
        return []

    def named_as_graders(self, watch: Sequence[str]) -> list[str]:
        return graderfiles.by_name(self.references, list(filter(path_matcher(tuple(watch)), self.paths)))

    def cases_of(self, configs: Sequence[str], named_by: Callable[[str], Iterable[str]]) -> list[str]:
        """Return `cases` for these configs. `named_by` finds the files of cases in a config's text."""
        cases = []
        for path in configs:
            cases += case_files(self.references, path, named_by(self.text(path)))
        return cases


def _is_inside_another(pattern: str, folders: Sequence[str]) -> bool:
    others = tuple(folder for folder in folders if folder != pattern)
    return bool(path_matcher(others)(pattern))


def _promptfoo_setups(files: WorkingFiles, arguments: Sequence[str], *, insist: bool) -> list[Setup]:
    start = ["evalstore", "drive"]
    if "package.json" in files.paths and "promptfoo" in files.text("package.json"):
        start.append("npx")
    start += ["promptfoo", "eval"]
    named = files.named_in(arguments)
    if any(re.fullmatch(r"-c|--config(=.*)?", word) for word in arguments):
        cases = files.cases_of(named, named_by_promptfoo)
        graders = graderfiles.of_promptfoo(files.references, named)
        command = [*start, *arguments]
        return [Setup(name=DEFAULT, command=command, watch=files.watch_for(named), cases=cases, graders=graders)]
    setups = []
    for path in filter(_PROMPTFOO.fullmatch, files.paths):
        setup = Setup(
            name=path,
            command=[*start, "-c", path, *arguments],
            watch=files.watch_for([path, *named]),
            cases=files.cases_of([path], named_by_promptfoo),
            graders=graderfiles.of_promptfoo(files.references, [path, *named]),
        )
        setups.append(setup)
    return setups


def _inspect_setups(files: WorkingFiles, arguments: Sequence[str], *, insist: bool) -> list[Setup]:
    start = ["evalstore", "drive", *files.python_launcher(), "inspect", "eval"]
    named = files.named_in(arguments)
    if arguments and not arguments[0].startswith("-"):
        cases = files.cases_of(named, named_by_inspect)
        graders = graderfiles.of_inspect(files.references, named)
        command = [*start, *arguments]
        return [Setup(name=DEFAULT, command=command, watch=files.watch_for(named), cases=cases, graders=graders)]
    model_is_given = any(word.startswith("--model") for word in arguments)
    setups = []
    for path in files.mentioning("inspect_ai"):
        text = files.text(path)
        has_model = model_is_given or re.search(r"\bmodel\s*=", text)
        for own_name, function in _TASK.findall(text):
            task = own_name or function
            setup = Setup(
                name=task,
                command=[*start, f"{path}@{task}", *arguments],
                watch=files.watch_for([path, *named]),
                cases=files.cases_of([path], named_by_inspect),
                graders=graderfiles.of_inspect(files.references, [path, *named]),
                notes=[] if has_model else [_NO_MODEL],
            )
            setups.append(setup)
    return setups


def _eval_tests(files: WorkingFiles, *, insist: bool) -> list[str]:
    """Unit tests are not evals, so unless the user insists, tests count only if they are marked or named so."""
    marked = list(filter(_TEST.fullmatch, files.mentioning("mark.evalstore", "eval_case")))
    if marked:
        return marked
    tests = list(filter(_TEST.fullmatch, files.paths))
    named_as_evals = list(filter(_EVAL_NAME.search, tests))
    if insist and not named_as_evals:
        return tests
    return named_as_evals


def _pytest_targets(tests: Sequence[str]) -> list[str]:
    """Return the paths to give pytest. A folder of evals is named as a whole, so that a new file in it runs."""
    targets = set()
    for path in tests:
        folder = _EVAL_FOLDER.match(path)
        targets.add(folder[0] if folder else path)
    return sorted(targets)


def _conftests(files: WorkingFiles, tests: Sequence[str]) -> Iterator[str]:
    """Yield the `conftest.py` files that apply to any of the tests."""
    for path in files.paths:
        if posixpath.basename(path) == "conftest.py":
            folder = path.removesuffix("conftest.py")
            if any(test.startswith(folder) for test in tests):
                yield path


def _pytest_setups(files: WorkingFiles, arguments: Sequence[str], *, insist: bool) -> list[Setup]:
    named = files.named_in(arguments)
    scripts = [path for path in named if path.endswith(".py")]
    tests = scripts or _eval_tests(files, insist=insist)
    if not tests:
        return []
    targets = [] if named else _pytest_targets(tests)
    starts = [*named, *_conftests(files, tests)]
    for target in targets:
        starts.append(target if target in tests else f"{target}/**")
    command = [*files.python_launcher(), "pytest", "--evalstore", "--maxfail=0", "-q", "--tb=no", *targets, *arguments]
    note = "pytest needs evalstore in its own environment. Turn off any cache of responses that your tests use."
    watch = files.watch_for(starts)
    return [Setup(name=DEFAULT, command=command, watch=watch, graders=files.named_as_graders(watch), notes=[note])]


class _FindSetups(Protocol):
    def __call__(self, files: WorkingFiles, arguments: Sequence[str], *, insist: bool) -> list[Setup]:
        """Return a harness's suites. `insist` says that the user asked for this harness by name."""


HARNESSES: dict[str, tuple[_FindSetups, str]] = {
    "promptfoo": (_promptfoo_setups, "-c CONFIG_FILE"),
    "inspect": (_inspect_setups, "TASK_FILE --model MODEL"),
    "pytest": (_pytest_setups, "TEST_FOLDER"),
}
"""How to find each, and the arguments that say where its suite is."""


def _with_suite_names(setups: list[Setup]) -> list[Setup]:
    """Turn the names of configs and tasks into distinct names that a suite may have."""
    if len(setups) == 1:
        return [setups[0]._replace(name=DEFAULT)]
    by_name: dict[str, Setup] = {}
    for number, setup in enumerate(setups, 1):
        words = re.findall(r"[A-Za-z0-9_]+", re.sub(r"promptfooconfig|\.\w+$", "", setup.name))
        name = "-".join(words).lstrip("_")[:60] or DEFAULT
        while name in by_name:
            name += f"-{number}"
        by_name[name] = setup._replace(name=name)
    return list(by_name.values())


def detect(files: WorkingFiles, harness: str | None, arguments: Sequence[str]) -> list[Setup]:
    """Return a suite for each config or task of the named harness, or else of the first that is found."""
    for name, (find, where) in HARNESSES.items():
        if harness not in (None, name):
            continue
        setups = find(files, arguments, insist=harness == name)
        if setups:
            return _with_suite_names(setups)
        if harness == name:
            raise EvalstoreError(
                f"No suite for {name} was found here.", f"Say where it is: evalstore init --harness {name} -- {where}"
            )
    return []
