"""nn.RNN, nn.GRU, nn.LSTM and their cells."""

import pytest
import torch
from axfold.torch import reproducible
from sameness import MODES, noise, same_bits
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.utils._pytree import tree_leaves

LENGTHS = [2, 5, 4]


def run_packed(layer, x):
    out, state = layer(pack_padded_sequence(x, LENGTHS, batch_first=True, enforce_sorted=False))
    return pad_packed_sequence(out, batch_first=True)[0], state


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (nn.LSTM, {"bidirectional": True}),
        (nn.LSTM, {"proj_size": 3, "bias": False}),
        (nn.GRU, {"bidirectional": True}),
        (nn.RNN, {}),
        (nn.RNN, {"nonlinearity": "relu", "bias": False}),
    ],
)
def test_a_sequence_keeps_its_bits_packed_alone_and_in_every_mode(kind, options):
    layer = kind(4, 6, 2, batch_first=True, **options)
    (x,) = noise((3, 5, 4))

    def run():
        results = tree_leaves([run_packed(layer, x), layer(x)])
        return results, torch.autograd.grad(sum(each.sum() for each in results), list(layer.parameters()))

    with reproducible():
        found = run()
        for mode in MODES:
            with mode():
                assert all(map(same_bits, tree_leaves(run_packed(layer, x)), found[0]))
                assert same_bits(layer(x[2, :4])[0], found[0][0][2, :4])
    torch.testing.assert_close(found, run(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_inputs_and_states_get_two_orders_of_gradients(kind):
    layer = kind(4, 6, bidirectional=True).double()
    inputs = [each.requires_grad_() for each in noise((3, 5, 4), (2, 3, 6), dtype=torch.float64)]
    x, h = inputs

    def run():
        packed = pack_padded_sequence(x, LENGTHS, batch_first=True, enforce_sorted=False)
        out, state = layer(packed, (h, h) if kind is nn.LSTM else h)
        loss = sum(each.square().sum() for each in tree_leaves([out.data, state]))
        first = torch.autograd.grad(loss, inputs, retain_graph=True)
        again = torch.autograd.grad(loss, inputs, create_graph=True)
        return first, torch.autograd.grad(sum(each.square().sum() for each in again), inputs)

    with reproducible():
        found = run()
    torch.testing.assert_close(found, run())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(
    ("kind", "cell_kind"), [(nn.LSTM, nn.LSTMCell), (nn.GRU, nn.GRUCell), (nn.RNN, nn.RNNCell)]
)
def test_cells_have_the_bits_of_a_layer(kind, cell_kind, dtype):
    layer, cell = kind(4, 6), cell_kind(4, 6)
    cell.load_state_dict({name.removesuffix("_l0"): value for name, value in layer.state_dict().items()})
    (x,) = noise((5, 3, 4))
    with reproducible(), torch.autocast("cpu", enabled=dtype is torch.bfloat16):
        last, state = layer(x)[0][-1], None
        with torch.no_grad():
            for step in x:
                state = cell(step, state)
    assert last.dtype is dtype
    assert same_bits(tree_leaves(state)[0], last)


def test_dropout_falls_between_layers_and_follows_the_seed():
    layer = nn.GRU(4, 6, 2, dropout=0.5)
    (x,) = noise((5, 3, 4))
    with reproducible():
        found = []
        for mode in MODES:
            torch.manual_seed(0)
            with mode():
                found.append(layer(x)[1])
        undropped = layer.eval()(x)[1]
    assert all(same_bits(each, found[0]) for each in found)
    assert same_bits(found[0][0], undropped[0])
    assert not same_bits(found[0][1], undropped[1])


def test_a_state_of_another_batch_is_an_error():
    with reproducible(), pytest.raises(RuntimeError, match="batch size 3 doesn't match"):
        nn.GRUCell(4, 6)(torch.ones(3, 4), torch.ones(1, 6))


@pytest.mark.parametrize("mode", MODES)
def test_a_lazily_negated_input_keeps_its_sign(mode):
    lazy = torch.complex(*noise((5, 2, 3), (5, 2, 3))).conj().imag
    with reproducible(), mode():
        for layer, x in (nn.GRU(3, 4), lazy), (nn.LSTMCell(3, 4), lazy[0]):
            assert x.is_neg()
            assert same_bits(layer(x)[0], layer(x.resolve_neg())[0])
