"""Changes that fit a network for a feedback loop."""

import numpy as np
import pytest

from fewfit._core import Execution
from fewfit.dynamics.networks import with_room
from fewfit.gmdh.model import Input, Network, Node

X = np.linspace(-1, 1, 4001)[:, None]


def square_of_double(low, high):
    """(2·x)², with these clamps on 2·x, and one on the square that the rows just reach."""
    x = Input(0, 0.0, 1.0, False, -np.inf, np.inf, 0.0, 0.0)
    double = Node(0, 0, (0, 2, 0, 0, 0, 0), False, low, high, 0.0)
    square = Node(1, 1, (0, 0, 0, 0, 1, 0), False, -10.0, 4.0, 1.0)
    return Network((x,), (double, square), 0.0)


def at(network, *values):
    return network.compiled.predict(np.array(values)[:, None], Execution(1))


def test_a_clamp_that_the_rows_barely_reach_gets_room_for_a_larger_swing():
    tight = square_of_double(-2.0, 1.999)
    assert at(tight, -1.2, 1.2) == pytest.approx([4, 1.999**2])
    assert at(with_room(tight, X), -1.2, 0.5, 1.2) == pytest.approx([5.76, 1, 5.76])


def test_a_clamp_that_models_a_limit_stays():
    roomy = with_room(square_of_double(-2.0, 1.0), X)
    assert at(roomy, -1.2, 0.8, 1.2) == pytest.approx([5.76, 1, 1])


def test_room_is_still_bounded_and_is_not_taken_away():
    roomy = with_room(square_of_double(-50.0, 2.0), X)
    assert [(node.low, node.high) for node in roomy.nodes] == [(-50, 4), (-10, 6)]
