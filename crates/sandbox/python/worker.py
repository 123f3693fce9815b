"""The confined process: sets itself up, then takes Sleuth's requests one at a time."""

import contextlib
import io
import os
import random
import sys
import warnings

import numpy as np
import pandas as pd

import duckdb_setup
from channel import Channel
from confine import Plan
from interpreter import Interpreter


def main(plan: Plan, channel_fd: int, proxy: str) -> None:
    set_up(plan, proxy)
    channel = Channel(channel_fd)
    interpreter, result = Interpreter(plan, channel), None
    while True:
        result = vars(interpreter.handle(channel.next_request(result)))


def set_up(plan: Plan, proxy: str) -> None:
    scratch = f"{plan.folder}/.tmp"
    with contextlib.suppress(OSError):
        os.mkdir(scratch)
    os.environ.update(HOME=scratch, TMPDIR=scratch, PYTHONPATH=os.pathsep.join(plan.packages))
    del os.environ["MPLCONFIGDIR"]
    for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
        os.environ[name] = proxy
    sys.modules["tempfile"].__dict__["tempdir"] = None
    # The old one has read ahead on the zygote's socket.
    sys.stdin = io.StringIO()
    sys.path += [*plan.packages, plan.folder]
    sys.set_int_max_str_digits(0)
    # Code that runs once has no use for news of later versions.
    for category in (DeprecationWarning, FutureWarning, SyntaxWarning):
        warnings.simplefilter("ignore", category)
    random.seed()
    np.random.seed()
    np.set_printoptions(legacy="1.25", suppress=True, precision=12)
    display = {"width": 200, "max_columns": 50, "max_colwidth": 200, "precision": 12}
    for option, value in display.items():
        pd.set_option(f"display.{option}", value)
    for kind in ("ods", "xlsb"):
        pd.set_option(f"io.excel.{kind}.reader", "calamine")
    # pandas would prefer XlsxWriter, which cannot change a workbook that exists.
    pd.set_option("io.excel.xlsx.writer", "openpyxl")
    duckdb_setup.install(plan)
