"""Runs the chosen tables and prints them as Markdown."""

import argparse
import importlib
import pkgutil

from benchmarks import harness, suites


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="suites, or tables as suite.table (default: all)")
    parser.add_argument("--list", action="store_true", help="name the tables and stop")
    arguments = parser.parse_args()

    known = [suite.name for suite in pkgutil.iter_modules(suites.__path__)]
    chosen = []
    for name in arguments.names or known:
        suite = name.partition(".")[0]
        if suite in known:
            importlib.import_module(f"{suites.__name__}.{suite}")
        matches = [t for t in harness.TABLES if name in (t.name, t.name.partition(".")[0])]
        if not matches:
            parser.error(f"no suite or table is named {name}; see --list")
        chosen += matches

    if arguments.list:
        print("\n".join(f"{table.name}: {table.caption.splitlines()[0]}" for table in chosen))
        return
    harness.install([peer for table in chosen for peer in table.peers])
    print(harness.machine())
    for table in chosen:
        print(f"\n## {table.name}\n\n{table.caption}\n", flush=True)
        print(harness.markdown(table.measure()), flush=True)


if __name__ == "__main__":
    main()
