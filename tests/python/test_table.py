"""What is written by hand agrees with the library's table of operations."""

import ast
import inspect
import pydoc
import re
from pathlib import Path

import axfold as af
import pytest
from axfold._operations import OPERATIONS

STUB = ast.parse((Path(af.__file__).parent / "_core.pyi").read_text()).body
DEFINED = {each.name: each for each in STUB if isinstance(each, ast.FunctionDef | ast.ClassDef)}
MANUAL = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
BUILT_IN = [name for name, operation in OPERATIONS.items() if inspect.isbuiltin(operation.function)]


def fields_of(name):
    """Those of one of the stub's TypedDicts."""
    if name == "TypedDict":
        return set()
    return {each.target.id for each in DEFINED[name].body} | fields_of(DEFINED[name].bases[0].id)


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_stub_has_the_parameters_of_each_function(name):
    assert name in DEFINED, f"_core.pyi needs a line for {name}{inspect.signature(getattr(af, name))}"
    written, real = DEFINED[name].args, inspect.signature(getattr(af, name)).parameters
    positional = [each.arg for each in written.args]
    assert positional == list(real)[: len(positional)]
    options = fields_of(written.kwarg.annotation.slice.id) if written.kwarg else set()
    assert {*positional, *(each.arg for each in written.kwonlyargs), *options} == set(real)
    defaults = zip(positional[::-1], written.defaults[::-1], strict=False)
    assert all(ast.literal_eval(value) == real[key].default for key, value in defaults)


def test_the_stub_has_no_other_function():
    functions = {name for name, each in DEFINED.items() if isinstance(each, ast.FunctionDef)}
    assert functions - set(vars(af._core)) == {"_method"}


def test_the_stub_has_each_method():
    written = {ast.unparse(each) for each in DEFINED["Handle"].body if isinstance(each, ast.Assign)}
    typed_in_python = {"reshape", "var", "std", "real", "imag"}
    methods = {name for name in OPERATIONS if hasattr(af.Tensor, name)} - typed_in_python
    assert written == {f"{name} = _method({'' if name in BUILT_IN else '_scans.'}{name})" for name in methods}


def test_the_manual_lists_each_function_once():
    table = MANUAL.partition("| kind | functions |")[2].partition("\n\n")[0]
    listed = " ".join(re.findall("`(.*?)`", table)).split()
    assert sorted(listed) == sorted(name for name in af.__all__ if inspect.isroutine(getattr(af, name)))
    assert set(OPERATIONS) <= set(listed)


def test_help_shows_functions_and_methods_with_their_parameters():
    shown = " ".join(pydoc.render_doc(af, renderer=pydoc.plaintext).split()).replace("( ", "(")
    assert shown.count(" powi(x, exponent, *, dtype=None, out=None, device=None") == 2
    assert "stack(arrays, axis=0, *," in shown
