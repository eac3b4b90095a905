"""Each operation and option reaches the library, and agrees with NumPy."""

import numpy as np
import pytest
from command import array_of, assert_same, complaint_of, data_file, text_of

X = np.array([[3, -1, 4, 4], [0, 5, -9, 2], [6, 5, 3, 0.5]])
IDS = np.array([1, 0, 1])
MASK = np.array([True, False, True, True])
WEIGHTS = np.array([1, 2, 0.5, 4])
SHIFT = np.array([1.0, 2, 3])
HOLES = np.where(X == 5, np.nan, X)
LOG_TOTAL = np.log(np.exp(X).sum(1, keepdims=True))

CASES = {
    "sum x.npy": X.sum(),
    "sum x.npy --axis 0": X.sum(0),
    "sum --axis=-1 --keepdims x.npy": X.sum(-1, keepdims=True),
    "sum x.npy --axis 1,0": X.sum(),
    "sum x.npy --axis=": X,
    "sum x.npy --dtype float32": np.float32(X.sum()),
    "sum x.npy --order any": X.sum(),
    "sum x.npy --axis 1 --where mask.npy": X.sum(1, where=MASK),
    "sum x.npy --axis 1 --weights weights.npy": X @ WEIGHTS,
    "sum x.npy --axis 1 --accumulate shift.npy": X.sum(1) + SHIFT,
    "sum x.npy --map sub:2.5,abs": abs(X - 2.5).sum(),
    "sum x.npy --map mul:-2 --map max:0": np.maximum(-2 * X, 0).sum(),
    "sum x.npy --axis 1 --map sub:@shift.npy,square": ((X - SHIFT[:, None]) ** 2).sum(1),
    "sum x.npy --axis 1 --map mul:weights.npy": X @ WEIGHTS,
    "sum x.npy --axis 1 --map mul:position": X @ np.arange(4),
    "sum x.npy --map gt:3,select:10:1": np.where(X > 3, 10.0, 1).sum(),
    "sum x.npy --map neg,exp,add:1,rdiv:after0": (X / (1 + np.exp(-X))).sum(),
    "cumsum x.npy --axis 1 --piece 2 --map square --map gt:9,select:after1:after0": np.where(
        X * X > 9, X * X, X
    ).cumsum(1),
    "sum x.npy --axis 1 --piece 2 --map floor,powi:3,sub:after0": (np.floor(X) ** 3 - X).sum(1),
    r"sum x.npy --axis 1 --map mul:a\,b\:c.npy": X @ WEIGHTS,
    "sum holes.npy --axis 0 --skip-nan": np.nansum(HOLES, 0),
    "subtract -1.5 x.npy": -1.5 - X,
    "mul x.npy weights.npy --dtype float32": (X * WEIGHTS).astype(np.float32),
    "floor x.npy": np.floor(X),
    "powi x.npy --exponent 3": X**3,
    "isfinite holes.npy": np.isfinite(HOLES),
    "where mask.npy x.npy -inf": np.where(MASK, X, -np.inf),
    "apply x.npy --map add:1,mul:after0": (X + 1) * X,
    "apply x.npy --map add:position --piece 2": X + np.arange(12).reshape(3, 4),
    "concat x.npy --axis 1 holes.npy x.npy": np.concatenate([X, HOLES, X], 1),
    "stack x.npy holes.npy --axis -1": np.stack([X, HOLES], -1),
    "pad x.npy --pad-width 1,0,0,2": np.pad(X, ((1, 0), (0, 2))),
    "pad weights.npy --pad-width 1,1 --value -7": np.pad(WEIGHTS, 1, constant_values=-7),
    "matmul x.npy weights.npy": X @ WEIGHTS,
    "gather x.npy ids.npy": X[IDS],
    "scatter x.npy ids.npy --length 2 --op max": np.stack([X[1], X[IDS == 1].max(0)]),
    "segment_sum x.npy ids.npy --num-segments 2": np.stack([X[1], X[0] + X[2]]),
    "segment_reduce x.npy ids.npy --num-segments 2 --reduction max": np.stack([X[1], X[IDS == 1].max(0)]),
    "astype x.npy --dtype int8": X.astype(np.int8),
    "reshape x.npy --shape 2,-1": X.reshape(2, -1),
    "flip x.npy": X[::-1, ::-1],
    "flip x.npy --axis 1": X[:, ::-1],
    "slice x.npy --axis 1 --start 1 --stop 3": X[:, 1:3],
    "mean x.npy --axis 1": X.mean(1),
    "mean x.npy --axis 1 --weights weights.npy": np.average(X, 1, WEIGHTS),
    "prod x.npy --axis 0": X.prod(0),
    "min x.npy --axis 1": X.min(1),
    "max x.npy --axis 0": X.max(0),
    "argmin x.npy": X.argmin(),
    "argmax x.npy --axis 1": X.argmax(1),
    "argmax x.npy --axis 1 --last-index": np.array([3, 1, 0]),
    "all x.npy --axis 1": X.all(1),
    "any x.npy --axis 1 --map lt:0": (X < 0).any(1),
    "count_nonzero x.npy --axis 0": np.count_nonzero(X, 0),
    "var x.npy --axis 0": X.var(0),
    "std x.npy --axis 1 --correction 1": X.std(1, ddof=1),
    "vector_norm x.npy": np.linalg.norm(X),
    "vector_norm x.npy --axis 1 --ord 1": abs(X).sum(1),
    "vector_norm x.npy --axis 1 --ord -inf": abs(X).min(1),
    "logsumexp x.npy --axis 1 --keepdims": LOG_TOTAL,
    "softmax x.npy --axis 1": np.exp(X - LOG_TOTAL),
    "log_softmax x.npy --axis 1": X - LOG_TOTAL,
    "cumulative_sum x.npy --axis 0": X.cumsum(0),
    "cumsum x.npy --axis 1 --exclusive": X.cumsum(1) - X,
    "cumsum x.npy --axis 1 --reverse": X[:, ::-1].cumsum(1)[:, ::-1],
    "cumulative_prod x.npy --axis 1": X.cumprod(1),
    "cumprod weights.npy": WEIGHTS.cumprod(),
    "linear x.npy x.npy --bias shift.npy": X @ X.T + SHIFT,
    "layer_norm x.npy --weight shift.npy --axis 0 --eps 0": (X - X.mean(0)) / X.std(0) * SHIFT[:, None],
    "batch_norm x.npy --mean weights.npy --var weights.npy --eps 1": (X - WEIGHTS) / np.sqrt(WEIGHTS + 1),
    "attention --causal x.npy x.npy x.npy --scale 0": X.cumsum(0) / SHIFT[:, None],
    "attention x.npy x.npy x.npy --causal=false --scale 0": X.mean(0) + 0 * X,
    "conv image.npy image.npy": np.full((1, 1, 1, 1), (X * X).sum()),
    "max_pool image.npy --kernel-size 3,2": X.max(0).reshape(1, 1, 1, 2, 2).max(-1),
    "avg_pool image.npy --kernel-size 5,4 --padding 1,0": np.full((1, 1, 1, 1), X.sum() / 20),
    "avg_pool image.npy --kernel-size 5,4 --padding 1,0 --count-padding=false": np.full(
        (1, 1, 1, 1), X.mean()
    ),
    "resample image.npy --size 1 --method area": np.full((1, 1, 1, 1), X.mean()),
    "cross_entropy x.npy ids.npy --ignore-index -1 --reduction none": (LOG_TOTAL - X)[range(3), IDS],
}


@pytest.mark.parametrize("device", ["cpu_ref", "cpu_omp"])
@pytest.mark.parametrize("line", CASES)
def test_agrees_with_numpy(line, device):
    files = {
        "x": X,
        "ids": IDS,
        "mask": MASK,
        "weights": WEIGHTS,
        "a,b:c": WEIGHTS,
        "shift": SHIFT,
        "holes": HOLES,
        "image": X[None, None],
    }
    for name, array in files.items():
        np.save(f"{name}.npy", array)
    result = array_of(*line.split(), "--device", device)
    np.testing.assert_allclose(result, CASES[line], rtol=1e-13, strict=True)


@pytest.mark.parametrize(("order", "text"), [("tree", "16777220\n"), ("exact", "16777222\n")])
def test_orders(order, text):
    np.save("x.npy", np.float32([2**24, 1, 1, 1, 1, 1, 1]))
    assert text_of("sum", "x.npy", "--order", order) == text


def test_integer_operands_lose_no_bits():
    np.save("x.npy", np.uint64([1]))
    assert text_of("sum", "x.npy", "--map", f"add:{2**64 - 3}") == f"{2**64 - 2}\n"


def test_an_earlier_value_must_be_known_and_yields_to_a_file():
    np.save("x.npy", [1, 2])
    assert "latest value is 'after1'" in complaint_of("sum", "x.npy", "--map", "abs,mul:after2", status=2)
    with open("after0", "wb") as file:
        np.save(file, 10)
    assert text_of("sum", "x.npy", "--map", "mul:after0") == "30\n"


def test_digits():
    path = data_file("arrays/digits.npy")
    assert_same(array_of("sum", path, "--axis", "0"), np.load(path).sum(0))


def test_sea_temperatures():
    path = data_file("arrays/sst.npy")
    np.save("area.npy", np.cos(np.radians(np.load(data_file("arrays/sst_lat.npy"))))[:, None])
    assert text_of("mean", path) == "nan\n"
    assert float(text_of("mean", path, "--skip-nan")) == pytest.approx(12.99408, rel=1e-5)
    weighted = text_of("mean", path, "--skip-nan", "--weights", "area.npy")
    assert float(weighted) == pytest.approx(17.62197, rel=1e-5)


def test_a_scale_factor_for_each_axis():
    np.save("image.npy", np.arange(64, dtype=np.float32).reshape(1, 1, 8, 8))
    assert array_of("resample", "image.npy", "--scale-factor", "0.125,0.25").tolist() == [[[[0, 4]]]]
    assert array_of("resample", "image.npy", "--scale-factor", "0.5").shape == (1, 1, 4, 4)
