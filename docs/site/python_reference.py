"""A Sphinx extension. It gives the extension module's functions the types of their stubs."""

import ast
import inspect
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

STUBS = ast.parse((Path(__file__).parents[2] / "python/axfold/_core.pyi").read_text()).body
FUNCTIONS = {node.name: node for node in STUBS if isinstance(node, ast.FunctionDef)}
CLASSES = {node.name: node for node in STUBS if isinstance(node, ast.ClassDef)}


def option_types(name: str) -> dict[str, ast.expr]:
    """The fields of a TypedDict, with those that it inherits."""
    if name not in CLASSES:
        return {}
    types = {
        key: kind for base in CLASSES[name].bases for key, kind in option_types(ast.unparse(base)).items()
    }
    fields = (field for field in CLASSES[name].body if isinstance(field, ast.AnnAssign))
    return types | {ast.unparse(field.target): field.annotation for field in fields}


def typed_signature(
    _app: Sphinx, _kind: str, _name: str, function: Any, *_rest: Any
) -> tuple[str, str] | None:
    stub = FUNCTIONS.get(function.__name__) if inspect.isbuiltin(function) else None
    if not stub or not stub.returns:
        return None
    types = {
        each.arg: each.annotation for each in stub.args.posonlyargs + stub.args.args + stub.args.kwonlyargs
    }
    if stub.args.kwarg and isinstance(options := stub.args.kwarg.annotation, ast.Subscript):
        types |= option_types(ast.unparse(options.slice))
    typed = ast.parse(f"def f{inspect.signature(function)}: ...").body[0]
    assert isinstance(typed, ast.FunctionDef)
    for each in typed.args.posonlyargs + typed.args.args + typed.args.kwonlyargs:
        each.annotation = types.get(each.arg)
    return f"({ast.unparse(typed.args)})", ast.unparse(stub.returns)


def as_plain_text(
    _app: Sphinx, _kind: str, _name: str, _object: Any, _options: Any, lines: list[str]
) -> None:
    """Docstrings are written for help(). A paragraph with columns or indented lines is shown as it stands."""
    paragraphs = "\n".join(lines).strip().split("\n\n")
    lines.clear()
    for paragraph in paragraphs:
        if paragraph.startswith("Alias for field number"):  # NamedTuple's own
            continue
        if "  " in paragraph:
            lines += ["::", "", *(f"    {line}" for line in paragraph.splitlines()), ""]
        else:
            lines += [*paragraph.replace("*", r"\*").replace("|", r"\|").splitlines(), ""]


def setup(app: Sphinx) -> None:
    app.config.default_role = "code"
    app.connect("autodoc-process-signature", typed_signature)
    app.connect("autodoc-process-docstring", as_plain_text)
