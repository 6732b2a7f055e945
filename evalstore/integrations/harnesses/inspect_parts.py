"""Tell the code that grades from the code that acts, in a module of an Inspect task."""

import ast
from collections.abc import Iterator

GRADES, ACTS = ("scorer",), ("solver", "setup", "tool", "agent")
"""Inspect's decorators, and the arguments of a task, under which code grades or acts."""
_GIVE_CONSTANTS = (
    *("Path", "with_name", "resolve", "dirname", "join", "getenv", "get", "read", "read_text", "strip"),
    *("compile", "int", "float", "frozenset", "get_model", "getLogger"),
)


def definitions(tree: ast.Module) -> Iterator[tuple[str, ast.stmt]]:
    """Yield the names of a module and of its tasks, each with the statement that gives it."""
    tasks = [each for each in tree.body if isinstance(each, ast.FunctionDef) and is_marked(each, ("task",))]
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
                yield from ((name, statement) for name in names_in(node, ast.Store))


def names_in(code: ast.AST, use: type[ast.expr_context]) -> set[str]:
    """Return the variables that some code reads, or those that it sets, but for the ones of comprehensions."""
    loops = [node.target for node in ast.walk(code) if isinstance(node, ast.comprehension)]
    inner = {node for target in loops for node in ast.walk(target)}
    names = (node for node in ast.walk(code) if isinstance(node, ast.Name) and node not in inner)
    return {node.id for node in names if isinstance(node.ctx, use)}


def _globals(code: ast.AST) -> set[str]:
    """Return the variables of a module or task that its functions set."""
    return {name for node in ast.walk(code) if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}


def is_marked(node: ast.AST, roles: tuple[str, ...]) -> bool:
    marks = getattr(node, "decorator_list", ())
    return any(ast.unparse(mark).partition("(")[0].rpartition(".")[2] in roles for mark in marks)


def part_of(tree: ast.Module, roles: tuple[str, ...]) -> list[ast.AST]:
    """Return the code that has one of Inspect's roles in a module, and the definitions that it uses."""
    found: list[ast.AST] = [each for each in tree.body if is_marked(each, roles)]
    found += [node.value for node in ast.walk(tree) if isinstance(node, ast.keyword) and node.arg in roles]
    defined = list(definitions(tree))
    for part in found:
        names = names_in(part, ast.Load) - names_in(part, ast.Store) | _globals(part)
        for name, statement in defined:
            if (name in names or name == "*") and statement not in found:
                found.append(statement)
    return found


def can_change(statement: ast.AST, tree: ast.Module) -> bool:
    """Whether a statement makes a class or a cached function, or sets a variable that is not a constant."""
    if is_marked(statement, ("cache", "lru_cache")):
        return True
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return isinstance(statement, ast.ClassDef) and not statement.bases
    if names_in(statement, ast.Store) & _globals(tree):
        return True
    if isinstance(statement.value, ast.Call):
        return ast.unparse(statement.value.func).rpartition(".")[2] not in _GIVE_CONSTANTS
    return isinstance(statement.value, ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp | ast.SetComp)


def is_constant(statement: ast.AST, tree: ast.Module) -> bool:
    """Whether a statement only imports, or sets a constant. A function may use the module's variables."""
    is_plain = isinstance(statement, ast.Assign | ast.AnnAssign | ast.Import | ast.ImportFrom)
    return is_plain and not can_change(statement, tree)
