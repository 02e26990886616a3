"""Follow TensorFlow 1's sessions. No op is ever added to the script's graph: that would move its seeds."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.core.patching import wrapped
from linreg_tb.graphs.capture import Captured, derivatives_of
from linreg_tb.graphs.differentiation import derivatives_in
from linreg_tb.graphs.ops import WRITING, reached
from linreg_tb.watching.followed import SMALL_STATE, FollowedModel
from linreg_tb.watching.hooks.owners import Owners
from linreg_tb.watching.models import Models

# isort: split
from tensorflow.python.client.session import BaseSession  # after the quiet import above

MOST_PLANS = 1_000  # a script that makes new ops at every step has a new plan each time
RESTARTS = "The variables are set back to a start inside the training loop. Initialise them once, before it."


@dataclass(frozen=True, eq=False)
class Plan:
    """What one call of `Session.run` does. The keys of inputs and variables are their names."""

    graph: Any
    fetched: list[Any]  # ops
    ops: set[Any]
    fed: list[Any]  # tensors
    drawn: list[Any]  # from an iterator or a queue
    variables: dict[str, Any]
    writes: set[Any]  # the ops that change the trainable ones
    descends: bool
    owners: Owners

    @classmethod
    def of(cls, graph: Any, fetches: list[Any], fed: list[Any], owners: Owners) -> "Plan":
        fetched = [getattr(each, "op", each) for each in map(graph.as_graph_element, fetches)]
        fed = [graph.as_graph_element(each) for each in fed]
        ops = _needed(fetched, fed)
        known = graph.get_collection("variables") + graph.get_collection("local_variables")
        variables = {each.op.name: each for each in known if each.op in ops}
        trainable = {each.op for each in variables.values() if each.trainable}
        writes = [op for op in ops if WRITING.match(op.type) and op.inputs and op.inputs[0].op in trainable]
        descends = any(
            op.inputs[0].op in _needed([each.op for each in op.inputs[1:]], fed) for op in writes[:3]
        )
        drawn = [each for op in sorted(ops, key=_made) if _draws(op) for each in op.outputs]
        descends |= any("Apply" in op.type for op in writes)
        return cls(graph, fetched, ops, fed, drawn, variables, set(writes), descends, owners)

    @cached_property
    def written(self) -> set[str]:
        return {op.inputs[0].op.name for op in self.writes}

    @cached_property
    def place_of_loss(self) -> int | None:
        """Among what is fetched. The kit does not ask for it: that might change the last digits."""
        losses = {each.loss.partition(":")[0] for each in derivatives_in(self.graph)}
        return next((place for place, op in enumerate(self.fetched) if op.name in losses), None)

    def captured(self, inputs: Collection[Any], names: Mapping[Any, str]) -> tuple[Captured, dict[Any, str]]:
        """The ops that ran, and the loss, which the update need not read. All that is fed is an input."""
        given = [*self.fed, *self.drawn]
        ends = [
            *(op for op in self.fetched if not op.outputs or op.outputs[0].dtype != tf.string),
            *self._losses(),
        ]
        ops = sorted(_needed(ends, given), key=_made)
        whole = self.graph.as_graph_def(add_shapes=True)
        graph_def = tf.compat.v1.GraphDef(versions=whole.versions, library=whole.library)
        nodes = {each.name: each.name.replace(":0", "").replace(":", "_") for each in given}
        for tensor in given:
            node = graph_def.node.add(name=nodes[tensor.name], op="Placeholder")
            node.attr["dtype"].type = tensor.dtype.as_datatype_enum
            node.attr["_output_shapes"].list.shape.add().CopyFrom(tensor.shape.as_proto())
        wanted = {op.name for op in ops} - set(nodes.values())
        for node in (each for each in whole.node if each.name in wanted):
            node.input[:] = [nodes.get(each, each) for each in node.input]
            graph_def.node.append(node)
        captured = Captured(
            graph_def,
            variables={name: names.get(name, "") for name in self.variables},
            trainable=frozenset(),
            outputs=tuple(op.name for op in ends),
            is_function=False,
            derivatives=derivatives_of(self.graph),
            lines={"": self.owners.lines_in(self.graph, [*ops, *(each.op for each in given)])},
        )
        return captured, nodes | {name: name for name in self.variables}

    def _losses(self) -> list[Any]:
        """The one that was differentiated; or else the numbers that the graph computes and nothing reads."""
        tensor, given = self.graph.get_tensor_by_name, [*self.fed, *self.drawn]
        for derivative in derivatives_in(self.graph):
            if any(tensor(each).op in self.ops for each in derivative.gradients.values()):
                return [tensor(derivative.loss).op]
        found = []
        for op in self.graph.get_operations():
            result = op.outputs[0] if op.outputs else None
            if result is not None and result.dtype.is_floating and not result.shape.rank and op.type in _ENDS:
                behind = _needed([op], given)
                learned = any(each.name in self.written for each in behind)
                if learned and not any(
                    each.type == "Placeholder" or WRITING.match(each.type) for each in behind
                ):
                    found.append(op)
        return found


_ENDS = ("Mean", "Sum", "RealDiv", "Mul", "Add", "AddV2", "Square", "Pow", "Sqrt", "L2Loss", "Neg", "Abs")


class SessionHooks:
    def __init__(self, models: Models, owners: Owners) -> None:
        self._context, self._models, self._owners = models.context, models, owners
        self._plans: dict[Any, Plan] = {}
        self._trainings: list[tuple[Any, Plan, FollowedModel]] = []  # each with its session and first plan

    def hook(self, hooks: ExitStack) -> None:
        hooks.enter_context(wrapped(BaseSession, "run", self._run))
        hooks.enter_context(wrapped(BaseSession, "close", self._close))

    def _run(
        self, original: Any, session: Any, fetches: Any, feed_dict: Any = None, *more: Any, **named: Any
    ) -> Any:
        plan = model = None
        if self._context.listening:
            with self._context.own_work():
                plan, model = self._before(session, fetches, feed_dict or {})
        if not (plan and model):
            return original(session, fetches, feed_dict, *more, **named)
        if not model.wants_next:
            result = original(session, fetches, feed_dict, *more, **named)
            model.count += 1
            return result
        number, values, drawn = model.count, {}, []
        with self._context.own_work(model.notes):
            others = (plan.variables.keys() & model.sightings.start.keys()) - set(model.parameters)
            state = [name for name in sorted(others) if not number or _is_small(plan.variables[name])]
            values = model.read([*model.parameters, *state])
        if plan.drawn:  # fetched in the same run, so nothing more is drawn
            result, drawn = original(session, (fetches, plan.drawn), feed_dict, *more, **named)
        else:
            result = original(session, fetches, feed_dict, *more, **named)
        with self._context.own_work(model.notes):
            model.begin_step(values or None)
            batch = _arrays(plan.fed, (feed_dict or {}).values()) | _arrays(plan.drawn, drawn)
            place = plan.place_of_loss
            loss = math.nan if place is None else float(np.sum(tf.nest.flatten(result)[place]))
            model.take_batch(number, batch, {name: values[name] for name in state}, loss)
        return result

    def _before(self, session: Any, fetches: Any, feeds: Any) -> tuple[Plan | None, FollowedModel | None]:
        flat = tf.nest.flatten(fetches, expand_composites=True)
        key = (
            session.graph,
            *(each if isinstance(each, str) else id(each) for each in (*flat, None, *feeds)),
        )
        if key not in self._plans:
            if len(self._plans) > MOST_PLANS:
                self._plans.clear()
            try:
                self._plans[key] = Plan.of(session.graph, flat, list(feeds), self._owners)
            except (KeyError, TypeError, ValueError):  # the run will say what is wrong with them
                return None, None
        plan = self._plans[key]
        own = [
            (first, each) for owner, first, each in self._trainings if owner is session and not each.closed
        ]
        if not plan.descends:
            for first, model in own:
                if plan.written & first.written:  # started again, or restored
                    self._restart(model)
                elif feeds and model.seeks_test_rows and first.written & plan.variables.keys():
                    model.take_rows(_arrays(plan.fed, feeds.values()))
            return None, None
        for first, model in own:
            if plan.written & first.written:
                if plan.writes != first.writes:
                    model.step_differs(model.count)
                return plan, model
        return plan, self._follow(session, plan)

    def _restart(self, model: FollowedModel) -> None:
        """Twice after a single step, it is no new training, but a mistake in the one that goes on."""
        if [each.count for _, _, each in self._trainings[-2:]] == [1, 1]:
            model.notes.append(RESTARTS)
        elif RESTARTS not in model.notes:
            model.close()

    def _follow(self, session: Any, plan: Plan) -> FollowedModel | None:
        def read(keys: Sequence[str]) -> dict[str, Any]:
            return dict(zip(keys, session.run([plan.variables[key] for key in keys]), strict=True))

        parameters = {name: each for name, each in plan.variables.items() if each.trainable}
        if model := self._models.follow(parameters, read, {}):
            self._trainings.append((session, plan, model))
            model.take_graph(plan, list(plan.variables), self._models.names_of(plan.variables))
        return model

    def _close(self, original: Any, session: Any) -> Any:
        for owner, _, model in self._trainings:
            if owner is session:
                model.close()
        return original(session)


def _needed(ends: Iterable[Any], given: list[Any]) -> set[Any]:
    known = {each.name for each in given}

    def needs(op: Any) -> list[Any]:
        sources = [] if _draws(op) else [each.op for each in op.inputs if each.name not in known]
        return [*sources, *op.control_inputs]

    return reached(ends, needs)


def _draws(op: Any) -> bool:
    return bool(op.type.startswith(("IteratorGetNext", "QueueDequeue")))


def _made(op: Any) -> int:
    return int(op._id)


def _is_small(variable: Any) -> bool:
    return bool((variable.shape.num_elements() or 0) <= SMALL_STATE)


def _arrays(tensors: list[Any], values: Iterable[Any]) -> dict[str, Any]:
    """Copies, since a script may shuffle its arrays in place."""
    return {
        each.name: np.array(value, each.dtype.as_numpy_dtype)
        for each, value in zip(tensors, values, strict=False)
    }
