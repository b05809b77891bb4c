"""The errors that are meant for users."""


class TidemendError(Exception):
    """A fault in the inputs or settings. Its message names the cause and is shown without a traceback."""


class ClusterFailed(TidemendError):
    """The workers could not run a task, which says nothing against its inputs."""
