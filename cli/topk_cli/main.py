"""The `topk` command: finds its subcommands, and turns their errors into one line."""

import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

from topk_cli.terminal import printable

# Command name to module, in the order of `topk --help`. A module is imported only when needed,
# and keeps its heavy imports inside its commands.
_SECTIONS = {
    "Get started": {"demo": "demo", "estimate": "estimate", "serve": "serve"},
    "Use the votes that you have": {"rank": "rank", "replay": "replay"},
    "Run a live selection": {
        "create": "create",
        "list": "live",
        "show": "live",
        "watch": "live",
        "links": "live",
        "close-round": "live",
        "cancel": "live",
        "export": "export",
        "delete": "live",
    },
}
_MODULES = {name: module for section in _SECTIONS.values() for name, module in section.items()}
_ERRORS = {"topk_engine": "InvalidInput", "topk_client": "TopKError"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(import_module(f"topk_cli.{_MODULES[cmd_name]}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    (name.ljust(width), command.get_short_help_str(formatter.width))
                    for name in names
                    if (command := self.get_command(ctx, name))
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException as error:
            error.message = printable(error.message)  # type: ignore[misc]
            raise
        except BrokenPipeError:
            raise  # click leaves quietly, as `topk export | head` expects
        except Exception as error:
            if not _is_expected(error):
                raise
            raise click.ClickException(printable(str(error))) from None


def _is_expected(error: Exception) -> bool:
    """Whether the error is about the user's input or surroundings, and not a bug of ours."""
    # A package that was never imported has raised nothing, and importing it now would be slow.
    loaded = [
        getattr(sys.modules[name], kind) for name, kind in _ERRORS.items() if name in sys.modules
    ]
    return isinstance(error, (OSError, *loaded))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pairwise-topk")
def main() -> None:
    """Find the best k of n items from noisy A/B votes, and see what the votes prove."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # ids may not fit the locale's encoding
