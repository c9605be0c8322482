import gymnasium
import pytest

import mdpgym

COIN = mdpgym.HMM([1], [[1]], [[0.5, 0.5]])


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda huge: gymnasium.make("mdpgym/Forest-v0", fire=huge), "fire"),
        (lambda huge: mdpgym.solve(mdpgym.model_of("mdpgym/Economy-v0"), tol=huge), "tol"),
        (lambda huge: COIN.baum_welch([0, 1], tol=huge), "tol"),
    ],
)
def test_an_integer_too_large_for_a_float_is_an_input_error(call, name):
    with pytest.raises(mdpgym.InputError, match=f"{name} is 1000"):
        call(10**400)


@pytest.mark.parametrize("seed", [-1, 0.5, "one"])
def test_every_model_refuses_a_bad_seed_by_name(seed):
    for call in (
        lambda: COIN.sample(3, seed=seed),
        lambda: mdpgym.HMM.fit([0, 1], 1, seed=seed),
        lambda: mdpgym.MarkovChain([[1]]).sample(3, seed=seed),
    ):
        with pytest.raises(mdpgym.InputError, match="seed is"):
            call()
