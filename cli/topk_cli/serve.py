"""`topk serve`: its flags are made from the server's settings."""

from functools import cached_property
from typing import Any

import click


class _Serve(click.Command):
    """Reads the settings module only when the flags are needed, to keep `topk --help` quick."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self._flags, *super().get_params(ctx)]

    @cached_property
    def _flags(self) -> list[click.Parameter]:
        from topk_server.settings import Settings, flag

        flags: list[click.Parameter] = []
        for name, field in Settings.model_fields.items():
            switch = field.annotation is bool
            text = " ".join(str(field.description).split())
            if field.default is not None and not switch:
                text += f" Default: {field.default}."
            flags.append(
                click.Option([flag(name)], help=text, is_flag=switch, default=None, metavar="VALUE")
            )
        return flags


@click.command(cls=_Serve)
def serve(**flags: Any) -> None:
    """Run the service.

    Each flag can also be set by a variable: --redis-url by TOPK_REDIS_URL, and so on.
    """
    from topk_server import app, settings
    from topk_server.errors import StartupError

    try:
        app.run(settings.load(**{name: v for name, v in flags.items() if v is not None}))
    except StartupError as error:
        raise click.ClickException(str(error)) from None
