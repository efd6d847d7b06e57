from fewfit.cli import flags


def test_arguments_become_the_options_that_the_command_has():
    flags.offer(["--date-order", "--clusters", "--refine", "--no-refine", "--encoding"])
    text = 'Pass `date_order="dmy"`, `n_clusters=3`, `refine=False`, `encoding=` or `cv=3`; a=1.'
    assert flags.with_flags(text) == (
        "Pass --date-order dmy, --clusters 3, --no-refine, --encoding or `cv=3`; a=1."
    )
