"""What differs between databases: how cells are read, and a few functions and literals."""

from typing import ClassVar

from fewfit.formula.printer import refuse_nul

# In lower case. Each is missing among numbers, dates and durations.
_NO_VALUE = ("", "?", "na", "n/a", "nan", "null")


class Dialect:
    """A reader gives a double or NULL for a cell of any type, or stops the query."""

    title: ClassVar[str]
    functions: ClassVar[dict[str, str]] = {"min": "least", "max": "greatest"}

    def text(self, value: str) -> str:
        return "'" + refuse_nul(value).replace("'", "''") + "'"

    def literal(self, value: float) -> str:
        return repr(float(value))

    def double(self, number: str) -> str:
        return f"CAST({number} AS DOUBLE PRECISION)"

    def exp(self, argument: str) -> str:
        return f"EXP({argument})"

    def read_number(self, cell: str) -> str:
        flags = " ".join(f"WHEN {_folded(cell)} = '{w}' THEN {n}" for w, n in _FLAGS)
        return _unless_blank(cell, f"{flags} ELSE {self._number(cell)}")

    def read_duration(self, cell: str) -> str:
        """In seconds, which is also what a bare number counts."""
        is_clock = " OR ".join(f"{_folded(cell)} LIKE '%{sign}%'" for sign in (":", "day"))
        return _unless_blank(
            cell, f"WHEN {is_clock} THEN {self._seconds(cell)} ELSE {self._number(cell)}"
        )

    def read_date(self, cell: str) -> str:
        """In days since 1970."""
        return self.double(f"EXTRACT(EPOCH FROM {cell})") + " / 86400"

    def _number(self, cell: str) -> str:
        # By way of text, since PostgreSQL checks even the branches that a boolean never reaches.
        return self.double(as_text(cell))

    def _seconds(self, cell: str) -> str:
        return self.double(f"EXTRACT(EPOCH FROM CAST({as_text(cell)} AS INTERVAL))")


class SQLite(Dialect):
    title = "SQLite"
    functions: ClassVar = {}

    def double(self, number: str) -> str:
        return number

    def read_date(self, cell: str) -> str:
        days = f"ROUND((JULIANDAY({cell}) - 2440587.5) * 86400000) / 86400000"
        return _unless_blank(cell, f"ELSE COALESCE({days}, {_failure('a date', cell)})")

    def _number(self, cell: str) -> str:
        # A cast alone reads any word as 0.
        return (
            f"CASE WHEN CAST({cell} AS NUMERIC) = {cell} THEN CAST({cell} AS REAL) "
            f"ELSE {_failure('a number', cell)} END"
        )

    def _seconds(self, cell: str) -> str:
        seconds = f"ROUND((JULIANDAY({cell}) - JULIANDAY('00:00')) * 86400, 3)"
        return f"COALESCE({seconds}, {_failure('a time under 24 hours', cell)})"


class PostgreSQL(Dialect):
    title = "PostgreSQL"

    def text(self, value: str) -> str:
        # In a plain string, what a backslash means depends on the server's settings.
        return "E" * ("\\" in value) + super().text(value.replace("\\", "\\\\"))

    def exp(self, argument: str) -> str:
        # PostgreSQL stops at an overflow or underflow, here or in the next product.
        x = self.double(argument)
        return f"CASE WHEN {x} > 709 THEN 'Infinity' WHEN {x} < -600 THEN 0 ELSE EXP({x}) END"


class DuckDB(Dialect):
    title = "DuckDB"

    def literal(self, value: float) -> str:
        # Without an exponent it is a DECIMAL, whose products overflow.
        plain = super().literal(value)
        return plain if "e" in plain else f"{plain}e0"


DIALECTS = {"sqlite": SQLite(), "postgresql": PostgreSQL(), "duckdb": DuckDB()}
_FLAGS = (("true", "1.0"), ("false", "0.0"))


def as_text(cell: str) -> str:
    return f"CAST({cell} AS TEXT)"


def _folded(cell: str) -> str:
    return f"LOWER(TRIM({as_text(cell)}))"


def _unless_blank(cell: str, branches: str) -> str:
    marks = ", ".join(f"'{mark}'" for mark in _NO_VALUE)
    return f"CASE WHEN {cell} IS NULL OR {_folded(cell)} IN ({marks}) THEN NULL {branches} END"


def _failure(expected: str, cell: str) -> str:
    # SQLite has no RAISE outside triggers, but its error for a bad JSON path quotes the path.
    return f"JSON_EXTRACT('{{}}', 'Not {expected}: ' || {cell})"
