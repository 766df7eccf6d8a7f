"""PTO kernels as C++, for the Linx API or for upstream PTO, with a driver that checks them."""

from importlib.resources import files

from xdsl.dialects import func

from tilec.dialects import pto
from tilec.dialects.config import chip_of
from tilec.emit.pto.apis import APIS, element_types
from tilec.emit.pto.ascend import DevicePrinter, EntryPrinter
from tilec.emit.pto.ascend_api import Ascend
from tilec.emit.pto.body import KernelPrinter
from tilec.emit.pto.driver import driver_source
from tilec.emit.pto.function import kernel_source
from tilec.hardware.ascend import AscendChip
from tilec.hardware.pto import PtoFamilyChip, PtoOptions
from tilec.support.diagnostics import Error, located


def emit(function: func.FuncOp, options: PtoOptions) -> dict[str, str]:
    if isinstance(chip_of(function, PtoFamilyChip), AscendChip):
        api, kernels, loops = Ascend(), DevicePrinter, EntryPrinter
    else:
        api, kernels, loops = APIS[options.api], KernelPrinter, KernelPrinter
    headers = (api.header, *api.includes, "tilec_scalar.hpp", "tilec_driver.hpp")
    return {
        "kernel.cpp": kernel_source(function, kernels(api)),
        "main.cpp": driver_source(function, api, loops),
        **{name: (files(__name__) / "include" / name).read_text("utf-8") for name in headers},
    }


def obstacle(function: func.FuncOp, options: PtoOptions) -> Error | None:
    """The first type, or matmul of types, that the API chosen for Linx's chip lacks."""
    api = APIS[options.api]
    try:
        for element, value in element_types(function).items():
            with located(value):
                api.element(element)
        for op in function.get_toplevel_object().walk():
            if isinstance(op, pto.MatmulOperation):
                with located(op):
                    api.call(op)
    except Error as error:
        return error
    return None
