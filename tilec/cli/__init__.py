"""`tilec` and `tilec-opt`: thin layers over the Python API."""

import gc
import signal
from importlib import import_module

from tilec.support.collector import collector_paused


def tilec() -> int:
    return _start("main")


def tilec_opt() -> int:
    return _start("opt")


def _start(name: str) -> int:
    """Importing takes a while and leaves nothing to tidy, so until it is done Ctrl-C just ends the process."""
    if (handler := signal.getsignal(signal.SIGINT)) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    with collector_paused():
        command = import_module(f"tilec.cli.{name}")
        gc.freeze()  # What is imported lives to the end, so the collector need never scan it.
    signal.signal(signal.SIGINT, handler)
    return command.main()
