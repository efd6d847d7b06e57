from fewfit.cli.discover import ReportOutput, present
from fewfit.cli.options import Json, ModelOutput
from fewfit.cli.output import note

_NAMES = {
    "bp": "blood_pressure",
    "s1": "cholesterol",
    "s2": "ldl",
    "s3": "hdl",
    "s4": "cholesterol_per_hdl",
    "s5": "log_triglycerides",
    "s6": "glucose",
    "target": "progression",
}


def command(html: ReportOutput = None, output: ModelOutput = None, json: Json = False) -> None:
    """Run discover on the diabetes data that comes with scikit-learn."""
    from sklearn.datasets import load_diabetes

    from fewfit.discovery import discover

    note("What predicts the progression of diabetes after a year? (Data: Efron et al., 2004.)\n")
    table = load_diabetes(as_frame=True, scaled=False).frame.rename(columns=_NAMES)
    present(discover(table, "progression", verbose=True), html, output, json)
    note("\nTry your own table: fewfit discover data.csv --target NAME --html report.html")
