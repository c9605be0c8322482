import pytest
from matplotlib import pyplot

import mdpgym

ECONOMY = mdpgym.model_of("mdpgym/Economy-v0")
PLOTS = {
    "values": lambda: mdpgym.plot_values(ECONOMY, [1, 2, 3]),
    "policy": lambda: mdpgym.plot_policy(ECONOMY, [0, 1, 2]),
    "convergence": lambda: mdpgym.plot_convergence(mdpgym.solve(ECONOMY, keep_iterates=True)),
    "memory": lambda: mdpgym.plot_memory_curve(mdpgym.memory_curve(ECONOMY, [1])),
}


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_without_axes_is_one_that_pyplot_shows(name):
    figure = PLOTS[name]().figure
    assert pyplot.gcf() is figure
    pyplot.close(figure)
