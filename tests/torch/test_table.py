"""That the table classes what it must, names only what exists, and refuses with advice."""

from fnmatch import filter as matching

import pytest
import torch
from axfold.torch import NotReproducibleError, reproducible
from axfold.torch._aten.forms import name_of, row_of
from axfold.torch._aten.table import COMPOSITES, TABLE

aten = torch.ops.aten


def overload(name, namespace="aten"):
    packet, _, own = name.partition(".")
    return getattr(getattr(getattr(torch.ops, namespace), packet), own or "default")


@pytest.fixture(scope="module")
def operations():
    names = torch._C._dispatch_get_all_op_names()
    return [overload(name.removeprefix("aten::")) for name in names if name.startswith("aten::")]


def test_every_core_operation_runs(operations):
    core = [op for op in operations if torch.Tag.core in op.tags]
    assert len(core) > 180
    assert [name_of(op) for op in core if row_of(op).kind == "refused"] == []


def test_every_name_is_one_of_pytorchs(operations):
    pytest.importorskip("torchvision")
    whole = {name_of(op).partition(".")[0] for op in operations}
    missing = []
    for key in (*TABLE, *COMPOSITES):
        namespace, _, name = key.rpartition("::")
        if "*" in key:
            is_there = namespace or matching(whole, key)
        elif namespace == "higher_order":
            is_there = hasattr(torch.ops.higher_order, name.partition(".")[0])
        else:
            packet, _, own = name.partition(".")
            found = getattr(getattr(torch.ops, namespace or "aten"), packet, None)
            is_there = found is not None and (not own or own in found.overloads())
        if not is_there:
            missing.append(key)
    assert missing == []


def test_what_pytorch_is_to_decompose_has_such_a_kernel(operations):
    names = {name for name, row in TABLE.items() if row.kind == "computed" and not row.kernel}
    decomposed = {name_of(op) for op in operations if row_of(op).is_decomposition}
    assert names - decomposed - {name.partition(".")[0] for name in decomposed} == set()


def test_each_exact_row_gives_its_reason():
    assert all(row.note.endswith(".") for row in TABLE.values() if row.kind == "exact")


def quantized_on_the_host(x):
    return aten._choose_qparams_per_tensor(x)


@pytest.mark.parametrize(
    ("call", "name", "advice"),
    [
        (torch.linalg.eig, "linalg_eig", "save the result"),
        (torch.special.airy_ai, "special_airy_ai", "tabulate it"),
        (lambda x: torch.sparse.softmax(x.to_sparse(), 0), "_sparse_softmax", "Use dense tensors"),
        (lambda x: torch.fake_quantize_per_tensor_affine(x, 0.1, 0, 0, 9), "fake_quantize", "bfloat16"),
        (quantized_on_the_host, "_choose_qparams_per_tensor", "bfloat16"),
        (lambda x: quantized_on_the_host(x.requires_grad_()), "_choose_qparams_per_tensor", "bfloat16"),
    ],
)
def test_a_refusal_names_the_operation_and_says_what_to_do(call, name, advice):
    with reproducible(), pytest.raises(NotReproducibleError, match=f"^{name}.*{advice}"):
        call(torch.eye(3))


def test_another_librarys_operation_is_refused():
    library = torch.library.Library("axfold_test", "FRAGMENT")
    library.define("twice(Tensor x) -> Tensor")
    library.impl("twice", lambda x: x * 2, "CPU")
    with reproducible(), pytest.raises(NotReproducibleError, match=r"axfold_test::twice .*another library"):
        torch.ops.axfold_test.twice(torch.ones(2))


def test_collectives_that_move_bits_run_and_those_that_add_are_refused():
    assert row_of(torch.ops.c10d.allgather_.default).kind == "exact"
    for op in (
        torch.ops.c10d.allreduce_,
        torch.ops.c10d.reduce_scatter_,
        torch.ops._c10d_functional.all_reduce,
    ):
        assert "all_gather" in row_of(op.default).note
