"""On random views, the results have the bits of the order rule in tests/oracle."""

import axfold as af
import numpy as np
import oracle
import pytest
from arrays import FLOATS, assert_same_bits, axes, masks, one_axis, shapes, views
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize("name", ["sum", "mean", "prod"])
@given(x=views(FLOATS, specials=True), data=st.data())
def test_reductions(name, x, data):
    axis = data.draw(axes(x))
    assert_same_bits(getattr(af, name)(x, axis), getattr(oracle, name)(x, axis))


@pytest.mark.parametrize(("name", "identity"), [("sum", 0), ("prod", 1)])
@given(x=views(FLOATS, specials=True), data=st.data())
def test_a_left_out_element_keeps_its_place(name, identity, x, data):
    axis, mask = data.draw(axes(x)), data.draw(masks(x))
    filled = np.where(mask & ~np.isnan(x), x, x.dtype.type(identity))
    assert_same_bits(
        getattr(af, name)(x, axis, where=mask, skip_nan=True), getattr(oracle, name)(filled, axis)
    )


@given(x=views(FLOATS, shapes(min_rank=1), specials=True), reverse=st.booleans(), data=st.data())
def test_cumsum(x, reverse, data):
    axis = data.draw(one_axis(x))
    flipped = axis if reverse else ()
    want = np.flip(oracle.cumsum(np.flip(x, flipped), axis), flipped)
    assert_same_bits(af.cumsum(x, axis, reverse=reverse), want)


@given(x=views(FLOATS, shapes(1, 2, size=150), specials=True))
def test_each_prefix_of_cumprod_is_a_prod(x):
    got = af.cumprod(x, 0)
    for length in range(1, len(x) + 1):
        assert_same_bits(got[length - 1], oracle.prod(x[:length], 0))


@given(x=views(FLOATS, shapes(1, 3), specials=True), segments=st.integers(1, 5), seed=st.integers(0, 99))
def test_a_segment_is_the_tree_of_its_elements(x, segments, seed):
    ids = np.random.default_rng(seed).integers(segments, size=len(x))
    want = np.stack([oracle.sum(x[ids == segment], 0) for segment in range(segments)])
    assert_same_bits(af.segment_sum(x, ids, segments), want)


@given(dtype=st.sampled_from(FLOATS), sides=shapes(3, 3, size=20000), data=st.data())
def test_matmul(dtype, sides, data):
    a, b = data.draw(views([dtype], sides[:2])), data.draw(views([dtype], sides[1:]))
    assert_same_bits(af.matmul(a, b), oracle.matmul(a, b))
    assert_same_bits(af.matmul(a, b, order="fused"), oracle.fused_matmul(a, b))


@given(x=views(FLOATS, shapes(min_side=1)))
def test_the_exact_order_rounds_once(x):
    assert_same_bits(af.sum(x, order="exact"), oracle.exact_sum(x))
    assert_same_bits(af.mean(x, order="exact"), oracle.exact_sum(x, x.size))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_work_that_is_large_enough_for_threads(axis):
    x = np.random.default_rng(0).standard_normal((701, 523), np.float32)
    assert_same_bits(af.sum(x, axis), oracle.sum(x, axis))
