"""Splitting criteria."""

import treehood
from treehood_criteria import impurities, ratios, regression, significance, statistical


@treehood.hookimpl
def treehood_criteria() -> list[treehood.Criterion]:
    return [
        impurities.error,
        impurities.mutual_information,
        impurities.gini,
        ratios.gain_ratio,
        ratios.c45_gain_ratio,
        ratios.marshall,
        statistical.chi_square,
        statistical.random,
        regression.variance,
        regression.standard_deviation,
        regression.absolute_error,
        regression.poisson,
        significance.chi_square_test,
    ]
