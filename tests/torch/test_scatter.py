"""Writes by index, embeddings, and the gradients that add overlapping places, under the switch."""

import math

import pytest
import torch
from axfold.torch import reproducible
from sameness import noise, same_bits
from torch.nn import functional


def indices(length, *shape):
    return torch.randint(length, shape, generator=torch.Generator().manual_seed(1))


def tree(terms, combine=torch.add):
    if len(terms) == 1:
        return terms[0]
    half = 1 << (len(terms) - 1).bit_length() - 1
    return combine(tree(terms[:half], combine), tree(terms[half:], combine))


def writers(index, rows):
    """Each way to send `rows` to the rows of a matrix, as (last wins, adds)."""
    expanded, width = index[:, None].expand(rows.shape), rows.shape[1]
    columns = torch.arange(width)
    return [
        (lambda x: x.index_copy_(0, index, rows), lambda x: x.index_add_(0, index, rows)),
        (lambda x: x.index_put_((index,), rows), lambda x: x.index_put_((index - len(x),), rows, True)),
        (
            lambda x: x.index_put((expanded, columns), rows),
            lambda x: x.index_put((expanded, columns), rows, True),
        ),
        (lambda x: x.scatter(0, expanded, rows), lambda x: x.scatter_add(0, expanded, rows)),
        (
            lambda x: x.scatter_(0, expanded.clone(), rows),
            lambda x: x.scatter_add_(0, expanded.clone(), rows),
        ),
        (
            lambda x: x.put_(expanded * width + columns, rows),
            lambda x: x.put(expanded * width + columns, rows, True),
        ),
    ]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("length", "spacing", "count"), [(9, 1, 300), (9, 400, 300), (500, 1, 3)])
def test_the_last_wins_and_a_sum_is_the_tree_by_every_route(length, spacing, count, dtype):
    x, rows = noise(((length + 1) * spacing, 4), (count, 4), dtype=dtype)
    index = indices(length, count) * spacing
    x[:, 0], rows[:, 0], x[-1, 1] = -0.0, -0.0, -float("nan")
    last, summed = x.clone(), x.clone()
    for place in index.unique():
        last[place] = rows[index == place][-1]
        summed[place] = x[place] + (tree(rows[index == place].float()) + 0.0)
    with reproducible():
        for write, add in writers(index, rows):
            for layout in (torch.clone, lambda x: x.t().contiguous().t()):
                assert same_bits(write(layout(x)), last)
                assert same_bits(add(layout(x)), summed)


@pytest.mark.parametrize("how", ["prod", "mean", "amax", "amin"])
@pytest.mark.parametrize("include_self", [False, True])
def test_a_scattered_reduction_is_the_same_by_row_and_by_element(how, include_self):
    (x, rows), index = noise((60, 3), (40, 3)), indices(6, 40)
    expanded = index[:, None].expand(rows.shape)
    taller = torch.cat([x] * 9)
    with reproducible():
        found = x.scatter_reduce(0, expanded, rows, how, include_self=include_self)
        for target in (x, taller):
            other = target.scatter_reduce(0, expanded.clone(), rows, how, include_self=include_self)
            assert same_bits(other[:60], found)
    torch.testing.assert_close(found, x.scatter_reduce(0, expanded, rows, how, include_self=include_self))
    if how == "prod" and not include_self:
        assert same_bits(found[2], tree(rows[index == 2], torch.mul))


def test_indices_between_and_beside_other_axes_find_their_values():
    (x,), a, b = noise((3, 4, 5, 6), dtype=torch.float64), indices(3, 7, 1), indices(4, 2)
    mask = torch.tensor([True, False, True, False])
    for index in ([None, a, b], [a, None, b], [None, None, None, a], [None, mask, a], [None, a, None, b]):
        values = noise(torch.ops.aten.index(x, index).shape, dtype=x.dtype)[0]
        for accumulate in (False, True):
            with reproducible():
                found = torch.ops.aten.index_put(x, index, values, accumulate)
            torch.testing.assert_close(found, torch.ops.aten.index_put(x, index, values, accumulate))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_16_bit_nan_keeps_its_bits(dtype):
    x, index = torch.full((5, 7), -2, dtype=torch.int16).view(dtype), torch.tensor([[0, 1], [2, 3]])
    with reproducible():
        moved = [x.gather(0, index), x.scatter(0, index, x), x.scatter(0, index, 1)[4], x.max(1).values]
    assert all((each.view(torch.int16) == -2).all() for each in moved)


def test_a_few_places_of_a_huge_target_cost_no_pass_over_it():
    target, index = torch.empty(1 << 30, dtype=torch.float16), torch.tensor([5, 1 << 29, 5])
    with reproducible():
        target[index] = torch.tensor([1.0, 2, 3]).half()
        target.index_add_(0, index, torch.ones(3).half(), alpha=2)
    assert target[index].tolist() == [7, 4, 7]


def test_an_index_out_of_range_writes_nothing():
    x, index = torch.zeros(3, 2), torch.tensor([0, 0, 3])
    for write in (each for pair in writers(index + 3, torch.ones(3, 2)) for each in pair):
        with reproducible(), pytest.raises((IndexError, RuntimeError), match="out of"):
            write(x)
    with reproducible(), pytest.raises((IndexError, RuntimeError), match="out of"):
        x.index_add_(0, index, torch.ones(3, 2))
    assert not x.any()


def test_pytorchs_deterministic_setting_changes_nothing():
    (x, rows), index = noise((5, 4), (30, 4)), indices(5, 30)
    with reproducible():
        wanted = [each(x.clone()) for pair in writers(index, rows) for each in pair]
        torch._C._set_deterministic_algorithms(True)
        try:
            found = [each(x.clone()) for pair in writers(index, rows) for each in pair]
        finally:
            torch._C._set_deterministic_algorithms(False)
    assert all(map(same_bits, found, wanted))


def test_an_embeddings_gradient_is_the_tree_of_its_uses():
    (table, g), ids = noise((6, 4), (5, 20, 4)), indices(6, 5, 20)
    with reproducible():
        functional.embedding(ids, table.requires_grad_(), padding_idx=1).backward(g)
    wanted = torch.stack([tree(g[ids == row]) if row != 1 else torch.zeros(4) for row in range(6)])
    assert same_bits(table.grad, wanted)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_a_bag_is_the_same_alone_and_with_padding_anywhere(mode):
    (table,), ids = noise((50, 8)), indices(49, 3, 21) + 1
    padded = torch.cat([ids[:, :3] * 0, ids[:, :9], ids[:, :2] * 0, ids[:, 9:]], 1)
    with reproducible():
        found = functional.embedding_bag(padded, table, mode=mode, padding_idx=0)
        assert same_bits(found[1:2], functional.embedding_bag(ids[1:2], table, mode=mode))
        assert not functional.embedding_bag(ids * 0, table, mode=mode, padding_idx=0).any()


SPREADS = {
    "reflect": lambda x: functional.pad(x, (4, 3, 2, -1), "reflect"),
    "replicate": lambda x: functional.pad(x, (9, -2, 0, 5), "replicate"),
    "unfold": lambda x: x.unfold(2, 4, 1),
    "im2col": lambda x: functional.unfold(x, 3, dilation=(1, 2), padding=2, stride=(2, 1)),
}


@pytest.mark.parametrize("name", SPREADS)
def test_overlapping_gradients_are_the_same_in_any_batch_and_layout(name):
    def gradient(x, example=slice(None)):
        y = SPREADS[name](x.requires_grad_())
        return torch.autograd.grad(y, x, g[example])[0]

    (x,) = noise((3, 2, 7, 6))
    (g,) = noise(SPREADS[name](x).shape)
    with reproducible():
        found = gradient(x.clone())
        assert same_bits(found, gradient(x.contiguous(memory_format=torch.channels_last)))
        assert same_bits(found[1:2], gradient(x[1:2], slice(1, 2)))
    torch.testing.assert_close(found, gradient(x))


def test_histograms_put_each_expert_in_its_own_bin():
    for experts in (2, 7, 60, 384):
        ids = indices(experts, 1000)
        with reproducible():
            assert torch.equal(ids.float().histc(experts, 0, experts - 1), ids.bincount(minlength=experts))
    with reproducible():
        assert torch.tensor([0, 1, math.nan, 2, 3]).histc(2, 0, 2).tolist() == [1, 2]


def test_an_expanded_target_is_not_written():
    row = torch.zeros(3)
    with reproducible(), pytest.raises(RuntimeError, match="more than one element of the written-to"):
        row.expand(4, 3).index_add_(0, torch.tensor([0, 1]), torch.ones(2, 3))
    assert not row.any()
