"""Numbers on which vector code and scalar code tend to disagree, and exact operations to try them on."""

import torch
import torch.nn.functional as F


def with_awkward_elements(x):
    if not x.is_floating_point() or x.layout is not torch.strided:
        return x
    return awkward(x.dtype, length=x.numel()).flip(0).roll(x.numel() // 2).view(x.shape)


def awkward(dtype, turn=0, length=None):
    """Every kind of number, in a length that leaves a tail after any vector. Two turns make every pair."""
    limits = torch.finfo(dtype)
    sizes = (
        0.0,
        limits.tiny * limits.eps,
        limits.tiny,
        0.3,
        0.5,
        1.0,
        2.5,
        30.0,
        limits.max,
        torch.inf,
        torch.nan,
    )
    kinds = torch.tensor([sign * size for size in sizes for sign in (1, -1)], dtype=torch.float64).to(dtype)
    # The last four are the infinities and the NaNs. One bit more makes a NaN that signals, and a payload.
    raw = kinds.view(getattr(torch, f"int{limits.bits}"))
    raw = torch.cat([raw, raw[-4:-3] + 1, raw[-1:] | 5])
    places = torch.arange(len(raw) ** 2 + 11 if length is None else length)
    return raw[places // len(raw) ** turn % len(raw)].view(dtype)


def _places(*shape, limit):
    return (torch.arange(torch.Size(shape).numel()) * 7 % limit).view(shape)


def _mask(x):
    return _places(*x.shape, limit=3) == 1


def _integers(x):
    """Every width, with shifts far out of range."""
    for dtype in (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64):
        a, b = x.flatten().view(dtype), (_places(x.nbytes // dtype.itemsize, limit=141) - 70).to(dtype)
        yield from (
            a << b,
            a >> b,
            a << 70,
            a ^ b,
            ~a,
            a < b,
            a + b,
            a * b,
            a.float(),
            a.half(),
            a.bfloat16(),
        )


def _integer_product(x):
    a = x.flatten().view(torch.int8)[: 32 * 64].view(32, 64)
    return torch._int_mm(a, a.T.contiguous())


# Each is given awkward numbers of this shape, whose rows are longer than any vector.
LONG = (6, 4, 67)
MOVES = {
    "clone": lambda x: (x.clone(), x.mT.contiguous(), x[0].T.contiguous(), x.repeat(2, 1, 2)),
    "cat": lambda x: (torch.cat([x, x]), torch.cat([x, x], -1), torch.stack([x, x], -1)),
    "widening": lambda x: (x.double(), torch.cat([x, x.double()]), x.bool(), x.to(torch.complex128)),
    "narrowing": lambda x: (x.float(), x.half(), x.bfloat16(), x.to(torch.float8_e4m3fn), x.cfloat()),
    "flip": lambda x: (x.flip(0), x.flip(-1), x.roll(5, -1), x.rot90()),
    "shuffle": lambda x: (
        F.pixel_shuffle(x[None, :4], 2),
        F.channel_shuffle(x[None], 2),
        F.unfold(x[None], 2),
    ),
    "pad": lambda x: [F.pad(x, (2, 3), mode) for mode in ("constant", "reflect", "replicate", "circular")],
    "triangles": lambda x: (x.tril(), x.triu(2), x[0].diag_embed(), torch.block_diag(x[0], x[1])),
    "index": lambda x: (
        x[_places(9, limit=6)],
        x[..., _places(70, limit=67)],
        x[_mask(x)],
        x.take(_places(99, limit=500)),
    ),
    "index_select": lambda x: [x.index_select(axis, _places(70, limit=4)) for axis in range(3)],
    "gather": lambda x: (
        x.gather(-1, _places(6, 4, 70, limit=67)),
        x.gather(0, _places(40, 1, 1, limit=6).expand(40, 4, 67)),
    ),
    "embedding": lambda x: F.embedding(_places(9, limit=4), x[0]),
    "where": lambda x: (
        x.where(_mask(x), x.flip(-1)),
        x.where(_mask(x), 0.1),
        x.masked_fill(_mask(x), -torch.nan),
    ),
    "masked": lambda x: (x.masked_select(_mask(x)), x.masked_scatter(_mask(x), x.flip(-1))),
    "fill": lambda x: (
        x.clone().fill_(x[0, 0, 23]),
        x.index_fill(-1, _places(9, limit=67), 0.1),
        torch.full_like(x, -torch.nan),
    ),
    "packing": lambda x: (
        F.native_channel_shuffle(x[None], 2),
        torch._pack_padded_sequence(x, torch.tensor([6, 4, 4, 1]), False),
    ),
    "integers": lambda x: list(_integers(x)),
    "integer_product": _integer_product,
    "comparisons": lambda x: [
        f(x, y) for f in (torch.eq, torch.ne, torch.lt, torch.ge) for y in (x.flip(0), 0.3, 0)
    ],
    "kinds": lambda x: (
        x.isnan(),
        x.isinf(),
        x.isfinite(),
        x.signbit(),
        x.nonzero(),
        x.logical_not(),
        torch.isin(x, x[0]),
    ),
}
