"""The one exception that users are meant to read."""


class DsecError(Exception):
    """A problem that the user can fix. The message gives the cause and the remedy, and never quotes a chat."""
