"""`tilec` and `tilec-opt`: thin layers over the Python API."""

import signal
from importlib import import_module


def tilec() -> int:
    return _start("main")


def tilec_opt() -> int:
    return _start("opt")


def _start(name: str) -> int:
    """Importing takes a while and leaves nothing to tidy, so until it is done Ctrl-C just ends the process."""
    if (handler := signal.getsignal(signal.SIGINT)) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    command = import_module(f"tilec.cli.{name}")
    signal.signal(signal.SIGINT, handler)
    return command.main()
