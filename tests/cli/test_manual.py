"""The tables of docs/cli.md describe the command as it is."""

import re
from pathlib import Path

from command import text_of

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "cli.md").read_text()


def section(title):
    return MANUAL.split(f"## {title}\n")[1].split("\n## ")[0]


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z-]+", text.replace("`-o`", "--output"))) - {"--help"}


def options_of(help_text):
    return options_in(" ".join(re.findall(r"^  (?:-o, )?--\S+", help_text, re.MULTILINE)))


def offered():
    """The library's operations, but those that read no array, write in place or call a function."""
    table = "".join(path.read_text() for path in (ROOT / "runtime/ops").glob("*table.h")).replace("\\\n", "")
    rows = re.split(r"\b(?:CALL|PLAIN|UNARY|BINARY)\((?=\w+, \")", table)[1:]
    return [row.split('"')[1] for row in rows if not re.search(r"IS\(CREATION\)|\((TARGET|FUNCTION),", row)]


def arrays_and_options(name):
    text = text_of(name, "--help")
    return re.match(rf"Usage: axfold {name} (.*?) (--|\[)", text)[1], options_of(text)


def test_it_gives_each_operation_of_the_library_with_its_arrays_and_options():
    opening, *rest = section("Operations").strip().split("\n\n")
    listed = {}
    for lead, table in zip(rest[::2], rest[1::2], strict=True):
        for line in table.splitlines()[2:]:
            names, *arrays, own = line.split("|")[1:-1]
            row = ("".join(arrays).strip() or "X", options_in(opening + lead + own))
            listed |= dict.fromkeys(re.findall(r"`(\w+)`", names), row)
    assert listed == {name: arrays_and_options(name) for name in offered()}


def test_it_explains_each_option():
    explained = re.findall(r"^\| `.*? \|", section("Options"), re.MULTILINE)
    assert options_in(" ".join(explained)) == options_of(text_of("--help"))


def test_help_gives_each_step_of_the_library():
    table = (ROOT / "api" / "axfold" / "steps.h").read_text()
    rows = re.findall(r'ROW\(X, AXF_\w+, \d+, "(\w+)", (\d),[^"]*"(.*?)"', table)
    shown = text_of("--help").split("Steps of --map")[1].split("\n\n")[0].splitlines()[1:]
    assert [line.split(maxsplit=1) for line in shown] == [
        [name + ":a:b"[: 2 * int(operands)], meaning] for name, operands, meaning in rows
    ]
