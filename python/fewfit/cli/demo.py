from fewfit.cli.discover import ReportOutput, present
from fewfit.cli.options import Json, ModelOutput
from fewfit.cli.output import note

# In astronomical units, Earth's masses, kilometres and days.
_PLANETS = {
    "distance": [0.387, 0.723, 1.0, 1.524, 5.203, 9.537, 19.19, 30.07],
    "mass": [0.055, 0.815, 1.0, 0.107, 317.8, 95.2, 14.5, 17.1],
    "radius": [2440, 6052, 6371, 3390, 69911, 58232, 25362, 24622],
    "period": [87.97, 224.7, 365.26, 686.98, 4332.6, 10759, 30687, 60190],
}


def command(html: ReportOutput = None, output: ModelOutput = None, json: Json = False) -> None:
    """Run discover on the eight planets, and see it find Kepler's third law."""
    import pandas as pd

    from fewfit.discovery import discover
    from fewfit.text import aligned

    table = pd.DataFrame(_PLANETS)
    note(f"What sets the length of a planet's year?\n\n{aligned(table)}\n")
    present(discover(table, "period", verbose=True), html, output, json)
    note("\nTry your own table: fewfit discover data.csv --target NAME --html report.html")
