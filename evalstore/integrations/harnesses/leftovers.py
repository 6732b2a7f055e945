"""Tell whether grading code could read what an agent left behind: rows in a database, files, or variables.

A regrade has none of that, and a check that nothing wrong was done would pass. So where the answering side can act,
code grades stored outputs only if its text shows that it uses nothing but its arguments, watched files and a judge:

- It imports only the project's modules, and libraries that compute or ask a model. It may use HTTP if it names a judge
  or a model's endpoint.
- The path of each file that it reads is made of a watched file's name or a folder of `graders`, and watched folders.
- It has no variable in common with answering code that runs in the same process.
"""

import ast
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from evalstore.config import Suite
from evalstore.integrations.harnesses.inspect_parts import (
    ACTS,
    GRADES,
    can_change,
    definitions,
    is_constant,
    is_marked,
    part_of,
)
from evalstore.integrations.harnesses.opened_files import opened_files, without_prose
from evalstore.integrations.harnesses.references import CODE, FileReferences
from evalstore.integrations.harnesses.setups import WorkingFiles
from evalstore.model.globs import path_matcher
from evalstore.model.text import clip

MAY_GRADE_LEFTOVERS = "and so may grade what the agent left behind"
_REACH_OUTSIDE = """sqlite3 dbm shelve socket subprocess multiprocessing ctypes mmap xmlrpc imaplib poplib
    ftplib mailbox importlib shutil filecmp fileinput zipfile tarfile""".split()  # noqa: SIM905
_ONLY_COMPUTE = """inspect_ai promptfoo autoevals deepeval ragas openai anthropic litellm mistralai cohere ollama groq
    @anthropic-ai/sdk google.genai google.generativeai @google/genai langchain_core langchain_openai langchain_anthropic
    instructor tenacity dotenv pydantic typing_extensions yaml jinja2 jsonschema regex rapidfuzz nltk rouge_score
    sacrebleu tiktoken numpy scipy sympy sklearn torch transformers sentence_transformers dateutil urllib.parse
    fs path url util assert crypto zod ajv lodash js-yaml""".split()  # noqa: SIM905
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from +(\w[\w.]*) +)?import +([\w., ]+|[(*])(?=[ \t]*(?:[#;]|$)|(?<=\())", re.M)
_SCRIPT_IMPORT = re.compile(r"""(?:\brequire\(|\bimport\(?|\bfrom)\s*["'](?:node:)?([@\w][\w@/.-]*)["']""")
_HTTP = ("http", "https", "urllib", "urllib3", "requests", "httpx", "aiohttp", "axios", "node-fetch")
_ASKS_A_MODEL = re.compile(r"judge|completions|/v1/(messages|responses)|/api/(chat|generate)|generateContent", re.I)
_OTHER_WAYS_OUT = re.compile(r"\b(globalThis|global(?=\.)|__import__|os\.(popen|system)|open_connection)\b")
_PROVIDER = re.compile(r"\b(callApi|call_api)\b")
_SCRIPT_VARIABLE = re.compile(
    r"^(\S.*)?(=\s*(\[|\{\s*\}|new )|\b(let|var|class) )|:\s*(\[|\{\s*\}|new )"
    r"|^(export )?const \w+ = (\{|(?!require\b|async\b|function\b)[\w.]+\()",
    re.MULTILINE,
)
_INSPECTS_STATE = re.compile(r"\b(sandbox|store|store_as|transcript)\b")
_SETS_VARS = re.compile(r"\bvars(\.\w+|\[[^]]+\])(\s*(\?\?|\|\||\+)?=(?!=)|\.push\()|assign\([\w.]*vars\b")


def _libraries(code: str) -> Iterator[str]:
    yield from _SCRIPT_IMPORT.findall(code)
    for package, names in _PYTHON_IMPORT.findall(code):
        for name in names.split(","):
            yield ".".join(filter(None, [package, *name.split()[:1]]))


def _code_of(references: FileReferences, starts: Iterable[str]) -> dict[str, str]:
    return {path: references.text(path) for path in references.sources(starts) if path.endswith(CODE)}


def _parsed(code: str) -> ast.Module:
    with suppress(SyntaxError, ValueError):  # The harness has loaded the modules that it uses.
        return ast.parse(code)
    return ast.parse("")


def _shares_variables(path: str, grading: Mapping[str, str]) -> bool:
    """Whether a module has variables, and the other grading code takes more from it than constants."""
    if not path.endswith(".py"):
        return bool(_SCRIPT_VARIABLE.search(grading[path]))
    tree = _parsed(grading[path])
    if not any(can_change(statement, tree) for statement in tree.body):
        return False
    used = set(re.findall(r"\w+", "\n".join(code for other, code in grading.items() if other != path)))
    return not used or any(name in used and not is_constant(statement, tree) for name, statement in definitions(tree))


class Leftovers:
    """Each `in_` method returns what some grading code does that a regrade could not serve, or nothing."""

    def __init__(self, files: WorkingFiles, suite: Suite) -> None:
        self._references = files.references
        self._watched = list(filter(path_matcher(tuple(suite.watch)), files.paths))
        self._graders = list(filter(path_matcher(tuple(suite.graders)), self._watched))
        modules = (posixpath.splitext(path)[0] for path in files.paths if path.endswith(".py"))
        self._own_modules = {part for module in modules for part in module.split("/")}

    def _is_harmless(self, library: str, *, asks_a_model: bool) -> bool:
        if any(re.match(rf"{re.escape(name)}($|[./])", library) for name in _ONLY_COMPUTE):
            return True
        package = library.partition(".")[0]
        if package in _HTTP:
            return asks_a_model
        if package in sys.stdlib_module_names:
            return package not in _REACH_OUTSIDE
        return package in self._own_modules

    def _is_watched(self, names: set[str]) -> bool:
        """Whether a path with these names in it is a watched file's."""
        near_code = {"", *(posixpath.dirname(path) for path in self._watched if path.endswith(CODE))}
        files = set()
        for path in self._watched:
            folder, name = posixpath.split(path)
            # A fixture's name without its folder is more likely a scratch copy's.
            is_placed = path in self._graders or folder in near_code or posixpath.basename(folder) in names
            if is_placed and not path.endswith(CODE):
                files.add(name)
        folders = {posixpath.basename(posixpath.dirname(path)) for path in self._graders if not path.endswith(CODE)}
        known = {name for path in self._watched for name in path.split("/")}
        return names <= known and not names.isdisjoint(files | folders)

    def in_code(self, code: str, *, is_judge: bool = False) -> str:
        code = without_prose(code)
        asks_a_model = is_judge or bool(_ASKS_A_MODEL.search(code))
        for library in _libraries(code):
            if not self._is_harmless(library, asks_a_model=asks_a_model):
                return f"imports {library}"
        way_out = _OTHER_WAYS_OUT.search(code) or (not asks_a_model and re.search(r"\bfetch(?=\()", code))
        if way_out:
            return f"uses {way_out[0]}"
        for file in opened_files(code):
            if not self._is_watched(file.names):
                return f"reads a file that is not seen to be watched, in `{clip(file.call, 80)}`"
        return ""

    def _in_files(self, grading: Mapping[str, str], acting: Iterable[str] = (), *, is_judge: bool = False) -> str:
        for path in sorted(acting):
            if path in grading and _shares_variables(path, grading):
                return f"shares the variables of {path} with the code that answers"
        # A path may be set in one module and opened in another.
        return self.in_code("\n".join(grading.values()), is_judge=is_judge)

    def _providers(self, *, judges: bool) -> list[str]:
        """Return the watched files that define a provider for promptfoo: those among `graders`, or the others."""
        code = [path for path in self._watched if path.endswith(CODE) and (path in self._graders) == judges]
        return [path for path in code if _PROVIDER.search(self._references.text(path))]

    @cached_property
    def _javascript_providers(self) -> dict[str, str]:
        return _code_of(self._references, [path for path in self._providers(judges=False) if not path.endswith(".py")])

    def in_script(self, path: str, text: str = "") -> str:
        """Look at a promptfoo assertion's file, or else its text. Only JavaScript shares the providers' process."""
        grading = _code_of(self._references, [path]) if path in self._watched else {"": text}
        acting = self._javascript_providers
        if any(map(_SETS_VARS.search, acting.values())) and any("vars" in code for code in grading.values()):
            return "reads `vars`, which the provider sets"
        return self._in_files(grading, [each for each in acting if not each.endswith(".py")])

    def in_judges(self) -> str:
        return self._in_files(_code_of(self._references, self._providers(judges=True)), is_judge=True)

    @cached_property
    def _inspect_modules(self) -> dict[str, ast.Module]:
        texts = {path: self._references.text(path) for path in self._watched if path.endswith(".py")}
        return {path: _parsed(text) for path, text in texts.items() if "inspect_ai" in text}

    def has_own_solver_or_tool(self) -> bool:
        return any(is_marked(each, ACTS) for tree in self._inspect_modules.values() for each in tree.body)

    def _parts(self, roles: tuple[str, ...]) -> dict[str, list[ast.AST]]:
        parts = {path: part_of(tree, roles) for path, tree in self._inspect_modules.items()}
        return {path: code for path, code in parts.items() if code}

    @cached_property
    def _grading(self) -> dict[str, list[ast.AST]]:
        return self._parts(GRADES)

    @cached_property
    def _acting(self) -> dict[str, list[ast.AST]]:
        return self._parts(ACTS)

    def _with_modules(self, parts: Mapping[str, list[ast.AST]]) -> dict[str, str]:
        """Return the text of some parts of Inspect's modules, and of the modules that those use."""
        texts = {path: "\n".join(map(ast.unparse, code)) for path, code in parts.items()}
        return _code_of(self._references.with_texts(texts), texts)

    def solvers_use_metadata(self) -> bool:
        return any(".metadata" in code for code in self._with_modules(self._acting).values())

    def scorers_name_the_state(self) -> bool:
        """Whether they seem to read Inspect's store or sandbox, or metadata that a solver may have set."""
        code = without_prose("\n".join(self._with_modules(self._grading).values()))
        return bool(_INSPECTS_STATE.search(code)) or ("metadata" in code and self.solvers_use_metadata())

    def in_scorers(self) -> str:
        """Look at the scorers of the Inspect tasks among the watched files."""
        has_both = self._grading.keys() & self._acting.keys()
        for path in sorted(has_both):
            for statement in self._grading[path]:
                if statement in self._acting[path] and can_change(statement, self._inspect_modules[path]):
                    return f"shares `{clip(' '.join(ast.unparse(statement).split()), 60)}` with the code that answers"
        return self._in_files(self._with_modules(self._grading), self._with_modules(self._acting).keys() - has_both)
