"""What a vendor accepts, and how PostgreSQL would say it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from harness import released

# In the patterns of a grammar, a quoted name is "N" and a string is 'N', where N is a number.
NAME = r'"\d+"'
TEXT = r"'\d+'"
TABLE = rf"{NAME}(?:\.{NAME})?"
NAMES = rf"{NAME}(?:, {NAME})*"

# The tests' own queries start with this. They are translated, but neither checked nor recorded.
READER = "/* test */ "

QUOTED = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*\"""")
QUOTED_WITH_ESCAPES = re.compile(r"""'(?:[^'\\]|''|\\.)*'|"(?:[^"]|"")*\"""", re.DOTALL)
KEYWORDS = "AND ANY BY EXISTS IN KEY NOT ON OR VALUES WHERE"

Rule = tuple[str, str]


class LackedError(Exception):
    """The vendor does not have that syntax."""


@dataclass(frozen=True)
class Grammar:
    forms: list[Rule]  # every statement must match one, and is replaced by its template
    functions: str  # all that the statements may call, and the types that take modifiers
    lacks: str  # a pattern that no statement may contain
    words: list[Rule] = field(default_factory=list)  # replaced in turn, after that
    constant: Callable[[str], str] = str  # rewrites a string, with its quotes
    name: Callable[[str], str] = str
    escapes_backslashes: bool = False
    takes_batches: bool = True

    def translate(self, sql: str, in_transaction: bool = False) -> str:
        quoted: list[str] = []

        def hide(found: re.Match[str]) -> str:
            quoted.append(found[0])
            return f"{found[0][0]}{len(quoted) - 1}{found[0][0]}"

        def restore(found: re.Match[str]) -> str:
            return (self.name if found[1] == '"' else self.constant)(quoted[int(found[2])])

        is_trusted = sql.startswith(READER) or released.in_use.is_set()
        finder = QUOTED_WITH_ESCAPES if self.escapes_backslashes else QUOTED
        statements = finder.sub(hide, sql.removeprefix(READER)).split(";")
        if len(statements) > 1 and not self.takes_batches:
            raise LackedError(f"several statements at once: {sql}")
        try:
            translated = [self._one(s.strip(), is_trusted, in_transaction) for s in statements]
        except LackedError as error:
            raise LackedError(f"{error}: {sql[:500]}") from None
        return re.sub(r"""(["'])(\d+)\1""", restore, "; ".join(translated))

    def _one(self, statement: str, is_trusted: bool, in_transaction: bool) -> str:
        known = f"{self.functions} {KEYWORDS}".upper().split()
        if not is_trusted:
            if found := re.search(self.lacks, statement, re.IGNORECASE):
                raise LackedError(f"it has no {found[0]}")
            for function in re.findall(r"([A-Za-z_][\w.]*)\(", statement):
                if function.upper() not in known:
                    raise LackedError(f"it has no function {function}")
        for pattern, template in self.forms:
            if found := re.fullmatch(pattern, statement):
                if in_transaction and "(?#alone)" in pattern:
                    raise LackedError("it cannot do that in a transaction")
                statement = found.expand(template)
                break
        else:
            if not is_trusted:
                raise LackedError("it has no such statement")
        for pattern, template in self.words:
            statement = re.sub(pattern, template, statement)
        return statement


def same(*patterns: str) -> list[Rule]:
    """Forms that PostgreSQL takes as they are."""
    return [(pattern, r"\g<0>") for pattern in patterns]


def definitions(column: str) -> str:
    return rf"\({column}(?:, {column})*(?:, PRIMARY KEY \({NAMES}\))?\)"


def refuse_if(condition: str, message: str) -> str:
    """The start of a template, which fails as the vendor would."""
    return f"CALL refuse({condition}, $m${message}$m$); "


# In a template, the first group as a table, and the second as the name of one of its columns.
THE_TABLE = r"$t$\1$t$"
THE_COLUMN = rf"{THE_TABLE}, $c$\2$c$"
