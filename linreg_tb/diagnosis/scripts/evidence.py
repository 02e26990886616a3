"""What is known of a watched training, for the checks to read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Step, Trace
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import Op, Tensor
from linreg_tb.quadratic.bowl import Bowl


@dataclass(frozen=True)
class Rate:
    value: float  # at the first step
    line: int | None  # that sets it
    tensor: Tensor


@dataclass(frozen=True, eq=False)
class Evidence:
    graph: GraphLandscape  # its `state` is that of step 0
    bowl: Bowl | None  # where the loss is quadratic, and all its rows were seen
    trace: Trace
    steps: Sequence[Step]  # some of the trace's, with `batch` and `state` keyed by the flow's ops
    last_state: Mapping[Op, object]  # every variable at the end, the optimiser's included
    settings: Settings  # `lr`, `optimizer`, `momentum` and `batch_size`, as far as they are known
    rate: Rate | None
    all_rows_seen: bool
    loss_is_assumed: bool  # nothing was differentiated, and no scalar's gradient matches the update
    update_is_replayable: bool  # `graph.descend` made the same first step as the script
    unused: Mapping[str, int | None]  # variables that were differentiated by but never read, with their lines
    error: BaseException | None  # that ended the script
    script_line: Callable[[str, int], int | None]  # a file's line as one of the script, if it is one
