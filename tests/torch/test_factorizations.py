"""Triangular solves, Cholesky and QR."""

import pytest
import torch
from axfold.torch import reproducible
from sameness import noise, same_bits


def test_a_solve_keeps_its_bits_alone_and_padded_and_reads_one_triangle():
    a, b = noise((2, 13, 13), (2, 13, 3))
    hidden = a.masked_fill(torch.ones(13, 13, dtype=torch.bool).triu(), torch.nan)
    options = {"upper": False, "unitriangular": True}
    with reproducible():
        whole = torch.linalg.solve_triangular(a, b, **options)
        part = torch.linalg.solve_triangular(hidden[1, :7, :7], b[1, :7, 2:], **options)
    assert same_bits(part, whole[1, :7, 2:])
    torch.testing.assert_close(whole, torch.linalg.solve_triangular(a, b, **options), atol=1e-4, rtol=1e-4)


def test_cholesky_names_the_first_minor_that_fails():
    a = torch.diag_embed(torch.tensor([[4.0, 9, 1], [4, 0, 1], [4, 9, -1]]))
    with reproducible():
        factors, info = torch.linalg.cholesky_ex(a)
        with pytest.raises(torch.linalg.LinAlgError, match="minor of order 3"):
            torch.linalg.cholesky(a[2])
    assert factors[0].diagonal().tolist() == [2, 3, 1]
    assert info.tolist() == [0, 2, 3]


@pytest.mark.parametrize("scale", [1, 1e-25, 1e25])
def test_q_is_orthogonal_though_columns_repeat_or_are_zero(scale):
    (a,) = noise((30, 11))
    a[:, 0], a[:, 5] = 0, a[:, 4]
    with reproducible():
        q, r = torch.linalg.qr(a * scale)
    torch.testing.assert_close(q.mT @ q, torch.eye(11))
    torch.testing.assert_close(q @ (r / scale), a)
