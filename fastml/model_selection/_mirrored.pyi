# For type checkers and editors. `python -m tests.test_names` writes this file.
# mypy: ignore-errors
from sklearn.model_selection import BaseCrossValidator as BaseCrossValidator
from sklearn.model_selection import BaseShuffleSplit as BaseShuffleSplit
from sklearn.model_selection import FixedThresholdClassifier as FixedThresholdClassifier
from sklearn.model_selection import GridSearchCV as GridSearchCV
from sklearn.model_selection import HalvingGridSearchCV as HalvingGridSearchCV
from sklearn.model_selection import HalvingRandomSearchCV as HalvingRandomSearchCV
from sklearn.model_selection import LearningCurveDisplay as LearningCurveDisplay
from sklearn.model_selection import LeaveOneGroupOut as LeaveOneGroupOut
from sklearn.model_selection import LeaveOneOut as LeaveOneOut
from sklearn.model_selection import LeavePGroupsOut as LeavePGroupsOut
from sklearn.model_selection import LeavePOut as LeavePOut
from sklearn.model_selection import ParameterGrid as ParameterGrid
from sklearn.model_selection import ParameterSampler as ParameterSampler
from sklearn.model_selection import PredefinedSplit as PredefinedSplit
from sklearn.model_selection import RandomizedSearchCV as RandomizedSearchCV
from sklearn.model_selection import TimeSeriesSplit as TimeSeriesSplit
from sklearn.model_selection import TunedThresholdClassifierCV as TunedThresholdClassifierCV
from sklearn.model_selection import ValidationCurveDisplay as ValidationCurveDisplay
from sklearn.model_selection import check_cv as check_cv
from sklearn.model_selection import cross_val_predict as cross_val_predict
from sklearn.model_selection import cross_val_score as cross_val_score
from sklearn.model_selection import cross_validate as cross_validate
from sklearn.model_selection import learning_curve as learning_curve
from sklearn.model_selection import permutation_test_score as permutation_test_score
from sklearn.model_selection import validation_curve as validation_curve
