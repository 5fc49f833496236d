"""The ways in which a file holds a pin. Writing changes the value and keeps every other byte."""

import re

from packaging.version import InvalidVersion, Version

from app.backports.pins.config import PinConfig
from app.git.objects import is_hash
from kernels.errors import InputError

_LINE = r"^\ufeff?[ \t]*"
_ALONE = _LINE + r"(?P<value>[^#\s\ufeff][^#\r\n]*?)[ \t]*(?:#.*|\r)?$"
_MARKER = re.compile(_LINE + r"(<{7}|>{7})", re.MULTILINE)


def read(pin: PinConfig, content: bytes) -> str:
    """The version, or the hash in lower case and possibly abbreviated."""
    value = _only(pin.path, content, *_pattern(pin))
    if pin.package:
        return _version(pin.path, value)
    if not is_hash(value):
        raise InputError(f"{pin.path} has {value[:80]!r} where a commit's hash belongs.")
    return value


def write(pin: PinConfig, content: bytes, value: str) -> bytes:
    return _replace(_pattern(pin)[0], content, value)


def read_version(path: str, content: bytes) -> str:
    """The version in a file that holds nothing else, or a Python file's `__version__`."""
    pattern = _variable("__version__") if path.endswith(".py") else _ALONE
    return _version(path, _only(path, content, pattern, "version"))


def write_version(content: bytes, version: str) -> bytes:
    """A file that held conflict markers, or nothing, is written afresh."""
    text = _text(content)
    if _MARKER.search(text) or len(_values(_ALONE, text)) != 1:
        return f"{version}\n".encode()
    return _replace(_ALONE, content, version)


def read_checksum(pin: PinConfig, content: bytes) -> str | None:
    """The SHA-256 of the commit's archive, which a `bazel` pin may hold beside the commit."""
    found = _values(_variable(f"{_stem(pin)}_SHA256"), _text(content))
    valid = [value for value in found if re.fullmatch(r"[0-9a-f]{64}", value)]
    return valid[0] if pin.form == "bazel" and valid else None


def write_checksum(pin: PinConfig, content: bytes, checksum: str) -> bytes:
    return _replace(_variable(f"{_stem(pin)}_SHA256"), content, checksum)


def _pattern(pin: PinConfig) -> tuple[str, str]:
    """A pattern with the group `value`, and what a person would call the thing it finds."""
    name = pin.name or pin.subject
    match pin.form:
        case "requirement":
            spelled = "[-_.]+".join(name.split("-"))
            pattern = rf"{_LINE}{spelled}[ \t]*(?:\[.*\])?[ \t]*==[ \t]*(?P<value>[^\s;#\\]+)"
            return pattern, f"line `{name}==VERSION`"
        case "related_commits":
            cell = r"[^|#\n]*\|"
            wanted = rf"[ \t]*{re.escape(name)}[ \t]*\|"
            return rf"^{cell}{cell}{wanted}{cell}[ \t]*(?P<value>[^|\s]*)", f"row for {name}"
        case "bazel":
            return _variable(f"{_stem(pin)}_COMMIT"), f"{_stem(pin)}_COMMIT"
        case _:
            return _ALONE, pin.form


def _stem(pin: PinConfig) -> str:
    return re.sub(r"\W", "_", pin.name or pin.subject).upper()


def _variable(name: str) -> str:
    return rf"""{_LINE}{name}[ \t]*(?::[ \t]*str[ \t]*)?=[ \t]*["'](?P<value>[^"'\n]*)["']"""


def _text(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _values(pattern: str, text: str) -> set[str]:
    return {found["value"].lower() for found in re.finditer(f"(?im){pattern}", text)}


def _only(path: str, content: bytes, pattern: str, what: str) -> str:
    text = _text(content)
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as that.")
    if _MARKER.search(text):
        raise InputError(f"{path} holds conflict markers. Resolve them.")
    values = sorted(_values(pattern, text))
    if not values and re.search(r"\r[^\r\n]", text):
        raise InputError(f"{path} has lines that end in CR alone. Save it with LF or CRLF.")
    if not values:
        raise InputError(f"{path} has no {what}. Add it, or correct the pin's configuration.")
    if len(values) > 1:
        raise InputError(
            f"{path} has both {values[0][:80]!r} and {values[1][:80]!r}. Keep one of them."
        )
    return values[0]


def _version(path: str, value: str) -> str:
    try:
        return str(Version(value))
    except InvalidVersion:
        raise InputError(f"{path} has {value[:80]!r} where a version belongs.") from None


def _replace(pattern: str, content: bytes, value: str) -> bytes:
    def swap(found: re.Match[str]) -> str:
        start, end = (at - found.start() for at in found.span("value"))
        return found[0][:start] + value + found[0][end:]

    return re.sub(f"(?im){pattern}", swap, _text(content)).encode(errors="surrogateescape")
