"""No page has an example that the tests pass over."""

import re

import pytest
from pages import BLOCKS, FENCED, PAGES, ROOT, for_each

# They install, build or measure, or need a download, a device or a launcher.
# Other commands go in `console` blocks.
NOT_RUN = re.compile(
    r"(\w+=\S+ +)*(pip install |export |cmake |cc |mpicc |mpirun |\./dev |(python3? )?bench/|python examples/"
    r"|axfold devices|(build/\S+/)?axfold-conformance|build/sanitize/tests/fuzz_)"
)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_block_is_fenced_at_the_margin(page):
    prose = FENCED.sub("(block)", page.read_text())
    assert re.findall(r"(?<=\n\n)(?: {4}|\t).*|.*(?:```|~~~).*", prose) == []


def test_each_block_names_a_language_that_has_a_rule():
    languages = {"python", "c", "console", "cmake", "sh", "text"}
    assert [block.place for block in BLOCKS if block.language not in languages] == []


@for_each("sh")
def test_commands_that_are_not_run_have_a_reason(block):
    commands = block.text.replace("\\\n", "").splitlines()
    assert [command for command in commands if not NOT_RUN.match(command)] == []


@for_each("text")
def test_plain_text_holds_no_code(block):
    assert not re.search(r"^\$ |^import |\b(af\.|axf_)\w+\(", block.text, re.MULTILINE)


@for_each("cmake")
def test_cmake_is_what_tests_install_builds(block):
    if "axfold_add_plugin" in block.text:
        assert block.place.startswith("plugins.md")
    else:
        assert block.text in (ROOT / "tests/install/program/CMakeLists.txt").read_text()


@pytest.mark.parametrize(("page", "example"), [("README.md", "first.c"), ("docs/distributed.md", "pieces.c")])
def test_a_program_is_shown_as_it_is_shipped(page, example):
    assert (ROOT / "examples" / example).read_text() in (ROOT / page).read_text()


def test_the_readme_links_every_page():
    linked = set(re.findall(r"\]\((\S+?\.md)\)", (ROOT / "README.md").read_text().split("## Manual")[1]))
    assert linked == {str(page.relative_to(ROOT)) for page in PAGES} - {"README.md"}
