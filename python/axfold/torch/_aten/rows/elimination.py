"""LU with partial pivoting, and what follows from it: solutions, inverses and determinants."""

from typing import Any

import torch
from numpy import broadcast_shapes

from ..table import Unsupported, composite, decomposed
from .factorizations import are_vectors, by_columns, check_matrices, half, solve_triangular, substitute


def _rows(x: Any, order: Any) -> Any:
    return x.gather(-2, order.unsqueeze(-1).expand(x.shape))


def _places(x: Any) -> Any:
    """The numbers of the rows of each matrix."""
    return torch.arange(x.shape[-2], device=x.device).expand(x.shape[:-1])


def _eliminate(a: Any, pivots: Any) -> Any:
    """A tall `a` becomes L and U, and `pivots` the rows swapped in, from 0. It gives the new order."""
    n, places = a.shape[-1], _places(a)
    if n > 1:
        h = half(n)
        left, right = a[..., :h], a[..., h:]
        order = _eliminate(left, pivots[..., :h])
        right.copy_(_rows(right, order))
        top, below, rest = right[..., :h, :], left[..., h:, :], right[..., h:, :]
        substitute(left[..., :h, :], top, True)
        later = _eliminate(rest.sub_(below @ top), pivots[..., h:])
        below.copy_(_rows(below, later))
        pivots[..., h:].add_(h)
        return torch.cat((order[..., :h], order[..., h:].gather(-1, later)), -1)
    if not n:
        return places
    pivots.copy_(a.abs().argmax(-2))
    order = torch.where(places == 0, pivots, places.masked_fill(places == pivots, 0))
    a.copy_(_rows(a, order))
    head = a[..., :1, :]
    a[..., 1:, :].div_(head.masked_fill(head == 0, 1))
    return order


def _factor(a: Any) -> tuple[Any, Any, Any, Any]:
    """LAPACK's factors, pivots and info, and the order of the rows."""
    rank = min(a.shape[-2:])
    lu = a.clone(memory_format=torch.contiguous_format)
    pivots = a.new_zeros((*a.shape[:-2], rank), dtype=torch.int64)
    order = _eliminate(lu[..., :rank], pivots)
    if rank < a.shape[-1]:
        beyond = lu[..., rank:]
        substitute(lu[..., :rank], beyond.copy_(_rows(beyond, order)), True)
    passed = (lu.diagonal(0, -2, -1) != 0).cumprod(-1).sum(-1)
    return by_columns(lu), (pivots + 1).int(), torch.where(passed == rank, 0, passed + 1).int(), order


def _order(lu: Any, pivots: Any) -> Any:
    rows, columns = lu.shape[-2:]
    if pivots.dtype is not torch.int32 or pivots.shape != (*lu.shape[:-2], min(rows, columns)):
        raise Unsupported("it needs the pivots that lu_factor gave")
    order, pivots = _places(lu).clone(), pivots.long() - 1
    for k in range(pivots.shape[-1]):
        here, other = order[..., k : k + 1], pivots[..., k : k + 1]
        taken = order.gather(-1, other)
        order.scatter_(-1, other, here.clone())
        here.copy_(taken)
    return order


def _solve(lu: Any, order: Any, b: Any, left: bool = True, adjoint: bool = False) -> Any:
    if not left:
        return by_columns(_solve(lu, order, b.mT, adjoint=not adjoint).mT)
    if lu.shape[-1] != b.shape[-2]:
        raise Unsupported(f"shapes {list(lu.shape)} and {list(b.shape)} do not fit")
    b = b.expand(*broadcast_shapes(lu.shape[:-2], b.shape[:-2]), *b.shape[-2:])
    if adjoint:
        x = solve_triangular(lu.mT, solve_triangular(lu.mT, b, upper=False), upper=True, unitriangular=True)
        return by_columns(_rows(x, order.argsort(-1)))
    x = solve_triangular(lu, _rows(b, order), upper=False, unitriangular=True)
    return solve_triangular(lu, x, upper=True)


@decomposed("linalg_lu_factor_ex")
def lu_factor(a: Any, *, pivot: bool = True, check_errors: bool = False) -> tuple[Any, Any, Any]:
    check_matrices(a, is_square=False)
    if not pivot:
        raise Unsupported("it always pivots. Leave pivot=True")
    lu, pivots, info, _ = _factor(a)
    if check_errors:
        torch._linalg_check_errors(info, "torch.linalg.lu_factor_ex", is_matrix=a.ndim == 2)
    return lu, pivots, info


@decomposed("lu_unpack")
def lu_unpack(lu: Any, pivots: Any, unpack_data: bool = True, unpack_pivots: bool = True) -> tuple[Any, ...]:
    check_matrices(lu, is_square=False)
    p, lower, upper = (lu.new_empty(0) for _ in range(3))
    if unpack_pivots:
        p = (_places(lu).unsqueeze(-1) == _order(lu, pivots).unsqueeze(-2)).to(lu.dtype)
    if unpack_data:
        rank = min(lu.shape[-2:])
        lower, upper = lu[..., :rank].tril().contiguous(), lu[..., :rank, :].triu().contiguous()
        lower.diagonal(0, -2, -1).fill_(1)
    return p, lower, upper


@decomposed("linalg_lu")
def lu(a: Any, *, pivot: bool = True) -> tuple[Any, ...]:
    return lu_unpack(*lu_factor(a, pivot=pivot)[:2])


@decomposed("linalg_lu_solve")
def lu_solve(lu: Any, pivots: Any, b: Any, *, left: bool = True, adjoint: bool = False) -> Any:
    check_matrices(lu, b)
    return _solve(lu, _order(lu, pivots), b, left, adjoint)


@decomposed("_linalg_solve_ex")
def solve(a: Any, b: Any, *, left: bool = True, check_errors: bool = False) -> tuple[Any, Any, Any, Any]:
    is_vector = are_vectors(a, b)
    sides = b.unsqueeze(-1) if is_vector else b
    check_matrices(a, sides)
    if is_vector and not left:
        raise Unsupported("left=False takes no vector. Give a matrix of one row")
    lu, pivots, info, order = _factor(a)
    if check_errors:
        torch._linalg_check_errors(info, "torch.linalg.solve_ex", is_matrix=a.ndim == 2)
    x = _solve(lu, order, sides, left)
    if is_vector:
        x = by_columns(x.squeeze(-1)) if x.ndim > 2 else x.squeeze(-1)
    return x, lu, pivots, info


@decomposed("linalg_inv_ex")
def inverse(a: Any, *, check_errors: bool = False) -> tuple[Any, Any]:
    check_matrices(a)
    lu, _, info, order = _factor(a)
    if check_errors:
        torch._linalg_check_errors(info, "linalg.inv_ex", is_matrix=a.ndim == 2)
    return _solve(lu, order, torch.eye(a.shape[-1], dtype=a.dtype, device=a.device)), info


def _determinant_factors(a: Any) -> tuple[Any, Any, Any]:
    """Numbers whose product is the determinant, and the LU and pivots that autograd expects."""
    check_matrices(a)
    lu, pivots, _, _ = _factor(a.mT if a.is_contiguous() else a)
    diagonal = lu.diagonal(0, -2, -1)
    return torch.where(pivots == _places(a) + 1, diagonal, -diagonal), lu, pivots


@decomposed("_linalg_det")
def determinant(a: Any) -> tuple[Any, Any, Any]:
    factors, lu, pivots = _determinant_factors(a)
    return factors.prod(-1), lu, pivots


@decomposed("_linalg_slogdet")
def log_determinant(a: Any) -> tuple[Any, Any, Any, Any]:
    factors, lu, pivots = _determinant_factors(a)
    return factors.sign().prod(-1), factors.abs().log().sum(-1), lu, pivots


# PyTorch's gradients take the factors to be the transpose's if the matrix is contiguous. So it always is.
@composite("linalg_det")
def determinant_of_any_strides(a: Any) -> Any:
    return torch.ops.aten._linalg_det(a.contiguous())[0]


@composite("linalg_slogdet")
def log_determinant_of_any_strides(a: Any) -> Any:
    return torch.ops.aten._linalg_slogdet(a.contiguous())[:2]
