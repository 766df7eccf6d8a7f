"""PTO kernels as C++, for the Linx API or for upstream PTO, with a driver that checks them."""

from importlib.resources import files

from xdsl.dialects import func

from tilec.emit.pto.apis import APIS
from tilec.emit.pto.driver import driver_source
from tilec.emit.pto.function import kernel_source
from tilec.hardware.pto import PtoOptions


def emit(function: func.FuncOp, options: PtoOptions) -> dict[str, str]:
    api = APIS[options.api]
    headers = (api.header, "tilec_scalar.hpp", "tilec_driver.hpp")
    return {
        "kernel.cpp": kernel_source(function, api),
        "main.cpp": driver_source(function, api),
        **{name: (files(__name__) / "include" / name).read_text("utf-8") for name in headers},
    }
