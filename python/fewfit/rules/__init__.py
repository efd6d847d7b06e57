"""Classifiers that read as rules: Hamming Clustering and adaptive Bayesian networks."""

from fewfit.rules.bayes import AdaptiveBayesClassifier, NetworkFeature
from fewfit.rules.conditions import Condition
from fewfit.rules.hamming import HammingClassifier
from fewfit.rules.rule import Rule

__all__ = ["AdaptiveBayesClassifier", "Condition", "HammingClassifier", "NetworkFeature", "Rule"]
