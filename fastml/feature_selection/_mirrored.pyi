# For type checkers and editors. `python -m tests.test_names` writes this file.
# mypy: ignore-errors
from sklearn.feature_selection import GenericUnivariateSelect as GenericUnivariateSelect
from sklearn.feature_selection import RFE as RFE
from sklearn.feature_selection import RFECV as RFECV
from sklearn.feature_selection import SelectFdr as SelectFdr
from sklearn.feature_selection import SelectFpr as SelectFpr
from sklearn.feature_selection import SelectFromModel as SelectFromModel
from sklearn.feature_selection import SelectFwe as SelectFwe
from sklearn.feature_selection import SelectKBest as SelectKBest
from sklearn.feature_selection import SelectPercentile as SelectPercentile
from sklearn.feature_selection import SelectorMixin as SelectorMixin
from sklearn.feature_selection import SequentialFeatureSelector as SequentialFeatureSelector
from sklearn.feature_selection import chi2 as chi2
from sklearn.feature_selection import f_oneway as f_oneway
from sklearn.feature_selection import f_regression as f_regression
from sklearn.feature_selection import mutual_info_classif as mutual_info_classif
from sklearn.feature_selection import mutual_info_regression as mutual_info_regression
from sklearn.feature_selection import r_regression as r_regression
