"""Linear systems, determinants, and the factorisations under them."""

import pytest
import torch
from axfold.torch import NotReproducibleError, reproducible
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


SYSTEMS = {
    "inv": lambda a, b: torch.linalg.inv(a),
    "solve": torch.linalg.solve,
    "solve for vectors": lambda a, b: torch.linalg.solve(a, b[..., 0]),
    "solve on the right": lambda a, b: torch.linalg.solve(a, b.mT, left=False),
    "det": lambda a, b: a.det(),
    "slogdet": lambda a, b: torch.mul(*a.slogdet()),
    "logdet": lambda a, b: (a @ a.mT).logdet(),
    "wide lu": lambda a, b: torch.linalg.lu(a[:, :4]).U,
    "tall lu": lambda a, b: torch.matmul(*torch.linalg.lu(a[..., :4])[:2]),
    "lu_solve": lambda a, b: torch.linalg.lu_solve(*torch.linalg.lu_factor(a), b, adjoint=True),
    "cholesky_inverse": lambda a, b: torch.linalg.cholesky(a @ a.mT).cholesky_inverse(),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_system_and_its_gradient_keep_their_bits_alone_and_by_columns(name):
    def run(a, b):
        a = a.detach().requires_grad_()
        found = SYSTEMS[name](a, b)
        return found.detach(), *torch.autograd.grad(found, a, found.detach())

    a, b = (each.double() for each in noise((2, 7, 7), (2, 7, 3)))
    with reproducible():
        whole, alone = run(a, b), run(a[1:].mT.contiguous().mT, b[1:])
        with torch.inference_mode():
            assert same_bits(SYSTEMS[name](a.mT.contiguous().mT, b), whole[0])
    assert all(same_bits(part, each[1:]) for part, each in zip(alone, whole, strict=True))
    torch.testing.assert_close(whole, run(a, b))
    torch.testing.assert_close(alone, run(a[1:], b[1:]))


def test_a_singular_matrix_has_no_inverse_and_a_determinant_of_zero():
    a = torch.tensor([[1.0, 2, 3], [2, 4, 6], [4, 8, 1]])
    with reproducible():
        assert a.det() == 0
        assert [each.item() for each in a.slogdet()] == [0, -torch.inf]
        with pytest.raises(torch.linalg.LinAlgError, match="diagonal element 2 is zero"):
            a.inverse()


@pytest.mark.parametrize("driver", [None, "gels"])
@pytest.mark.parametrize("shape", [(2, 9, 4), (2, 4, 9), (5, 5)])
def test_least_squares(shape, driver):
    a, b = (each.double() for each in noise(shape, (*shape[:-1], 3)))
    for sides in (b, b[..., 0]):
        with reproducible():
            found = torch.linalg.lstsq(a, sides, driver=driver)
        torch.testing.assert_close(tuple(found), tuple(torch.linalg.lstsq(a, sides, driver=driver)))


def test_least_squares_refuses_columns_that_repeat():
    a, b = noise((9, 3), (9, 1))
    with reproducible(), pytest.raises(NotReproducibleError, match="full rank"):
        torch.linalg.lstsq(a[:, [0, 1, 2, 1]], b)
