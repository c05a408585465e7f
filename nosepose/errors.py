"""The error that users can act on."""


class InputError(ValueError):
    """A bad file, option or argument. The message names it, the cause and, if known, the fix."""
