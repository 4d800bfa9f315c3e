"""The one kind of failure that the commands report without a traceback."""


class ShareError(Exception):
    """The message is shown to the user as it is."""
