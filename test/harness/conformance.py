"""What the files of the conformance suite share."""

from harness.pipeline import Pipeline


def follow(pipeline: Pipeline, *transactions: str) -> None:
    for sql in transactions:
        pipeline.source.execute(sql)
        pipeline.sync()


def table(name: str = "t", rows: str = "(1, 'a'), (2, 'b')", columns: str = "v varchar(5)") -> str:
    create = f"CREATE TABLE {name} (id int PRIMARY KEY, {columns});"
    return f"{create} INSERT INTO {name} VALUES {rows};"
