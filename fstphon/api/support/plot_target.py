"""`check_plot_target`, which validates the parameter `plot`: a path, or a matplotlib `Axes` to draw on."""

from fstphon.core.errors import FstphonError
from fstphon.core.messages import Parameter
from fstphon.formats import FilePath, check_output


def check_plot_target(plot: object) -> None:
    """Check that `plot` is None, one `Axes`, or a path that `check_output` accepts."""
    if plot is None or isinstance(plot, FilePath):
        check_output(plot, "plot")
        return

    from matplotlib.axes import Axes

    if not isinstance(plot, Axes):
        raise FstphonError(
            Parameter("plot") + f" must be a path or one matplotlib Axes; got {type(plot).__name__}"
        )
