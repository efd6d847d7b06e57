"""What goes with a prediction: its interval, its reasons, and whether its row is familiar.

These work on plain data and on any function of encoded rows, and do not import scikit-learn.
"""
