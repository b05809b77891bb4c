"""The one error that is meant for users."""


class TidemendError(Exception):
    """A fault in the inputs or settings. Its message names the cause and is shown without a traceback."""
