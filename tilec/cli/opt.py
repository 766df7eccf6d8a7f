"""`tilec-opt`: xdsl-opt with tilec's dialects and passes, located errors and `expected-error` checks."""

from __future__ import annotations

import argparse
import re
import sys
import time
from collections.abc import Iterator, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.syntax_printer import SyntaxPrinter
from xdsl.utils.arg_spec import parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError
from xdsl.xdsl_opt_main import xDSLOptMain

import tilec
from tilec.cli.expectations import unmet_expectations
from tilec.cli.flags import add_option_flags, given_options
from tilec.cli.plugins import describe_passes, load_passes
from tilec.cli.reporting import collect_warnings, exit_status
from tilec.dialects.config import chip_for, set_chip
from tilec.frontends.sources import new_context, parse_source
from tilec.hardware.chip import Chip
from tilec.ir.text import ExactPrinter, text_of
from tilec.ir.verify import verify
from tilec.support.diagnostics import Error, Position, SourceName, UsageError, collect_remarks, suggest
from tilec.support.files import STDIN, display_name, is_model, is_python, read_text, write_files
from tilec.support.options import Options
from tilec.universe import UNIVERSE

_SPLIT_MARKER = "// -----"


class _Help(argparse.Action):
    """Describing the passes imports them all, so it is done only when asked."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:  # pyright: ignore
        print(parser.format_help(), describe_passes(UNIVERSE.all_passes), sep="\n")
        parser.exit()


class _OnlyInXdslOpt(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:  # pyright: ignore
        parser.error(
            f"{self.option_strings[-1]} belongs to xdsl-opt, which also sees tilec's dialects and passes"
        )


class _ExactColourPrinter(ExactPrinter, SyntaxPrinter):
    pass


class TilecOpt(xDSLOptMain):
    version_format = f"tilec-opt {tilec.__version__}, on xDSL {{xdsl_version}}"

    def register_all_dialects(self) -> None:
        self.ctx = new_context()

    def register_all_arguments(self, arg_parser: argparse.ArgumentParser) -> None:
        super().register_all_arguments(arg_parser)
        actions = {action.dest: action for action in arg_parser._actions}  # pyright: ignore[reportPrivateUsage]
        actions["passes"].help = "passes to run, as 'first,second{option=value}': those below, or xDSL's own"
        actions["verify_diagnostics"].help = "check the input's expected-error comments against what happens"
        arg_parser.add_argument(
            "--load",
            action="append",
            default=[],
            metavar="FILE.py",
            help="add the passes that a file defines",
        )
        replacing = arg_parser.add_argument_group(conflict_handler="resolve")
        replacing.add_argument("-h", "--help", action=_Help, nargs=0, help="show this, with the passes")
        for unused in (actions[name] for name in ("frontend", "no_implicit_module", "shrink")):
            replacing.add_argument(
                *unused.option_strings, action=_OnlyInXdslOpt, nargs="?", help=argparse.SUPPRESS
            )
        # xDSL's own flag also turns the checks of attributes off, for the whole process.
        replacing.add_argument(
            "--disable-verify", dest="verifies", action="store_false", help="run no verifier"
        )
        arg_parser.set_defaults(frontend=None, disable_verify=False)
        add_option_flags(arg_parser, ("entry", "arguments", "locations", "max_source", "max_nesting"))

    def setup_pipeline(self) -> None:
        for path in self.args.load:
            self.available_passes |= load_passes(Path(path))
        try:
            specs = list(parse_pipeline(self.args.passes))
            for spec in specs:
                if spec.name not in self.available_passes:
                    close = suggest(spec.name, self.available_passes)
                    fix = close if close.endswith("?") else "tilec-opt --help lists the passes"
                    raise UsageError(f"unknown pass '{spec.name}'", fix=fix)
            self.pipeline = PassPipeline(tuple(self.available_passes[s.name]().from_spec(s) for s in specs))
        except (ArgSpecParseError, ValueError) as error:
            raise UsageError(f"cannot read the pipeline: {error}", fix="write 'a,b{x=1 y=2}'") from None

    def run(self) -> int:  # pyright: ignore[reportIncompatibleMethodOverride]
        options = Options.of(given_options(self.args))
        self.args.print_debuginfo |= options.locations or any(
            getattr(each, "options", {}).get("locations", False) for each in self.pipeline.passes
        )
        path = Path(self.args.input_file or STDIN)
        if is_python(path) or is_model(path):
            raise UsageError(
                "tilec-opt reads IR and Block text", Position(str(path)), fix="get its IR from tilec lower"
            )
        outputs: list[str] = []
        failed = False
        for chunk in self._chunks(read_text(path, options.max_source)):
            output, succeeded = self._process(SourceName(display_name(path), chunk), options)
            outputs.append(output)
            failed |= not succeeded
        text = f"{_SPLIT_MARKER}\n".join(outputs)
        if self.args.output_file in (None, "-"):
            sys.stdout.write(text)
        elif not failed:
            write_files({Path(self.args.output_file): text})
        return int(failed)

    def _chunks(self, text: str) -> Iterator[str]:
        """The inputs in a file, each padded so that its line numbers are the file's."""
        lines_before = 0
        for chunk in re.split(f"{_SPLIT_MARKER}-*", text) if self.args.split_input_file else [text]:
            yield "\n" * lines_before + chunk
            lines_before += chunk.count("\n")

    def _process(self, source: SourceName, options: Options) -> tuple[str, bool]:
        output, error = "", None
        with collect_remarks() as remarks, collect_warnings() as warnings:
            try:
                module = parse_source(self.ctx, source.text, source, options)
                self.apply_passes(module)
                output = self.output_resulting_program(module)
            except Error as raised:
                error = raised
        if not (self.args.verify_diagnostics or self.args.parsing_diagnostics):
            for message in (*warnings, *(note.headline for note in remarks), *filter(None, [error])):
                print(message, file=sys.stderr)
            return output, error is None
        complaints = unmet_expectations(source, error, [*warnings, *remarks])
        for complaint in complaints:
            print(complaint, file=sys.stderr)
        return f"{error}\n" if error else output, not complaints

    def apply_passes(self, prog: ModuleOp) -> None:
        first = next(iter(self.pipeline.passes), None)
        if isinstance(target := getattr(first, "target", None), Chip):  # what hand-written kernels must fit
            set_chip(prog, chip_for(prog, target))
        if self.args.verifies:
            verify(prog)
        if self.pipeline.passes:
            from tilec.passes.pipeline import run_passes

            run_passes(self._announced(prog), self.ctx, prog, verify_each=self.args.verifies)

    def output_resulting_program(self, prog: ModuleOp) -> str:
        if self.args.target != "mlir":
            return super().output_resulting_program(prog)
        printer = (_ExactColourPrinter if self.args.syntax_highlight else ExactPrinter)(
            stream := StringIO(),
            print_generic_format=self.args.print_op_generic,
            print_properties_as_attributes=self.args.print_no_properties,
            print_debuginfo=self.args.print_debuginfo,
        )
        printer.print_op(prog)
        printer.print_metadata(self.ctx.loaded_dialects)
        return f"{stream.getvalue()}\n\n"

    def _announced(self, module: ModuleOp) -> Iterator[ModulePass]:
        for each in self.pipeline.passes:
            start = time.perf_counter()
            yield each
            if self.args.time_passes:
                print(f"{each.name}: {time.perf_counter() - start:.3f} s", file=sys.stderr)
            if self.args.print_between_passes:
                print(f"// IR after {each.name}:\n{text_of(module)}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    return exit_status(lambda: TilecOpt("Runs passes on MLIR or Block text.", arguments).run())
