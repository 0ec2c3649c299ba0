"""Runs transactions on the source, and holds the target to the model at each pause and at rest."""

import pickle
from collections import Counter
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from psycopg2.extensions import cursor as Cursor  # noqa: N812

from harness.pipeline import Pipeline
from histories.applier import Applier, MakeRunner, Status
from histories.choices import moves
from histories.choices.model import Model
from histories.choices.moves import MOVES, World
from histories.choices.strategy import draw_answers, draw_strategy
from histories.choices.target import Replica, UnspecifiedError, assert_predicted
from histories.journal import Journal

T = TypeVar("T")
TRANSACTIONS = 20


def _copy(original: T) -> T:
    """Several times as fast as copy.deepcopy."""
    copy: T = pickle.loads(pickle.dumps(original))
    return copy


@dataclass
class Pause:
    xid: int
    events: set[str]
    answers: dict[str, str]
    before: dict[str, Replica]


class History:
    def __init__(
        self, pipeline: Pipeline, journal: Journal, seed: int, make_runner: MakeRunner
    ) -> None:
        self._random = Random(seed)
        self._journal = journal
        self._pauses: list[Pause] = []
        self._answered = 0
        self._targets = list(pipeline.targets.values())
        self._is_log = any(target.is_log for target in self._targets)
        strategy = draw_strategy(self._random, self._is_log)
        pipeline.config["tables"] = strategy.rules()
        for settings in pipeline.config["targets"].values():
            settings["strategy"] = strategy.for_target()
        journal.note(f"strategy: {strategy.for_target()}\ntables: {strategy.rules()}")
        self._world = World(Model(strategy))
        self._applier = make_runner(pipeline, journal, seed, self._answer)

    def run(self, cursor: Cursor) -> Counter[str]:
        self._set_up(cursor)
        for _ in range(TRANSACTIONS):
            self._transact(cursor)
            if self._world.model.copies or self._random.random() < 0.03:
                self._settle()
            else:
                self._applier.disturb()
        self._settle()
        return self._applier.faults + Counter({"pauses answered": self._answered})

    def _set_up(self, cursor: Cursor) -> None:
        """Tables that are there before the first run are copied without a decision."""
        statements = []
        for _ in range(3):
            table, creation = moves.new_table(self._world, self._random)
            statements += creation
            if table.selected:
                self._world.model.map(table)
        for _ in range(3):
            statements += moves.insert(self._world, self._random)
        for sql in statements:
            self._journal.execute(cursor, sql)
        self._settle()

    def _transact(self, cursor: Cursor) -> None:
        before = _copy(self._world.model.replicas)
        answers = draw_answers(self._random, self._is_log)
        self._world.model.begin(answers)
        self._journal.execute(cursor, "BEGIN")
        for _ in range(self._random.choice([1, 1, 2, 3, 6])):
            if not self._world.model.copies:
                for sql in self._move():
                    self._journal.execute(cursor, sql)
        cursor.execute("SELECT txid_current()")
        ((xid,),) = cursor.fetchall()
        self._journal.execute(cursor, "COMMIT")
        if events := self._world.model.asked:
            self._journal.note(f"{xid} must pause; answers: { {e: answers[e] for e in events} }")
            self._pauses.append(Pause(xid, events, answers, before))

    def _move(self) -> list[str]:
        while True:
            (move,) = self._random.choices(list(MOVES), list(MOVES.values()))
            trial = _copy(self._world)
            try:
                statements = move(trial, self._random)
            except UnspecifiedError:
                continue
            self._world = trial
            return statements

    def _answer(self, status: Status) -> dict[str, str]:
        """A pause may list more than the model asks, where a change hangs on another's answer."""
        report = f"{status['pause']}\n{status['pending']}"
        assert self._pauses, f"an unexpected pause: {report}"
        pause = self._pauses[0]
        assert status["pause"].get("xid") == pause.xid, f"paused, but not at {pause.xid}: {report}"
        pending = {change["event"] for change in status["pending"]}
        assert pending, f"a pause with nothing to decide: {report}"
        assert pending <= pause.answers.keys(), f"a pause that has no answer: {report}"
        assert pending & pause.events, f"{pause.xid} should ask for {pause.events}: {report}"
        for target in self._targets:
            assert_predicted(pause.before, target)
        self._answered += 1
        for change in status["pending"]:
            offered = [choice["option"] for choice in change["options"]]
            # The model does not ask this, since another answer removes it; so any answer will do.
            if (
                change["event"] not in pause.events
                and pause.answers[change["event"]] not in offered
            ):
                pause.answers[change["event"]] = offered[0]
        pause.events -= pending
        if not pause.events:
            self._pauses.pop(0)
        return {event: pause.answers[event] for event in sorted(pending)}

    def _settle(self) -> None:
        self._applier.catch_up()
        assert not self._pauses, f"{self._pauses[0].xid} never asked for {self._pauses[0].events}"
        for target in self._targets:
            assert_predicted(self._world.model.replicas, target)


def run(
    pipeline: Pipeline, journal: Journal, seed: int, make_runner: MakeRunner = Applier
) -> Counter[str]:
    """Returns the faults that struck the applier, and the number of pauses."""
    with pipeline.source.session() as cursor:
        return History(pipeline, journal, seed, make_runner).run(cursor)
