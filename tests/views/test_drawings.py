"""What a run stores for its views, against the model itself."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from toys import Toy, toys

from linreg_tb.runs.drawings.inputs import Inputs
from linreg_tb.views.assets import pack
from linreg_tb.views.scene import scene


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3)), max_size=6),
    st.integers(1, 2),
    st.sampled_from([np.float32, np.float64]),
    st.integers(0, 99),
)
def test_powers_and_products_are_traced_back_to_their_inputs(more, count, dtype, seed):
    random = np.random.default_rng(seed)
    powers = random.permutation(np.array([(1, 0), (0, 1)][:count] + more)[:, :count])
    made = lambda values: np.prod(values[:, None] ** powers, axis=2)  # noqa: E731
    values = random.normal(size=(30, count))
    inputs = Inputs.of(made(values).astype(dtype).astype(float))
    assert len(inputs.columns) == count
    order = powers[inputs.columns].argmax(axis=1).argsort()
    assert_allclose(inputs.along(), made(inputs.along()[:, inputs.columns][:, order]))


def test_three_columns_of_their_own_are_no_curve():
    assert Inputs.of(np.random.default_rng(0).normal(size=(30, 3))) is None


@pytest.mark.parametrize("name", ["wave", "xor", "thirds"])
def test_the_grid_is_the_loss_on_the_plane_that_holds_most_of_the_path(name):
    toy = toys()[name]
    arrays, path = toy.snapshot().arrays, toy.trace.parameters
    *directions, origin = arrays["plane_basis"]
    xs, ys = arrays["plane_ticks"]
    theta = origin + xs[3] * directions[0] + ys[7] * directions[1]
    assert_allclose(arrays["plane_loss"].reshape(len(ys), -1)[7, 3], toy.landscape.loss(theta))
    squares = np.linalg.svd(path - path[-1], compute_uv=False) ** 2
    held = np.sum(((path - path[-1]) @ np.transpose(directions)) ** 2, axis=0)
    assert_allclose(arrays["plane_shares"], held / squares.sum())
    assert held.sum() > 0.998 * squares[:2].sum()  # nearly all that the best plane holds
    shadows = origin + arrays["plane_path"][arrays["frames"]] @ directions
    assert_allclose(arrays["plane_under"], toy.landscape.loss(shadows))


def test_what_the_hidden_units_add_is_their_output_times_their_weight():
    toy = toys()["wave"]
    arrays, theta = toy.snapshot().arrays, toy.trace.parameters[-1]
    x = np.linspace(arrays["probe"][0], arrays["probe"][-1], 60)
    added = toy.landscape.layers(theta, x)[1] * toy.landscape.layout.split(theta)["W1"].T
    assert_allclose(arrays["unit_parts"][-1].reshape(6, -1), added.T, atol=1e-5)


def test_a_model_with_no_hidden_layer_has_no_units():
    X = np.random.default_rng(0).normal(size=(20, 2))
    assert "units" not in Toy("plane", X, X[:, 0], steps=5).snapshot().arrays


@pytest.mark.parametrize(("final", "most"), [(True, 250), (False, 30)])
def test_a_large_model_costs_little_work_and_room(final, most):
    random = np.random.default_rng(0)
    toy = Toy("large", random.random((4, 784)), np.arange(4.0), (100,), tuple("0123456789"), steps=9)
    toy.landscape.cost, toy.landscape.asked = 1e8, 0
    snapshot = toy.snapshot(final=final)
    assert toy.landscape.asked <= most
    assert len(snapshot.to_bytes()) < 50_000 and len(pack(scene(snapshot))) < 100_000


@pytest.mark.parametrize("lr", [0.0, np.nan, 1e200])
def test_a_path_that_stands_still_or_breaks_at_once_has_a_surface(lr):
    X = np.random.default_rng(0).normal(size=(20, 3))
    surface = scene(Toy("stuck", X, X[:, 0], (2,), lr=lr, steps=5).snapshot())["surface"]
    assert np.ptp(surface["grid"]["loss"]) > 0


def test_inputs_that_are_no_table_have_only_a_surface_and_curves():
    toy = Toy("untabled", np.eye(3), np.ones(3), steps=5)
    toy.train = None
    drawn = scene(toy.snapshot())
    assert (drawn["fit"], len(drawn["frames"]), drawn["surface"]["size"]) == (None, 6, 4)
