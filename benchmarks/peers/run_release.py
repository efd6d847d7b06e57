"""Times statements in whichever release of fewfit this process imports.

Reads pickled (source, variables) from standard input. With variables it runs the source to prepare
a case, and without them it times the source. It answers each with a line: the seconds.
"""

import pickle
import sys
import timeit
import warnings

import fewfit

# Enough calls are timed together to take this long.
SECONDS = 0.02

warnings.simplefilter("ignore")
names: dict = {}
while sys.stdin.buffer.peek(1):
    source, variables = pickle.load(sys.stdin.buffer)
    if variables is None:
        timer = timeit.Timer(source, globals=names)
        seconds = timer.timeit(1)
        if (calls := int(SECONDS / seconds)) > 1:
            seconds = timer.timeit(calls) / calls
    else:
        names, seconds = {"fewfit": fewfit, **variables}, 0.0
        exec(source, names)
    print(seconds, flush=True)
