"""What a piece of a Python file refers to, read from its syntax tree."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

Dotted = tuple[str, ...]
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_WRITERS = ("write_text", "write_bytes", "touch", "mkdir", "makedirs", "basicConfig", "FileHandler")


class Import(NamedTuple):
    level: int
    dotted: Dotted


def imports_of(node: ast.AST) -> Iterator[tuple[str, Import]]:
    """The name that each part of an import statement binds, and what it then stands for."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            parts = tuple(alias.name.split("."))
            yield alias.asname or parts[0], Import(0, parts if alias.asname else parts[:1])
    elif isinstance(node, ast.ImportFrom):
        module = tuple(node.module.split(".")) if node.module else ()
        for alias in node.names:
            name = () if alias.name == "*" else (alias.name,)
            yield alias.asname or alias.name, Import(node.level, (*module, *name))


def references(node: ast.AST, local: frozenset[str] = frozenset()) -> Iterator[Dotted]:
    """Each use of a name that is no local variable, with the attributes that follow it."""
    if (dotted := _dotted(node)) is not None:
        yield from [dotted] if dotted[0] not in local else []
        return
    outer = []
    if isinstance(node, _FUNCTIONS):
        outer = [*node.args.defaults, *getattr(node, "decorator_list", ())]
    for child in outer:
        yield from references(child, local)
    if isinstance(node, _FUNCTIONS + _COMPREHENSIONS):
        local |= _assigned(node) - _declared_global(node)
    for field, value in ast.iter_fields(node):
        if field not in ("annotation", "returns"):
            for child in value if isinstance(value, list) else [value]:
                yield from references(child, local) if isinstance(child, ast.AST) else ()


def definitions(tree: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Each name of a module, with every statement but an import that sets or changes it."""
    for node in top_level(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names = {node.name, *_declared_global(node)}
        else:
            names = {name for inner in ast.walk(node) if (name := _changed(inner))}
        yield from ((name, node) for name in names)


def top_level(tree: ast.AST) -> Iterator[ast.stmt]:
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.If) and "__main__" in ast.unparse(node.test):
            continue
        if isinstance(node, ast.If | ast.Try | ast.ExceptHandler):
            yield from top_level(node)
        elif isinstance(node, ast.stmt):
            yield node


def function_at(tree: ast.AST, line: int) -> Iterator[ast.AST]:
    """The function that starts there, or the outermost function or class that holds it."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            first = min(one.lineno for one in (node, *getattr(node, "decorator_list", ())))
            yield from [node] if first <= line <= (node.end_lineno or line) else []
        else:
            yield from function_at(node, line)


def texts_in(node: ast.AST) -> set[str]:
    constants = (inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


def written_paths(tree: ast.AST) -> set[str]:
    """The texts that name what a module writes, directly or through one variable."""
    paths: list[ast.AST] = []
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = getattr(call.func, "attr", getattr(call.func, "id", ""))
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        modes = {one.value for one in given if isinstance(one, ast.Constant)}
        is_opened = name == "open" and modes & {"w", "a", "x", "wb", "ab", "w+", "a+"}
        if is_opened or name.endswith(_WRITERS):
            paths += [call.func] if name.startswith("write_") else [call]
    names = {node.id for path in paths for node in ast.walk(path) if isinstance(node, ast.Name)}
    assignments = (node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.AnnAssign))
    paths += [node for node in assignments if names & _assigned(node)]
    return {text for path in paths for text in texts_in(path)}


def _dotted(node: ast.AST) -> Dotted | None:
    if isinstance(node, ast.Attribute) and (owner := _dotted(node.value)):
        return (*owner, node.attr)
    return (node.id,) if isinstance(node, ast.Name) else None


def _changed(node: ast.AST) -> str | None:
    """As by `RULES = ...`, `RULES["a"] = ...` or `RULES.append(...)`."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        node = node.value.func
        if not isinstance(node, ast.Attribute):
            return None
    elif not isinstance(getattr(node, "ctx", None), ast.Store):
        return None
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _assigned(node: ast.AST) -> set[str]:
    inner = list(ast.walk(node))
    names = {n.id for n in inner if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    arguments = ast.walk(node.args) if isinstance(node, _FUNCTIONS) else ()
    return names | {n.arg for n in arguments if isinstance(n, ast.arg)}


def _declared_global(node: ast.AST) -> set[str]:
    return {name for n in ast.walk(node) if isinstance(n, ast.Global) for name in n.names}
