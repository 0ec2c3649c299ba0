"""What the fronts share: each statement is checked and recorded."""

from harness.proxy import Listener, plant
from harness.warehouses.grammar import READER, Grammar, LackedError, Rule


class Front(Listener):
    def __init__(self, url: str, grammar: Grammar) -> None:
        self.grammar = grammar
        self.statements: list[str] = []
        self.lacked: list[str] = []
        self.faults: list[Rule] = []  # planted by a test; each is replaced in the translation
        super().__init__(url)

    def translate(self, sql: str, in_transaction: bool) -> str:
        """What the vendor lacks fails, and so will the test, whoever hides the error."""
        if not sql.startswith(READER):
            self.statements.append(sql)
        try:
            return plant(self.faults, self.grammar.translate(sql, in_transaction))
        except LackedError as error:
            self.lacked.append(str(error))
            return "CALL refuse(true, 'syntax error')"
