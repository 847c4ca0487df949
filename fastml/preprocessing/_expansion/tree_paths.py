"""The root-to-leaf paths of decision trees, as features."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone

from fastml._base.transformer import Transformer
from fastml._inputs.columns import read_column
from fastml._inputs.labels import factorize_column, is_whole
from fastml._inputs.parameters import BOOLEAN, NONE, having
from fastml._inputs.tables import Source
from fastml._inputs.vectors import refuse_missing
from fastml._runtime.types import Array, Container, Data
from fastml.preprocessing._encoding.indicators import one_hot
from fastml.preprocessing._expansion.forest import Forest

_DEFAULT_TREE = {"max_leaf_nodes": 16, "random_state": 0}


class TreePathFeatures(Transformer):
    """Fit decision trees, and give each leaf a column that is 1 in the rows that reach it.

    A column is named by its leaf's rule, after "tree 0: " and so on if there are several trees.
    Rules do without "<", which XGBoost refuses in a name.
    Like the trees, rules compare values in float32. The trees are copied into arrays, and the fitted
    estimator is not kept.

    Parameters
    ----------
    estimator : estimator, optional
        A scikit-learn tree, forest or other ensemble of trees, of which a clone is fitted. Wrap a
        fitted one in `FrozenEstimator` to use it as it is. The default is a tree of at most 16 leaves:
        a regression tree if `y` has fractions, else a classification tree.
    sparse_output : bool, default=True
        Whether the output is CSR or dense.

    Attributes
    ----------
    n_leaves_ : ndarray
        The number of output columns from each tree.

    References
    ----------
    He et al. (2014). Practical lessons from predicting clicks on ads at Facebook. ADKDD.

    Examples
    --------
    >>> from fastml.preprocessing import TreePathFeatures
    >>> paths = TreePathFeatures(sparse_output=False)
    >>> paths.fit_transform([[20, 170], [60, 140], [60, 160], [26, 140]], [0, 1, 0, 0])
    array([[1., 0., 0.],
           [0., 0., 1.],
           [1., 0., 0.],
           [0., 1., 0.]])
    >>> paths.get_feature_names_out(["age", "bmi"]).tolist()
    ['bmi > 150', '150 >= bmi & 43 >= age', '150 >= bmi & age > 43']
    """

    _rules = {"estimator": having("fit") | NONE, "sparse_output": BOOLEAN}
    # Those stored by version 0.1 keep its names, which the next step of their pipeline has learned.
    _writes_less_than = True

    def __init__(self, estimator: Any = None, *, sparse_output: bool = True) -> None:
        self.estimator = estimator
        self.sparse_output = sparse_output

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Fit the trees.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), optional
            Their target, unless the estimator needs none.
        sample_weight : array-like of shape (n_samples,), optional
            Weights for the estimator's `fit`.

        Returns
        -------
        self
            The fitted transformer.
        """
        with self._fitting(X, y) as source:
            table = source.dense()
            table.check_finite()
            values = table.by_row()
            estimator, y = _default_tree(y) if self.estimator is None else (clone(self.estimator), y)
            estimator.fit(values, y, **({} if sample_weight is None else {"sample_weight": sample_weight}))
            _check_columns(estimator, source)
            forest = _copy_trees(list(_trees(estimator, np.arange(source.shape[1]))))
            self.n_leaves_, self._forest = forest.n_leaves, forest._asdict()
            self._writes_less_than = False
            self._has_gaps = np.isnan(values.min(axis=0))
        return self

    def transform(self, X: Data) -> Container:
        """Send each row down each tree.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features_out)
            The indicators of the leaves reached.
        """
        table = self._read(X).dense()
        forest, n_rows = Forest(*self._forest.values()), table.shape[0]
        codes_of = partial(forest.leaves_of, table)
        out = one_hot(codes_of, n_rows, forest.n_leaves, table.dtype, sparse=self.sparse_output)
        table.check_finite()  # last, so that an oversize output is refused before any row is read
        return out

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.estimator is None
        return tags

    def _names_out(self, names_in: Array) -> list[str]:
        forest = Forest(*self._forest.values())
        names = []
        for tree, root in enumerate(forest.roots):
            prefix = f"tree {tree}: " if len(forest.roots) > 1 else ""
            for _, path in sorted(_paths(forest, root)):
                rules = [
                    allowed.describe(names_in[j], self._has_gaps[j], self._writes_less_than)
                    for j, allowed in path.items()
                ]
                names.append(prefix + (" & ".join(rules) or "all rows"))
        return names


class _Allowed(NamedTuple):
    """The values of one feature that a path lets through."""

    above: float = -np.inf
    at_most: float = np.inf
    missing: bool = True

    def describe(self, name: str, has_missing: bool, less_than: bool) -> str:
        if self.above >= self.at_most:
            return f"{name} is missing" if self.missing else "no rows"
        bounds = []
        if np.isfinite(self.above):
            bounds.append("{} {} {}".format(name, *_comparison(self.above, ">", ">=")))
        if np.isfinite(self.at_most):
            sign, bound = _comparison(self.at_most, ">=", ">")
            mirrored = sign.replace(">", "<")
            bounds.append(f"{name} {mirrored} {bound}" if less_than else f"{bound} {sign} {name}")
        rule = " & ".join(bounds)
        if not rule:
            return f"{name} is not missing"
        return f"({rule} or {name} is missing)" if self.missing and has_missing else rule


def _comparison(threshold: float, sign: str, sign_for_next: str) -> tuple[str, str]:
    """In float32, `> 0.14999999` and `>= 0.15` say the same: take the shorter."""
    value = np.float32(threshold)
    text, following = (str(end).removesuffix(".0") for end in (value, np.nextafter(value, np.float32("inf"))))
    return (sign, text) if len(text) <= len(following) else (sign_for_next, following)


def _paths(forest: Forest, root: int) -> Iterator[tuple[int, dict[int, _Allowed]]]:
    """Each leaf's number, and what its path allows of each feature that it tests."""
    waiting: list[tuple[int, dict[int, _Allowed]]] = [(root, {})]
    while waiting:
        node, path = waiting.pop()
        if forest.leaves[node] >= 0:
            yield forest.leaves[node], path
            continue
        j, threshold = forest.features[node], forest.thresholds[node]
        missing_go_right = forest.missing_go_right[node]
        above, at_most, missing = path.get(j, _Allowed())
        left = _Allowed(above, min(at_most, threshold), missing and not missing_go_right)
        right = _Allowed(max(above, threshold), at_most, missing and missing_go_right)
        waiting += [(child, path | {j: side}) for child, side in zip(forest.children[node], (left, right))]


def _default_tree(y: Data) -> tuple[Any, Array]:
    """The tree for this target, and the target as numbers."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    if y is None:
        raise ValueError("TreePathFeatures requires y to be passed, but the target y is None.")
    column = read_column(y, "y")
    refuse_missing(column)
    values = column.values
    if values.dtype.kind == "f" and not is_whole(values).all():
        return DecisionTreeRegressor(**_DEFAULT_TREE), values
    return DecisionTreeClassifier(**_DEFAULT_TREE), factorize_column(column)[1]


def _check_columns(estimator: Any, source: Source) -> None:
    """A frozen estimator may have been fitted to other columns."""
    width, names = getattr(estimator, "n_features_in_", None), getattr(estimator, "feature_names_in_", None)
    if width not in (None, source.shape[1]):
        raise ValueError(f"The estimator was fitted to {width} columns, but X has {source.shape[1]}.")
    if names is not None and source.names not in (None, names.tolist()):
        raise ValueError(f"The estimator was fitted to the columns {names.tolist()}, not {source.names}.")


def _trees(estimator: Any, columns: Array) -> Iterator[tuple[Any, Array]]:
    """Each tree in an estimator, with the columns of X that it was given."""
    if getattr(estimator, "is_categorical_", None) is not None:
        raise ValueError(
            "Trees with categorical splits have no thresholds to copy. Encode those columns first."
        )
    if hasattr(estimator, "tree_"):
        yield estimator.tree_, columns
    elif hasattr(estimator, "estimators_"):
        members = estimator.estimators_
        subsets = getattr(estimator, "estimators_features_", None)
        for k, member in enumerate(members.ravel() if isinstance(members, np.ndarray) else members):
            yield from _trees(member, columns if subsets is None else columns[subsets[k]])
    else:
        raise TypeError(f"estimator must be a scikit-learn tree or an ensemble of them, got {estimator!r}.")


def _copy_trees(trees: list[tuple[Any, Array]]) -> Forest:
    roots = np.cumsum([0, *(tree.node_count for tree, _ in trees)])[:-1]

    def copy(root: int, tree: Any, columns: Array) -> tuple[Array, ...]:
        is_leaf = tree.children_left < 0
        rounded = tree.threshold.astype(np.float32)
        children = np.column_stack([tree.children_left, tree.children_right])
        return (
            is_leaf.sum(keepdims=True),
            columns[np.where(is_leaf, 0, tree.feature)].astype(np.uint32),
            np.where(rounded > tree.threshold, np.nextafter(rounded, np.float32("-inf")), rounded),
            tree.missing_go_to_left == 0,
            (root + np.where(is_leaf[:, None], np.arange(len(is_leaf))[:, None], children)).astype(np.uint32),
            np.where(is_leaf, is_leaf.cumsum() - 1, -1).astype(np.int32),
        )

    return Forest(roots, *map(np.concatenate, zip(*(copy(root, *tree) for root, tree in zip(roots, trees)))))
