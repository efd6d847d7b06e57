"""Coverage-guided fuzzing of the two readers. Needs `pip install atheris`.

    python tools/fuzz.py model -max_total_time=600
    python tools/fuzz.py table -max_total_time=600

The other arguments are libFuzzer's. The corpus is kept in build/fuzz, so a later run goes on from
it. A reader may refuse with ValueError; any other exception, crash or hang is a finding, which is
saved beside the corpus. Name that file as the only argument after the reader to repeat it.

GCC's sanitizers hide the coverage from Atheris. So fuzz without them, and then replay the corpus:

    tools/sanitize.sh address python tools/fuzz.py model -runs=0
"""

import gzip
import io
import json
import random
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import atheris
import numpy as np
import pandas as pd

import fewfit

ROOT = Path(__file__).resolve().parents[1]
ODD_VALUES = [
    *(0, 1, -1, 2, 7, 2**31, 2**63, -(2**63), 10**400, 0.5, 1e308, -1e308, 5e-324, True, None),
    *("", "x", "\0", "\ud800", "category", "date", [], {}, [[]]),
    *({"$float": text} for text in ("nan", "inf", "-inf")),
    *({"shape": shape, "values": []} for shape in ([0], [0, 2**40], [2**40, 0], [-1, 0])),
]
TABLES = [
    b"a,b,c\n1,2.5,x\n3,NA,y\n4,1e3,x\n",
    "﻿Title\r\n\r\nday;flow (m³/h);ok\r\n;m/s;\r\n13.04.2021;1.234,5;ja\r\nTotal;2,5;\r\n".encode(),
    b'id\tnote\twhen\n007\t"a\nb"\t2021-03-04T10:00:00+01:00\n008\t\t2021-03-05 11:00\n',
    b"#  x   y\n 1.0  50%\n 2.0  $3\n",
    b"n,balance\n" + b"".join(b"%d,(%d.5)\n%d,%d\n" % (i, i, i, i) for i in range(8)),
    b"sep=|\nt|d\n10:15:00|03/04/2021\n11:00|03/14/2021\n",
]


def use_model(path: Path) -> None:
    """A file that loads must also be safe to use."""
    from fewfit.base import TableModel
    from fewfit.exporting import LANGUAGES

    model = fewfit.load(path)
    uses: list[Callable[[], Any]] = [model.describe, lambda: fewfit.save(model, path)]
    uses.append(lambda: fewfit.export(model, LANGUAGES[path.stat().st_size % len(LANGUAGES)]))
    if isinstance(model, TableModel):
        rows = rows_for(model.model_.schema)
        methods = [m for m in ("predict", "predict_proba", "transform") if hasattr(model, m)]
        uses += [model.used_columns, *(lambda m=m: getattr(model, m)(rows) for m in methods)]
    if hasattr(model, "forecast"):
        uses.append(lambda: model.forecast(3))
    if hasattr(model, "simulate"):
        uses += [lambda k=k: model.simulate(np.ones((80, k)), np.ones(50)) for k in (1, 2)]
    for use in uses:
        with suppress(ValueError):
            use()


def rows_for(schema: Any) -> pd.DataFrame:
    cells = {"number": [0.0, -1e6, None], "date": ["2020-01-01", "1900-01-01", None]}
    rows = pd.DataFrame(
        {
            j: cells.get(column.kind, [*column.categories[:1], None, "new", "new"][:3])
            for j, column in enumerate(schema.columns)
        }
    )
    return rows.set_axis(schema.names, axis=1) if schema.named else rows


def places(node: Any) -> Iterator[tuple[Any, Any]]:
    """(container, key) of each value, with only the ends of long lists."""
    if isinstance(node, dict | list):
        keys = list(node) if isinstance(node, dict) else range(len(node))
        for key in keys if isinstance(node, dict) or len(keys) < 4 else (*keys[:2], keys[-1]):
            yield node, key
            yield from places(node[key])


def mutate_json(data: bytes, max_size: int, seed: int) -> bytes:
    """Changed bytes seldom stay JSON, so most changes are made to the parsed document."""
    rng = random.Random(seed)
    with suppress(ValueError, IndexError, RecursionError):
        if rng.random() < 0.95:
            document = json.loads(data)
            found = list(places(document))
            (node, key), (other, other_key) = rng.choice(found), rng.choice(found)
            value, kind = node[key], rng.randrange(6)
            if kind == 0:
                del node[key]
            elif kind == 1:
                node[key] = json.loads(json.dumps(other[other_key]))
            elif kind < 4 and isinstance(value, int | float):
                node[key] = rng.choice([value + 1, value - 1, -value, value * 1000])
            elif kind < 4 and isinstance(value, list):
                node[key] = rng.choice([value * 2, value[::-1], value[1:]])
            else:
                node[key] = rng.choice(ODD_VALUES)
            return json.dumps(document).encode()[:max_size]
    return atheris.Mutate(data, max_size)


def table_seeds() -> list[bytes]:
    frame = pd.read_csv(io.BytesIO(TABLES[0]))
    workbook = io.BytesIO()
    frame.to_excel(workbook, index=False)
    return [*TABLES, gzip.compress(TABLES[0]), frame.to_parquet(), workbook.getvalue()]


def main() -> None:
    reader, *options = sys.argv[1:]
    home = ROOT / "build" / "fuzz" / reader
    (home / "corpus").mkdir(parents=True, exist_ok=True)
    if reader == "model":
        seeds = [path.read_bytes() for path in sorted((ROOT / "tests/fixtures").glob("*.json"))]
    else:
        seeds = table_seeds()
    for i, seed in enumerate(seeds):
        (home / "corpus" / f"seed{i}").write_bytes(seed)
    warnings.simplefilter("ignore")

    with tempfile.TemporaryDirectory() as folder:

        def test(data: bytes) -> None:
            path = Path(folder) / "input"
            path.write_bytes(data)
            with suppress(ValueError):
                use_model(path) if reader == "model" else fewfit.read_table(path)

        # Imports must not count as a hang.
        for seed in seeds:
            test(seed)
        corpus = [str(home / "corpus")] if all(o.startswith("-") for o in options) else []
        arguments = [
            sys.argv[0],
            "-timeout=20",
            "-max_len=200000",
            f"-artifact_prefix={home}/",
            *options,
            *corpus,
        ]
        atheris.Setup(
            arguments, test, **({"custom_mutator": mutate_json} if reader == "model" else {})
        )
        atheris.Fuzz()


if __name__ == "__main__":
    # fewfit imports its modules on first use, so this must stay open.
    with atheris.instrument_imports(include=["fewfit"]):
        main()
