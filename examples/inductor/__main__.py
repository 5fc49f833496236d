"""Replays the fast_tanhf story on the released Inductor sources, and prints the matrix."""

import logging
from pathlib import Path

from rich.console import Console

from app.demo.driver import play, show
from examples.inductor.repositories import create
from workers.logs import configure_logging

configure_logging(logging.ERROR)
with play(Path(__file__).with_name("cherrygate.toml").read_bytes(), create) as played:
    show(Console(highlight=False), played.rows)
