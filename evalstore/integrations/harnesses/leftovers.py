"""Tell whether grading code could read what an agent left behind: rows in a database, files, or variables.

A regrade has none of that, and a check that nothing wrong was done would pass. So where the answering side can act,
code grades stored outputs only if it is seen to use nothing but its arguments, watched files and a judge:

- It imports only the project's modules, and libraries that compute or ask a model.
- Each file that it reads is a watched one, named in the call or in the variables that the call uses.
- It has no variable or module in common with answering code that runs in the same process.
"""

from __future__ import annotations

import ast
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from evalstore.integrations.harnesses.references import CODE, FileReferences, may_be_read
from evalstore.integrations.harnesses.setups import WorkingFiles
from evalstore.model.globs import path_matcher

_REACH_OUTSIDE = """sqlite3 dbm shelve socket subprocess multiprocessing ctypes mmap http urllib xmlrpc imaplib poplib
    ftplib mailbox importlib shutil filecmp fileinput zipfile tarfile""".split()  # noqa: SIM905
_ONLY_COMPUTE = """inspect_ai promptfoo autoevals deepeval ragas openai anthropic litellm mistralai cohere ollama groq
    @anthropic-ai/sdk google.genai google.generativeai @google/genai langchain_core langchain_openai langchain_anthropic
    instructor tenacity dotenv pydantic typing_extensions yaml jinja2 jsonschema regex rapidfuzz nltk rouge_score
    sacrebleu tiktoken numpy scipy sympy sklearn torch transformers sentence_transformers dateutil urllib.parse
    fs path url util assert crypto zod ajv lodash js-yaml""".split()  # noqa: SIM905
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from +(\w[\w.]*) +)?import +([\w., ]+|[(*])(?=[ \t]*(?:[#;]|$)|(?<=\())", re.M)
_SCRIPT_IMPORT = re.compile(r"""(?:\brequire\(|\bimport\(?|\bfrom)\s*["'](?:node:)?([@\w][\w@/.-]*)["']""")
_OTHER_WAYS_OUT = re.compile(r"\b(fetch\(|globalThis\b|global\.|__import__|os\.(popen|system)\b|open_connection\b)")
_READ = re.compile(
    r"\b(open|read_(text|bytes)|(readFile|readdir|exists|l?stat|access)(Sync)?|createReadStream|is_?(file|dir)"
    r"|listdir|scandir|iterdir|[ri]?glob|os\.walk|getsize|getmtime)\("
)
_ONLY_WRITES = re.compile(r"""\bopen\((.*[,=] ?)?["'][awx]b?["']""")
_FILE_NAME = re.compile(r"""([\w-]+\.[a-z]\w*)["'`]""")
_GIVE_CONSTANTS = "Path with_name resolve dirname join getenv get read read_text strip compile int get_model".split()  # noqa: SIM905
_COMMENT = re.compile(r"^\s*(#|//).*", re.MULTILINE)
_GRADES, _ACTS = ("scorer",), ("solver", "setup", "tool", "agent")
"""Inspect's decorators, and the arguments of a task, under which code grades or acts."""


def _libraries(code: str) -> Iterator[str]:
    yield from _SCRIPT_IMPORT.findall(code)
    for package, names in _PYTHON_IMPORT.findall(code):
        for name in names.split(","):
            yield ".".join(filter(None, [package, *name.split()[:1]]))


def _with_definitions(line: str, code: str) -> str:
    """Return a line with those that set its variables, and theirs."""
    lines = [line]
    names: set[str] = set()
    for each in lines:
        for name in set(re.findall(r"\w+", each)) - names:
            names.add(name)
            lines += re.findall(rf"^\s*(?:const |let |var )?{name}\b[^=\n(]*=(?!=).*", code, re.MULTILINE)
    return "\n".join(lines)


def _definitions(tree: ast.Module) -> Iterator[tuple[str, ast.stmt]]:
    """Yield the names of a module and of its tasks, each with the statement that gives it."""
    tasks = [each for each in tree.body if isinstance(each, ast.FunctionDef) and _is_marked(each, ("task",))]
    for statement in [*tree.body, *(each for task in tasks for each in task.body)]:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield statement.name, statement
            continue
        for node in ast.walk(statement):
            if isinstance(node, ast.Import):
                yield from ((each.asname or each.name.partition(".")[0], ast.Import([each])) for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((each.asname or each.name, node) for each in node.names)
            elif isinstance(node, ast.Assign | ast.AnnAssign | ast.withitem):
                yield from ((name, statement) for name in _names(node, ast.Store))


def _names(code: ast.AST, use: type[ast.expr_context]) -> set[str]:
    """Return the variables that some code reads, or those that it sets, but for the ones of comprehensions."""
    loops = [node.target for node in ast.walk(code) if isinstance(node, ast.comprehension)]
    inner = {node for target in loops for node in ast.walk(target)}
    names = (node for node in ast.walk(code) if isinstance(node, ast.Name) and node not in inner)
    return {node.id for node in names if isinstance(node.ctx, use)}


def _globals(code: ast.AST) -> set[str]:
    """Return the variables of a module or task that its functions set."""
    return {name for node in ast.walk(code) if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}


def _is_marked(node: ast.AST, roles: tuple[str, ...]) -> bool:
    marks = getattr(node, "decorator_list", ())
    return any(ast.unparse(mark).partition("(")[0].rpartition(".")[2] in roles for mark in marks)


def _part_of(tree: ast.Module, roles: tuple[str, ...]) -> list[ast.AST]:
    """Return the code that has one of Inspect's roles in a module, and the definitions that it uses."""
    found: list[ast.AST] = [each for each in tree.body if _is_marked(each, roles)]
    found += [node.value for node in ast.walk(tree) if isinstance(node, ast.keyword) and node.arg in roles]
    definitions = list(_definitions(tree))
    for part in found:
        names = _names(part, ast.Load) - _names(part, ast.Store) | _globals(part)
        for name, statement in definitions:
            if (name in names or name == "*") and statement not in found:
                found.append(statement)
    return found


def _can_change(statement: ast.AST, tree: ast.Module) -> bool:
    """Whether a statement makes a class, or sets a variable that is not a constant."""
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return isinstance(statement, ast.ClassDef) and not statement.bases
    if _names(statement, ast.Store) & _globals(tree):
        return True
    if isinstance(statement.value, ast.Call):
        return ast.unparse(statement.value.func).rpartition(".")[2] not in _GIVE_CONSTANTS
    return isinstance(statement.value, ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp)


def _code_of(references: FileReferences, starts: Iterable[str]) -> dict[str, str]:
    return {path: references.text(path) for path in references.sources(starts) if path.endswith(CODE)}


class Leftovers:
    """Each method returns what some grading code does that a regrade could not serve, or nothing."""

    def __init__(self, files: WorkingFiles, watch: Iterable[str]) -> None:
        self._references = files.references
        self._watched = list(filter(path_matcher(tuple(watch)), files.paths))
        modules = (posixpath.splitext(path)[0] for path in files.paths if path.endswith(".py"))
        self._own_modules = {part for module in modules for part in module.split("/")}

    def _is_harmless(self, library: str) -> bool:
        if any(re.match(rf"{re.escape(name)}($|[./])", library) for name in _ONLY_COMPUTE):
            return True
        package = library.partition(".")[0]
        if package in sys.stdlib_module_names:
            return package not in _REACH_OUTSIDE
        return package in self._own_modules

    def _names_watched_files(self, code: str) -> bool:
        """Whether some code names a watched file or its folder, and no other file."""
        if not set(map(posixpath.basename, self._watched)).issuperset(_FILE_NAME.findall(code)):
            return False
        return any(may_be_read(path, {"code.py": code}) for path in self._watched if not path.endswith(CODE))

    def in_code(self, code: str) -> str:
        code = _COMMENT.sub("", code)
        for library in _libraries(code):
            if not self._is_harmless(library):
                return f"imports {library}"
        way_out = _OTHER_WAYS_OUT.search(code)
        if way_out:
            return f"uses {way_out[0].rstrip('(.')}"
        for line in code.splitlines():
            reads = len(_READ.findall(line)) > len(_ONLY_WRITES.findall(line))
            if reads and not self._names_watched_files(_with_definitions(line, code)):
                return f"reads a file that is not seen to be watched, in `{line.strip()[:80]}`"
        return ""

    def _in_files(self, grading: Mapping[str, str], acting: Iterable[str]) -> str:
        shared = [path for path in acting if grading.get(path, "").strip()]
        if shared:
            return f"shares {min(shared)} with the code that answers"
        return next(filter(None, map(self.in_code, grading.values())), "")

    def in_script(self, path: str) -> str:
        """Look at a promptfoo assertion's file. Only JavaScript runs in the same process as the providers."""
        scripts = [each for each in self._watched if each.endswith(CODE) and not each.endswith(".py")]
        providers = [each for each in scripts if "callApi" in self._references.text(each)]
        return self._in_files(
            _code_of(self._references, [path]), set(self._references.sources(providers)).intersection(scripts)
        )

    def _inspect_modules(self) -> dict[str, ast.Module]:
        trees = {}
        for path in self._watched:
            if path.endswith(".py") and "inspect_ai" in self._references.text(path):
                with suppress(SyntaxError, ValueError):  # Inspect has loaded those that it uses.
                    trees[path] = ast.parse(self._references.text(path))
        return trees

    def has_own_solver_or_tool(self) -> bool:
        return any(_is_marked(each, _ACTS) for tree in self._inspect_modules().values() for each in tree.body)

    def in_scorers(self) -> str:
        """Look at the scorers of the Inspect tasks among the watched files."""
        grading, acting = {}, {}
        for path, tree in self._inspect_modules().items():
            grades, acts = _part_of(tree, _GRADES), _part_of(tree, _ACTS)
            for statement in grades:
                if statement in acts and _can_change(statement, tree):
                    return f"shares `{ast.unparse(statement).splitlines()[0][:60]}` with the code that answers"
            if grades:
                grading[path] = "\n".join(map(ast.unparse, grades))
            if acts:
                acting[path] = "\n".join(map(ast.unparse, acts))
        used_to_act = set(self._references.with_texts(acting).sources(acting)) - (grading.keys() & acting.keys())
        return self._in_files(_code_of(self._references.with_texts(grading), grading), used_to_act)
