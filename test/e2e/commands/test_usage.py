"""--help, the completion, the man page and docs/commands.md all agree with the parser."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness.pipeline import USAGE
from harness.process import Process

ROOT = Path(__file__).parents[3]
COMMON = {"--config", "--target", "--help", "--version"}
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]+")


def output(*words, **options):
    return subprocess.run(words, check=True, capture_output=True, text=True, **options).stdout


def paragraph(text, heading):
    return text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]


def sections(text):
    parts = re.split(r"^## (\w+).*\n", text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


@pytest.fixture(scope="module")
def helps(program):
    commands = re.findall(r"^  (\w+)", paragraph(output(program, "--help"), "Commands"), re.M)
    return {command: output(program, command, "--help") for command in commands}


@pytest.fixture(scope="module")
def options(helps):
    listed = {name: paragraph(text, "Options") for name, text in helps.items()}
    return {name: set(re.findall(r"^.{6}(--\S+)", text, re.M)) for name, text in listed.items()}


@pytest.fixture
def complete(program, tmp_path):
    def run(line):
        words = [str(program), *re.findall("=|[^ =]+", line), *[""] * line.endswith(" ")]
        script = f"""source {shlex.quote(str(ROOT / "applier/driftline.bash"))}
            COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}
            _driftline "${{COMP_WORDS[0]}}" {shlex.quote(words[-1].strip("="))}
            printf '%s\\n' "${{COMPREPLY[@]}}" """
        return set(output("bash", "-c", script, cwd=tmp_path).split())

    return run


def test_the_man_page_and_the_manual_have_each_command_and_option(options):
    man = (ROOT / "docs/man/driftline.1.scd").read_text()
    assert ".SS init" in output("scdoc", input=man)
    general, _, rest = man.partition("# COMMANDS")
    assert set(OPTION.findall(general)) == COMMON
    in_man = sections(rest.partition("# EXIT STATUS")[0])
    in_manual = sections((ROOT / "docs/commands.md").read_text())
    assert list(in_man) == list(in_manual) == list(options)
    for command, taken in options.items():
        assert set(OPTION.findall(in_man[command])) == taken - COMMON
        assert taken - COMMON <= set(OPTION.findall(in_manual[command]))


def test_the_parser_takes_what_help_lists_and_no_more(program, helps, options, tmp_path):
    every = set().union(*options.values())
    for command, taken in options.items():
        for option in every - COMMON:
            words = [program, command, option, "x", "-c", "/none/none"]
            errors = subprocess.run(words, capture_output=True, text=True, check=False).stderr
            assert ("has no option" in errors) == (option not in taken), words
        assert output(program, "help", command) == helps[command]
    twice = Process([program, "drop", "-c", "a", "-t", "a", "-t", "b"], tmp_path).wait(USAGE)
    assert "takes one value" in twice.stderr


def test_every_example_parses(program, helps, tmp_path):
    """The file is never there, so a command that reads one gets that far and no further."""
    texts = [paragraph(text, "Examples") for text in helps.values()]
    assert all(f"driftline {name} " in text for name, text in zip(helps, texts, strict=True))
    texts.append((ROOT / "docs/man/driftline.1.scd").read_text().partition("# EXAMPLES")[2])
    for example in re.findall(r"driftline (\w+ .*)", "\n".join(texts)):
        done = Process([program, *shlex.split(example)], tmp_path).wait(None)
        assert done.returncode == 0 or 'could not read "shop.yaml"' in done.stderr, example
        (tmp_path / "shop.yaml").unlink(missing_ok=True)


def test_completion(program, options, complete, tmp_path):
    output(program, "init", "dbname=a", "sqlite:///reports.db", "-c", tmp_path / "shop.yaml")
    assert complete(" ") == set(options)
    for command, taken in options.items():
        assert complete(f"{command} --") == taken
    assert complete("-c run st") == {"status", "strategies"}
    assert (
        complete("run -c sh")
        == complete("plan --config=sh")
        == complete("plan sh")
        == {"shop.yaml"}
    )
    assert complete("run --config=shop.yaml --target ") == {"reports"}
    assert complete("init --read-mode d") == {"driftline"}
    assert complete("resume --with drop_column=") == {"drop", "keep"}
    assert complete("resume --with=drop_column=k") == {"keep"}

    def choices(answer):
        refused = Process([program, "resume", "-c", "shop.yaml", "--with", answer], tmp_path)
        return re.search(r"Choose from: (.*)\.", refused.wait(USAGE).stderr)[1].split(", ")

    answers = {f"{event}={option}" for event in choices("?=?") for option in choices(f"{event}=?")}
    assert complete("resume --with ") == answers
