"""The errors that the engine raises. Each leaves the selection as it was."""


class InvalidInput(ValueError):
    """A caller's value cannot be used; `field` names the argument at fault."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(field, message)
        self.field = field
        self.message = message

    def __str__(self) -> str:
        return self.message


class WrongMoment(RuntimeError):
    """The call does not fit the selection's state, as when `tell` comes before `ask`."""


class NewerFormat(ValueError):
    """The saved state was written by a later release."""
