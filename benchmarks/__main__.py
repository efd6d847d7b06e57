"""Runs the chosen tables and prints them as Markdown."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from benchmarks import harness, record, suites


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="suites, or tables as suite.table (default: all)")
    parser.add_argument("--list", action="store_true", help="name the tables and stop")
    parser.add_argument("--record", action="store_true", help="write to docs/benchmarks.md too")
    parser.add_argument(
        "--record-from",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="measure nothing, but record what earlier runs printed",
    )
    arguments = parser.parse_args()

    known = [suite.name for suite in pkgutil.iter_modules(suites.__path__)]
    wanted = {name.partition(".")[0] for name in arguments.names}
    is_recording = arguments.record or arguments.record_from is not None
    for suite in known:
        if is_recording or suite in wanted or not wanted:
            importlib.import_module(f"{suites.__name__}.{suite}")
    if arguments.record_from is not None:
        saved = [record.results_in(path.read_text("utf-8")) for path in arguments.record_from]
        if empty := [
            str(p) for p, run in zip(arguments.record_from, saved, strict=True) if not run
        ]:
            parser.error(f"no table under a heading such as ## suite.table in {', '.join(empty)}")
        record.record({name: result for run in saved for name, result in run.items()})
        return

    chosen = [] if arguments.names else list(harness.TABLES)
    for name in arguments.names:
        matches = [t for t in harness.TABLES if name in (t.name, t.name.partition(".")[0])]
        if not matches:
            parser.error(f"no suite or table is named {name}; see --list")
        chosen += matches

    if arguments.list:
        print("\n".join(f"{table.name}: {table.caption.splitlines()[0]}" for table in chosen))
        return
    harness.install([peer for table in chosen for peer in table.peers])
    for table in chosen:
        result = record.Result(harness.markdown(table.measure()), harness.machine())
        print(record.section(table.name, table.caption, result), flush=True)
        if arguments.record:
            record.record({table.name: result})


if __name__ == "__main__":
    main()
