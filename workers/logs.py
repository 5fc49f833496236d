"""Logs whose every line carries the ids of the work that it is about."""

import json
import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

_fields: ContextVar[Mapping[str, object]] = ContextVar("log fields")


@contextmanager
def log_context(**fields: object) -> Iterator[None]:
    """Add fields, such as `backport_id`, to everything that is logged inside."""
    before = _fields.set({**log_fields(), **fields})
    try:
        yield
    finally:
        _fields.reset(before)


def log_fields() -> dict[str, object]:
    return dict(_fields.get({}))


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **log_fields(),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


class _Sentences(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = "".join(f" {name}={value}" for name, value in log_fields().items())
        return f"{self.formatTime(record, '%H:%M:%S')} {record.levelname} {record.message}{fields}"


def configure_logging(level: int = logging.INFO) -> None:
    """Log to standard error: sentences on a terminal, and JSON lines anywhere else."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Sentences() if sys.stderr.isatty() else JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("app", "workers"):
        logging.getLogger(package).setLevel(level)
