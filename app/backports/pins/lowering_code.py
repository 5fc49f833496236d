"""Says which lowering code a change edits. Comments, docstrings and spacing are not edits."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase

from app.backports.mirrors import mirror_of
from app.backports.pins.presets import with_preset
from app.config.project import Project

Definitions = dict[str, list[str]]
"""Name -> the meaning of each definition with that name. The whole file's name is empty."""

_C_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S)""", re.DOTALL
)
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)
_C_SUFFIXES = (".c", ".cc", ".cpp", ".cu", ".h", ".hpp", ".td")


def edited_lowering_code(project: Project, base: str, candidate: str) -> list[str]:
    """Each as `path`, or `path::function`."""
    code = [entry.partition("::") for entry in with_preset(project.toolchain).lowering_code]
    if not code:
        return []
    repo = mirror_of(project).repo
    edited = []
    for change in repo.changes(base, candidate):
        path = change.path
        patterns = [function for where, _, function in code if fnmatchcase(path, where)]
        if patterns:
            old, new = (repo.read_file(commit, path) or b"" for commit in (base, candidate))
            names = edited_names(path, old, new, patterns)
            edited += [f"{path}::{name}" if name else path for name in names]
    return edited


def edited_names(path: str, old: bytes, new: bytes, patterns: list[str]) -> list[str]:
    try:
        before, after = _definitions(path, old), _definitions(path, new)
    except (SyntaxError, ValueError):
        return [""]  # Nothing shows that its lowering code was left alone.
    return [
        name
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name) and any(fnmatchcase(name, p) for p in patterns)
    ]


def _definitions(path: str, content: bytes) -> Definitions:
    if path.endswith(".py"):
        found = _python(content)
    elif path.endswith(_C_SUFFIXES):
        found = _c(content.decode(errors="replace"))
    else:
        found = iter([("", content.hex())])
    definitions = defaultdict(list)
    for name, meaning in found:
        definitions[name].append(meaning)
    return definitions


def _python(content: bytes) -> Iterator[tuple[str, str]]:
    tree = ast.parse(content)
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            del node.body[0]
    yield "", ast.dump(tree)
    yield from _python_names(tree, "")


def _python_names(parent: ast.AST, prefix: str) -> Iterator[tuple[str, str]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            yield prefix + node.name, ast.dump(node)
        if isinstance(node, ast.ClassDef):
            yield from _python_names(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.If | ast.Try):
            yield from _python_names(node, prefix)


def _c(text: str) -> Iterator[tuple[str, str]]:
    """Each block in braces, named for the struct, class or function that its heading declares."""
    tokens = [token for token in _C_TOKEN.findall(text) if token]
    yield "", " ".join(tokens)
    heading = 0
    open_blocks: list[tuple[str, int]] = []
    for at, token in enumerate(tokens):
        if token == "{":
            words = " ".join(tokens[heading:at])
            named = re.search(r"(?:struct|class) (\w+)(?: final)?(?: :|$)|(\w+) \(", words)
            open_blocks.append((named[1] or named[2] if named else "{", heading))
        elif token == "}" and open_blocks:
            name, start = open_blocks.pop()
            if name != "{":
                yield name, " ".join(tokens[start:at])
        if token in ("{", "}", ";"):
            heading = at + 1
