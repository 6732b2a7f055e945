"""Guess `graders`: the files that only grade. A wrong guess would hide real breaks, so any doubt leaves a file out.

Each harness says what its files would be without their grading. What those no longer lead to is a grader.

- promptfoo: the files that only `assert`, `rubricPrompt`, `assertScoringFunction` or `options.provider` lead to, and a
  `defaultTest` file with nothing else. The config must be YAML or JSON. A `transform` changes the output, so it is no
  grader.
- Inspect: modules and templates that only the task's `scorer=` leads to. None if a solver may see its score.
- Other: a text among the evals that is named like a rubric, judge or grader, if only code named like one refers to it.

A file in a `prompts` folder, or one whose name the answering side mentions, is never proposed.
"""

import ast
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence

from evalstore.integrations.harnesses.casefiles import parsed
from evalstore.integrations.harnesses.inspect_parts import is_marked, names_in
from evalstore.integrations.harnesses.references import CODE, FileReferences

_GRADING_KEYS = ("assert", "assertScoringFunction", "rubricPrompt", "threshold")
_INSPECT_PART = re.compile(r"^\s*@[\w.]*\b(task|solver|agent|tool|modelapi|hooks|approver|sandboxenv)\b", re.MULTILINE)
_SCORES_STEER = re.compile(r"attempts|early_stopping|\bscore\(")
"""Signs that a solver is told its score, and may answer again."""
_GRADER_WORD = re.compile(r"rubric|judge|grader", re.IGNORECASE)
_GRADER_NAME = re.compile(rf"(^|[/_.-])({_GRADER_WORD.pattern})s?[/_.-]", re.IGNORECASE)
_IN_EVAL_FOLDER = re.compile(r"(^|/)(evals?|evaluations?|tests?)/")
_IN_PROMPT_FOLDER = re.compile(r"(^|/)prompts?/", re.IGNORECASE)


def _may_be_read(path: str, texts: Mapping[str, str]) -> bool:
    """Whether a text has the file's name, or code has a piece from which it could build the path."""
    folder, name = posixpath.split(path)
    pieces = [re.escape(piece) for piece in (name.partition(".")[0], posixpath.basename(folder)) if piece]
    quoted = re.compile(rf"""["'`/]({"|".join(pieces)})/?["'`{{$]""")
    return any(name in text or (other.endswith(CODE) and quoted.search(text)) for other, text in texts.items())


def _unreached(references: FileReferences, starts: Sequence[str], candidates: Collection[str]) -> list[str]:
    """Return the candidates to which `references`, which lack the grading, do not lead from the starts."""
    while True:
        texts = {path: references.text(path) for path in references.sources(starts)}
        rest = [path for path in candidates if path not in texts]
        doubtful = [path for path in rest if _IN_PROMPT_FOLDER.search(path) or _may_be_read(path, texts)]
        if not doubtful:
            return sorted(rest)
        starts = [*starts, *doubtful]


def _answering_values(value: object, key: str = "") -> list[str]:
    """Return the texts in a promptfoo config or file of tests, but for those that set up the grading."""
    found = []
    if isinstance(value, dict):
        for name, item in value.items():
            is_judge = key == "options" and name == "provider"
            if name not in _GRADING_KEYS and not is_judge:
                found += _answering_values(item, name)
    elif isinstance(value, list):
        for item in value:
            found += _answering_values(item)
    elif value:
        found.append(str(value))
    return found


def of_promptfoo(references: FileReferences, configs: Sequence[str]) -> list[str]:
    """Return the files that only assertions, `rubricPrompt` and the judge's provider lead to."""
    sources = references.sources(configs)
    answering = {}
    for path in sources:
        document = parsed(references.text(path)) if path.endswith((".yaml", ".yml", ".json")) else None
        if document:
            answering[path] = "\n".join(_answering_values(document))
    for config in configs:
        document = parsed(references.text(config)) if config in answering else None
        defaults = document.get("defaultTest") if isinstance(document, dict) else None
        if isinstance(defaults, str):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(config), defaults.removeprefix("file://")))
            if answering.get(path) == "":
                answering[config] = answering[config].replace(defaults, "", 1)
    return _unreached(references.with_texts(answering), configs, sources)


def _is_scorer(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.FunctionDef) and is_marked(statement, ("scorer", "metric"))


def _defined_names(statement: ast.stmt) -> set[str]:
    """Return the names that an import or a plain assignment gives. Any other statement has none."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Assign):
        return set(map(ast.unparse, statement.targets))
    return set()


def _without_scorers(task: str, *, imported: bool) -> str:
    """Return a task's code without its scorers, and without the imports and constants that only they use."""
    try:
        tree = ast.parse(task)
    except SyntaxError, ValueError, RecursionError:
        return task
    used_before = names_in(tree, ast.Load)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "Task":
            node.keywords = [keyword for keyword in node.keywords if keyword.arg not in ("scorer", "metrics")]
    # Another module may use whatever this one defines.
    while not imported:
        freed = used_before - names_in(tree, ast.Load)
        unused = [each for each in tree.body if _defined_names(each) and _defined_names(each) <= freed]
        unused += [each for each in tree.body if _is_scorer(each) and getattr(each, "name", "") in freed]
        if not unused:
            break
        tree.body = [each for each in tree.body if each not in unused]
    return ast.unparse(tree)


def of_inspect(references: FileReferences, tasks: Sequence[str]) -> list[str]:
    """Return the modules and templates that only a task's scorers lead to."""
    sources = references.sources(tasks)
    modules = [path for path in sources if path.endswith(".py")]
    answering = {}
    for task in set(tasks).intersection(modules):
        imported = task in references.sources(path for path in modules if path != task)
        answering[task] = _without_scorers(references.text(task), imported=imported)
    references = references.with_texts(answering)
    # Importing a module registers its solvers and models, which the task can then name in a string.
    starts = [*tasks, *(path for path in modules if _INSPECT_PART.search(references.text(path)))]
    if any(_SCORES_STEER.search(references.text(path)) for path in references.sources(starts) if path in modules):
        return []
    return _unreached(references, starts, sources)


def by_name(references: FileReferences, watched: Sequence[str]) -> list[str]:
    """Return the texts among the evals that are named like a grader, and that only code named like one refers to.

    That code is not among them: a script that imports it could have it answer as well as grade.
    """
    named = [path for path in watched if _GRADER_NAME.search(path) and _IN_EVAL_FOLDER.search(path)]
    candidates = [path for path in named if path.endswith((".md", ".txt", ".j2", ".jinja"))]
    if not candidates:
        return []
    readers = {path: "" for path in named if path.endswith(CODE)}
    starts = [path for path in watched if path not in candidates]
    # The script that calls the model need not be watched.
    for path in references.code_files():
        if _GRADER_WORD.search(references.text(path)):
            starts.append(path)
    return _unreached(references.with_texts(readers), starts, candidates)
