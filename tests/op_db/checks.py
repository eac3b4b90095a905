"""What must hold of one sample. Each check gives what is wrong, or None."""

from contextlib import contextmanager, suppress
from functools import cached_property, partial

import torch
from audit import Ledger, audited
from axfold.torch import NotReproducibleError, reproducible
from known import is_known
from running import bits, channels_last, copied, digest, run, scattered, tensors_in, widened

_SEEDED = torch.Generator().manual_seed(1).get_state()
# Relative and absolute, by the dtype of the result.
_TOLERANCES = {
    torch.float64: (1e-12, 1e-13),
    torch.float32: (2e-6, 1e-6),
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (8e-3, 1e-5),
}


@contextmanager
def _in_inference_mode(switch=reproducible):
    with switch(), torch.inference_mode():
        yield


def _first_difference(found, wanted, is_wrong):
    place = tuple(is_wrong.nonzero()[0].tolist())
    return f"{found[place].item()} and not {wanted[place].item()} at {list(place)} of {list(found.shape)}"


def _other_bits(found, wanted, kinds=("result", "input", "gradient")):
    for key, x in found.items():
        if key.startswith(kinds) and key in wanted:
            if x.shape != wanted[key].shape or x.dtype is not wanted[key].dtype:
                return f"{key} is {x.dtype} {list(x.shape)}"
            if bits(x) != bits(wanted[key]):
                differs = (x != wanted[key]) & ~(x.isnan() & wanted[key].isnan())
                how = _first_difference(x, wanted[key], differs) if differs.any() else "another zero or NaN"
                return f"{key} has {how}"
    return None


def _other_values(found, plain, get_precise):
    """A float is right if it is near PyTorch's or the float64 one, or about as near that as PyTorch's are."""
    dtype = found.dtype.to_real()
    if dtype not in _TOLERANCES:
        is_wrong = widened(found) != widened(plain)
        return _first_difference(found, plain, is_wrong) if is_wrong.any() else None
    relative, absolute = _TOLERANCES[dtype]
    found, plain = widened(found), widened(plain)
    is_right = torch.isclose(found, plain, relative, absolute, equal_nan=True)
    if is_right.all():
        return None
    precise = get_precise()
    precise = plain if precise is None or precise.shape != plain.shape else widened(precise)
    rounded = widened(precise.to(dtype.to_complex() if precise.is_complex() else dtype))
    # Sums cancel, so their errors go with the largest result. Extremes stand for no sum.
    usual = precise.abs() < 1e6
    slack = (
        (4 * (plain - precise).abs() + relative * precise.abs()).nan_to_num(0, 0, 0).mul(usual).max().item()
    )
    is_right |= torch.isclose(found, rounded, relative, absolute + slack, equal_nan=True)
    return None if is_right.all() else _first_difference(found, plain, ~is_right)


def _other_strides(found, plain):
    for key, x in found.items():
        if key.startswith("result") and x.numel() and x.shape == plain[key].shape:
            steps = zip(x.shape, x.stride(), plain[key].stride(), strict=True)
            if any(length > 1 and ours != theirs for length, ours, theirs in steps):
                return f"{key} of {list(x.shape)} has {x.stride()} and not {plain[key].stride()}"
    return None


class Trial:
    def __init__(self, entry, sample):
        self.entry, self.sample = entry, sample
        self.run = partial(run, entry.function, sample)
        self.reference = entry.reference or entry.function
        self.run_plainly = partial(run, self.reference, sample)
        self.backward = any(x.requires_grad for x in tensors_in(sample))

    def start(self):
        """Whether PyTorch takes the sample."""
        for backward in (True, False)[not self.backward :]:
            try:
                self.plain = self.run_plainly(backward=backward)
            except Exception:
                continue
            self.backward = backward
            self.is_random = not torch.equal(torch.get_rng_state(), _SEEDED)
            return True
        return False

    @cached_property
    def ours(self):
        return self.run(reproducible, backward=self.backward)

    @cached_property
    def precise(self):
        args, kwargs = self.sample
        if kwargs.get("dtype") in _TOLERANCES:
            kwargs = kwargs | {"dtype": torch.float64}
        try:
            return run(self.reference, (args, kwargs), copy=widened, backward=self.backward)
        except Exception:
            return {}

    def digest(self):
        return digest(self.ours)

    def _compare(self, kinds):
        if self.ours.keys() != self.plain.keys():
            return f"it gives {list(self.ours)}"
        for key, x in self.ours.items():
            plain = self.plain[key]
            if not key.startswith(kinds):
                continue
            if x.dtype is not plain.dtype or x.shape != plain.shape:
                return f"{key} is {x.dtype} {list(x.shape)} and not {plain.dtype} {list(plain.shape)}"
            if self.is_random or bits(x) == bits(plain):
                continue
            if wrong := _other_values(x, plain, lambda key=key: self.precise.get(key)):
                return f"{key} has {wrong}"
        return None

    def values(self):
        return self._compare("result 0" if is_known(self.entry.name, "indices") else ("result", "input"))

    def gradients(self):
        return self._compare("gradient")

    def strides(self):
        return _other_strides(self.ours, self.plain)

    def audit(self):
        leaks = set()
        self.run(partial(audited, leaks), backward=self.backward)
        self.run(partial(_in_inference_mode, partial(audited, leaks)))
        for call in self._in_place_calls() + self._out_calls()[:1]:
            with suppress(Exception):  # their own checks say whether they may fail
                run(*call, partial(audited, leaks))
        return f"PyTorch ran {' '.join(sorted(leaks))}" if leaks else None

    def bypass(self):
        ledger = Ledger()
        run(partial(ledger.watch, self.entry.function), self.sample, reproducible)
        return f"no operation wrote what reached {ledger.unexplained[0]}" if ledger.unexplained else None

    def modes(self):
        for name, context in (("no gradient", reproducible), ("inference_mode", _in_inference_mode)):
            if wrong := _other_bits(self.run(context), self.ours):
                return f"with {name}, {wrong}"
        return None

    def _if_pytorch_can(self, function, sample, **options):
        try:
            return run(function, sample, reproducible, **options)
        except Exception as error:
            try:
                run(function, sample, **options)
            except Exception:
                return {}
            raise error

    def scattered(self):
        found = self._if_pytorch_can(self.entry.function, self.sample, copy=scattered, backward=self.backward)
        return _other_bits(found, self.ours)

    def channels_last(self):
        if not any(x.ndim in (4, 5) for x in tensors_in(self.sample)):
            return None
        found = self._if_pytorch_can(
            self.entry.function, self.sample, copy=channels_last, backward=self.backward
        )
        plain = found
        if not is_known(self.entry.name, "format"):
            with suppress(RuntimeError):  # PyTorch's pooling does not take every layout
                plain = self.run_plainly(copy=channels_last)
        return _other_bits(found, self.ours) or _other_strides(found, plain)

    def _in_place_calls(self):
        targets = tensors_in(self.sample[0][0]) if self.entry.in_place else []
        results = [self.ours.get(f"result {i}") for i in range(len(targets))]

        def call(*args, **kwargs):
            self.entry.in_place(*args, **kwargs)
            return args[0]

        fits = all(y is not None and x.dtype is y.dtype for x, y in zip(targets, results, strict=True))
        return [(call, self.sample)] if targets and fits else []

    def _out_calls(self):
        if not self.entry.takes_out or "out" in self.sample[1] or is_known(self.entry.name, "out"):
            return []
        results = [x for key, x in self.ours.items() if key.startswith("result")]

        def call(*args, spare, **kwargs):
            self.entry.function(*args, **kwargs, out=spare[0] if len(spare) == 1 else tuple(spare))
            return spare

        spares = [scattered(torch.ones_like(x)) for x in results], [x.new_empty(0) for x in results]
        return [(call, (self.sample[0], self.sample[1] | {"spare": spare})) for spare in spares]

    def _other_forms(self, calls):
        for call in calls:
            wrong = _other_bits(self._if_pytorch_can(*call), self.ours, "result")
            if wrong and not self._is_wrong_in_pytorch(call):
                return wrong
        return None

    def _is_wrong_in_pytorch(self, call):
        """Some of its kernels take every `out` to be row-major, or do not write it."""
        try:
            found, wanted = run(*call)["result 0"], self.plain["result 0"]
        except Exception:
            return False
        return found.shape != wanted.shape or not torch.allclose(
            widened(found), widened(wanted), 0.1, 0.1, True
        )

    def in_place(self):
        return self._other_forms(self._in_place_calls())

    def out(self):
        return self._other_forms(self._out_calls())


QUICK = ("values", "gradients", "strides")
ALIKE = ("modes", "scattered", "channels_last")  # what holds even where PyTorch's values are no guide
THOROUGH = (*QUICK, "audit", "bypass", *ALIKE, "in_place", "out")


def rejection(function, sample, copy=copied):
    """What PyTorch rejects must get its error, or a refusal."""
    errors = []
    for context in ({}, {"context": reproducible}):
        try:
            run(function, sample, copy=copy, **context)
            errors.append(None)
        except Exception as error:
            errors.append(error)
    plain, ours = errors
    if plain is None or type(ours) in (type(plain), NotReproducibleError):
        return None
    return f"it gives {ours!r:.100} and not {plain!r:.150}"
