"""Triangular solves, Cholesky and QR. Each halves its matrix again and again, so the work is in products."""

from typing import Any

import torch
from numpy import broadcast_shapes

from ..table import Unsupported, decomposed


def check_matrices(a: Any, *others: Any, is_square: bool = True) -> None:
    if a.dtype not in (torch.float32, torch.float64) or any(each.dtype is not a.dtype for each in others):
        raise Unsupported("it takes only float32 and float64. Convert the matrices to one of those")
    if any(each.ndim < 2 for each in (a, *others)) or (is_square and a.shape[-1] != a.shape[-2]):
        raise Unsupported(f"shape {list(a.shape)} is not that of a square matrix")


def half(n: int) -> int:
    """The largest power of two below n, as in the tree, so that rows added at the end move no cut."""
    return 1 << (n - 1).bit_length() - 1


def by_columns(x: Any) -> Any:
    return x.mT.contiguous().mT


def substitute(lower: Any, x: Any, is_unit: bool) -> None:
    """x becomes lower⁻¹ · x."""
    n = x.shape[-2]
    if n > 1:
        h = half(n)
        top, bottom = x.split_with_sizes((h, n - h), -2)
        substitute(lower[..., :h, :h], top, is_unit)
        substitute(lower[..., h:, h:], bottom.sub_(lower[..., h:, :h] @ top), is_unit)
    elif n and not is_unit:
        x.div_(lower)


@decomposed("linalg_solve_triangular")
def solve_triangular(a: Any, b: Any, *, upper: bool, left: bool = True, unitriangular: bool = False) -> Any:
    check_matrices(a, b)
    if not left:
        return by_columns(solve_triangular(a.mT, b.mT, upper=not upper, unitriangular=unitriangular).mT)
    if upper:
        x = solve_triangular(a.flip(-2, -1), b.flip(-2), upper=False, unitriangular=unitriangular)
        return by_columns(x.flip(-2))
    if a.shape[-1] != b.shape[-2]:
        raise Unsupported(f"shapes {list(a.shape)} and {list(b.shape)} do not fit")
    x = b.new_empty(*broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:]).copy_(b)
    substitute(a, x, unitriangular)
    return by_columns(x)


def _factor(a: Any) -> None:
    """The lower triangle of `a` becomes its Cholesky factor."""
    n = a.shape[-1]
    if n <= 1:
        a.sqrt_()
        return
    h = half(n)
    corner, below = a[..., :h, :h], a[..., h:, :h]
    _factor(corner)
    substitute(corner, below.mT, False)
    _factor(a[..., h:, h:].sub_(below @ below.mT))


@decomposed("linalg_cholesky_ex")
def cholesky(a: Any, *, upper: bool = False, check_errors: bool = False) -> tuple[Any, Any]:
    check_matrices(a)
    lower = (a.mT if upper else a).clone(memory_format=torch.contiguous_format)
    _factor(lower)
    # The order of the first minor that is not positive definite, or 0.
    passed = (lower.diagonal(0, -2, -1) > 0).cumprod(-1).sum(-1)
    info = torch.where(passed == a.shape[-1], 0, passed + 1).int()
    if check_errors:
        torch._linalg_check_errors(info, "linalg.cholesky_ex", is_matrix=a.ndim == 2)
    return lower.tril_().mT if upper else by_columns(lower.tril_()), info


@decomposed("cholesky_solve")
def cholesky_solve(b: Any, factor: Any, upper: bool = False) -> Any:
    lower = factor.mT if upper else factor
    return solve_triangular(lower.mT, solve_triangular(lower, b, upper=False), upper=True)


@decomposed("cholesky_inverse")
def cholesky_inverse(factor: Any, upper: bool = False) -> Any:
    check_matrices(factor)
    identity = torch.eye(factor.shape[-1], dtype=factor.dtype, device=factor.device)
    root = solve_triangular(factor.mT if upper else factor, identity, upper=False)
    return (root.mT @ root).mT


def _reflect(v: Any, t: Any, x: Any) -> None:
    """x becomes (I − v·t·vᵀ) · x."""
    x.sub_(v @ (t @ (v.mT @ x)))


def _householder(a: Any, v: Any, t: Any) -> None:
    """The upper triangle of `a` becomes R, with LAPACK's signs. v and t, given as zeros, then stand for Q."""
    n = a.shape[-1]
    if n > 1:
        h = half(n)
        v1, t1, v2, t2 = v[..., :h], t[..., :h, :h], v[..., h:, h:], t[..., h:, h:]
        _householder(a[..., :h], v1, t1)
        _reflect(v1, t1.mT, a[..., h:])
        _householder(a[..., h:, h:], v2, t2)
        t[..., :h, h:].sub_(t1 @ (v1[..., h:, :].mT @ v2) @ t2)
    elif n:
        head, tail = a[..., :1, :], a[..., 1:, :]
        is_done = (tail == 0).all(-2, keepdim=True)
        image = torch.linalg.vector_norm(a, dim=-2, keepdim=True).copysign_(-head)
        v[..., :1, :].fill_(1)
        v[..., 1:, :].copy_(torch.where(is_done, 0, tail / (head - image)))
        t.copy_(torch.where(is_done, 0, (image - head) / image))
        head.copy_(torch.where(is_done, head, image))


@decomposed("linalg_qr")
def qr(a: Any, mode: str = "reduced") -> tuple[Any, Any]:
    check_matrices(a, is_square=False)
    *batch, rows, columns = a.shape
    rank = min(rows, columns)
    kept = {"reduced": rank, "r": rank, "complete": rows}[mode]
    r = a.clone(memory_format=torch.contiguous_format)
    v, t = a.new_zeros(*batch, rows, rank), a.new_zeros(*batch, rank, rank)
    _householder(r[..., :rank], v, t)
    _reflect(v, t.mT, r[..., rank:])
    r = by_columns(r[..., :kept, :].triu())
    if mode == "r":
        return a.new_empty(0), r
    identity = torch.eye(rows, kept, dtype=a.dtype, device=a.device)
    return by_columns(identity - v @ (t @ v[..., :kept, :].mT)), r


def are_vectors(a: Any, b: Any) -> bool:
    """PyTorch's rule for the right-hand side of a system."""
    return bool(b.ndim == 1 or b.shape == a.shape[:-1])


@decomposed("linalg_lstsq")
def least_squares(
    a: Any, b: Any, rcond: float | None = None, *, driver: str | None = None
) -> tuple[Any, ...]:
    is_vector = are_vectors(a, b)
    sides = b.unsqueeze(-1) if is_vector else b
    check_matrices(a, sides, is_square=False)
    if a.ndim != sides.ndim or a.shape[-2] != sides.shape[-2]:
        raise Unsupported(f"shapes {list(a.shape)} and {list(b.shape)} do not fit")
    if driver not in (None, "gels", "gelsy"):
        raise Unsupported(f"axfold has no singular values for driver={driver!r}. Leave the driver out")
    rows, columns = a.shape[-2:]
    q, r = qr(a if rows >= columns else a.mT)
    rank, residuals = a.new_empty(0, dtype=torch.int64), a.new_empty(0)
    if driver == "gels":
        is_full = r.diagonal(0, -2, -1) != 0
    else:
        # The product of these norms is never less than the condition number.
        r_inverse = solve_triangular(r, torch.eye(r.shape[-1], dtype=a.dtype, device=a.device), upper=True)
        condition = torch.linalg.matrix_norm(r) * torch.linalg.matrix_norm(r_inverse)
        is_full = condition * (torch.finfo(a.dtype).eps * max(rows, columns) if rcond is None else rcond) < 1
        rank = rank.new_full(a.shape[:-2], r.shape[-1])
    if not is_full.all():
        raise Unsupported("the matrix may not have full rank. Add a ridge term, or solve in float64")
    if rows >= columns:
        x = solve_triangular(r, q.mT @ sides, upper=True)
    else:
        x = q @ solve_triangular(r.mT, sides, upper=False)
    if driver == "gels" and rows > columns:
        residuals = (a @ x - sides).square().sum(-2)
    # As in LAPACK, its columns are as far apart as the longer side.
    x = x.new_zeros(*x.shape[:-2], x.shape[-1], max(rows, columns)).mT[..., :columns, :].copy_(x)
    return x.squeeze(-1) if is_vector else x, residuals, rank, a.new_empty(0)
