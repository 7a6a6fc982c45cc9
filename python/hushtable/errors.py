"""Everything that hushtable raises on purpose. No message quotes a private cell."""


class Error(Exception):
    """Base class of every deliberate error."""


class OptionError(Error, ValueError):
    """An argument is out of range, or does not fit the others."""


class SchemaError(Error, ValueError):
    """A schema is malformed, or does not fit the table."""


class InputError(Error):
    """A table cannot be read, or it is unclear how to read it."""


class OutputError(Error):
    """A result cannot be written."""


class LimitError(Error):
    """The job is past a documented size limit."""


class ModelFileError(Error):
    """A model file is damaged, foreign, or from a newer version."""


class LedgerError(Error):
    """A ledger is damaged, foreign, from a newer version, or has another cap."""


class BudgetExceeded(Error):
    """A charge was refused because it would pass the cap."""


class MissingExtra(Error, ImportError):
    """A feature needs an optional dependency."""


class QualityWarning(UserWarning):
    """Noisy counts show that part of the output will be poor."""
