"""Checks that a proposed file is no more broken than the versions that it was made from."""

import ast
import builtins
import json
import keyword
import re
import tomllib
import warnings
from collections.abc import Callable
from pathlib import PurePosixPath
from xml.parsers import expat

C_FAMILY = (".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hip", ".hpp", ".inc")
_WITH_BRACES = (*C_FAMILY, ".cs", ".go", ".java", ".js", ".kt", ".proto", ".rs", ".td", ".ts")
_PYTHON = (".py", ".pyi", ".bzl", ".bazel")
_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_NOT_C = re.compile(rf"//[^\n]*|/\*.*?\*/|{_STRING}", re.DOTALL)
_NOT_PYTHON = re.compile(rf"#[^\n]*|\"{{3}}.*?\"{{3}}|'{{3}}.*?'{{3}}|{_STRING}", re.DOTALL)
_BLOCKS = (
    (r"\(", r"\)"),
    (r"\[", r"\]"),
    (r"\{", r"\}"),
    (r"(?m)^[ \t]*# *if", r"(?m)^[ \t]*# *endif"),
)
_SHELL_BLOCKS = (
    (r"\bthen\b", r"\b(?:fi|elif)\b"),
    (r"\bdo\b", r"\bdone\b"),
    (r"\bcase\b", r"\besac\b"),
)
_NAME = re.compile(r"(?<![\w.>])[A-Za-z_]\w*")


def _parse_python(text: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        # Unlike a mere parse, this also refuses a repeated argument or a stray `return`.
        compile(text.encode(errors="surrogateescape"), "", "exec", dont_inherit=True)


def _parse_xml(text: str) -> None:
    expat.ParserCreate().Parse(text.encode(errors="surrogateescape"), True)


def _parse_yaml(text: str) -> None:
    import yaml  # It is slow to import, and seldom needed.

    try:
        list(yaml.compose_all(text, yaml.SafeLoader))
    except yaml.YAMLError as error:
        raise ValueError from error


_PARSE_ERRORS = (SyntaxError, ValueError, LookupError, RecursionError, expat.ExpatError)
_PARSERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(_PYTHON, _parse_python),
    **dict.fromkeys((".yaml", ".yml"), _parse_yaml),
    ".json": lambda text: json.loads(text.encode()),
    ".toml": tomllib.loads,
    ".xml": _parse_xml,
}


def still_parses(path: str, proposed: str, *versions: str) -> bool:
    """By a real parser where there is one that reads a version, and else by its nesting."""
    suffix = _suffix(path)
    if parser := _PARSERS.get(suffix):
        if _parses(parser, proposed):
            return True
        if any(_parses(parser, text) for text in versions):
            return False
    blocks = _SHELL_BLOCKS if suffix in (".sh", ".bash") else _BLOCKS
    unclosed = [
        [len(re.findall(opens, code)) - len(re.findall(closes, code)) for opens, closes in blocks]
        for code in (_code(suffix, text) for text in (proposed, *versions))
    ]
    return unclosed[0] in unclosed[1:]


def missing_names(path: str, proposed: str, ours: str, base: str) -> set[str]:
    """Names that the fix takes from upstream's version of a source file, and the branch lacks."""
    suffix = _suffix(path)
    if suffix not in (*_WITH_BRACES, *_PYTHON):
        return set()
    new = set(_NAME.findall(proposed)) - set(_NAME.findall(ours))
    new &= set(_NAME.findall(base))
    if new:
        new &= set(_NAME.findall(_code(suffix, proposed))) & set(_NAME.findall(_code(suffix, base)))
    if new and suffix in _PYTHON:
        new -= _python_bindings(proposed)
    return new


def _python_bindings(text: str) -> set[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(text)))
    except _PARSE_ERRORS:
        return set()
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    named = {
        getattr(node, field, "") for node in nodes for field in ("name", "asname", "arg", "module")
    }
    return {*stored, *named, *dir(builtins), *keyword.kwlist}


def _suffix(path: str) -> str:
    return ".bazel" if PurePosixPath(path).name == "BUILD" else PurePosixPath(path).suffix


def _parses(parser: Callable[[str], object], text: str) -> bool:
    try:
        parser(text)
    except _PARSE_ERRORS:
        return False
    return True


def _code(suffix: str, text: str) -> str:
    """The text without comments and strings."""
    if suffix in _WITH_BRACES:
        return _NOT_C.sub("", text)
    return _NOT_PYTHON.sub("", text) if suffix in (*_PYTHON, ".sh", ".bash") else text
