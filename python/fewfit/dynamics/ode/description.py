"""What a fitted system says about itself."""

import numpy as np
import pandas as pd

from fewfit.description import Block, Description, Equations, Paragraph, Picture, Pictures, Table
from fewfit.dynamics.ode.equilibria import equilibria
from fewfit.dynamics.ode.system import ODESystem
from fewfit.formula.expression import Call, Derivative, Expr, Number, Parameter, leaves
from fewfit.formula.fitting import cautions
from fewfit.formula.program import Output, Program
from fewfit.formula.substitution import substitute
from fewfit.formula.text import expression_text
from fewfit.text import cell, counted, listed, span


def printed(system: ODESystem, rates: list[Expr] | tuple[Expr, ...]) -> Program:
    """One equation for each measured state, with a rate written as a derivative."""
    measured, time = system.layout.measured, system.layout.time
    hidden = list(system.variables.values())[len(measured) : len(rates)]
    derivatives = {
        rate: Derivative(name, 1, time) for rate, name in zip(hidden, measured, strict=False)
    }
    return Program(
        [
            Output(name, substitute(rate, derivatives), left=Derivative(name, system.order, time))
            for name, rate in zip(measured, rates[-len(measured) :], strict=True)
        ]
    )


def constants_table(system: ODESystem) -> pd.DataFrame:
    """With the term in which each constant first stands."""
    terms: dict[str, str] = {}
    for output in printed(system, system.rates).outputs:
        body = output.body
        for term in body.arguments if isinstance(body, Call) and body.op == "+" else [body]:
            for leaf in leaves(term):
                if isinstance(leaf, Parameter):
                    terms.setdefault(leaf.name, expression_text(term))
    constants = system.constants
    columns = {"value": constants.values, "standard_error": constants.standard_errors}
    frame = pd.DataFrame(columns, pd.Index(constants.names, name="constant", dtype=object))
    return frame.assign(term=[terms.get(name, "") for name in constants.names])


def has_dynamics(system: ODESystem) -> bool:
    return any(rate != Number(0) for rate in system.rates)


def warnings_of(system: ODESystem) -> list[str]:
    """What a user must know before trusting the fit."""
    notes = cautions(system.constants.converged, system.constants.confounded)
    for j, name in enumerate(system.layout.measured):
        places = system.outliers[system.outliers[:, 2] == j, :2]
        rows = [f"row {row}" + f" of run {run}" * (len(system.starts) > 1) for run, row in places]
        if rows:
            notes.append(
                f"{name!r} lies far off its trajectory in {listed(rows)}: fitted as a gap."
            )
    return notes


def description(system: ODESystem, subject: object) -> Description:
    layout = system.layout
    blocks: list[Block] = [Equations(printed(system, system.fitted_rates))]
    if system.constants.names:
        if system.given:
            blocks.append(Equations(printed(system, system.rates), heading="As given:"))
        blocks.append(_constants(system))
    for k, rival in enumerate(system.rivals):
        heading = "or:" if k else "The data cannot tell these equations from:"
        blocks.append(Equations(printed(system, rival), digits=3, heading=heading))
    blocks.append(Paragraph(_findings(system)))
    if has_dynamics(system) and not layout.read:
        rest = equilibria(system, np.empty(0)).iloc[:, :-1]
        blocks += [Table(rest, "Equilibria in and near the measured ranges")] if len(rest) else []
        caption = "Where the equations lead from each state."
        blocks += [Pictures([Picture("ode.phase_plane", subject, caption)])] * (
            len(system.states) <= 2
        )
    if notes := warnings_of(system):
        blocks.append(Paragraph(notes, "caution"))
    return Description("Differential equations", blocks)


def _constants(system: ODESystem) -> Table:
    table = constants_table(system)
    columns = {
        "constant": table.index,
        **({} if system.given else {"in": table["term"]}),
        "value": [expression_text(Number(value)) for value in table["value"]],
        "standard error": [cell(float(f"{error:.2g}")) for error in table["standard_error"]],
    }
    return Table(pd.DataFrame(columns), numeric=[len(columns) - 2, len(columns) - 1])


def _findings(system: ODESystem) -> list[str]:
    layout = system.layout
    found_none = not (system.given or has_dynamics(system))
    lines = ["No dynamics: no term explains more than chance would."] * found_none
    ranges = zip(layout.measured, system.low, system.high, system.noise, strict=False)
    lines.append(f"From {counted(len(system.starts), 'run')}:")
    lines += [
        f"{name} from {span(a, b)}, with noise of {noise:.2g}" for name, a, b, noise in ranges
    ]
    if disturbed := [
        n for n, size in zip(layout.measured, system.disturbance, strict=True) if size > 0
    ]:
        lines.append(
            f"The equations leave part of the change in {listed(disturbed)} unexplained, so a long "
            "simulation may drift from the data."
        )
    elif has_dynamics(system):
        lines.append("The fit counts all that the equations leave unexplained as that noise.")
    if layout.time_unit:
        origin = ", and counts dates from the first of each run" * bool(layout.clock)
        lines.append(f"{layout.time} is in {layout.time_unit}{origin}.")
    used = [name for name in layout.inputs if name not in system.unused_inputs]
    holds = dict(zip(layout.inputs, layout.held, strict=True))
    for held, how in (True, "keep each sample's value"), (False, "move in lines between samples"):
        names = [name for name in used if holds[name] == held]
        lines += [f"Inputs that {how}: {listed(names)}."] if names else []
    if system.unused_inputs:
        lines.append(f"Inputs that the equations do not use: {listed(system.unused_inputs)}.")
    return lines
