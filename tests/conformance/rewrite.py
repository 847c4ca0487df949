"""Loads one of scikit-learn's test modules so that it tests fastml. The installed file is only read."""

import ast
import importlib.util
import sys
from collections import defaultdict


def is_message_text(node):
    """Whether `node` is `str(e)` of a caught exception or `str(x.message)` of a recorded warning."""
    match node:
        case ast.Call(ast.Name("str"), [ast.Name("e") | ast.Attribute(_, "message")]):
            return True
    return False


class AgainstFastml(ast.NodeTransformer):
    """Imports our names in place of theirs, and drops checks of wording, but not of types."""

    def __init__(self, package_of):
        self.package_of = package_of

    def visit_ImportFrom(self, node):
        ours = [
            ast.copy_location(ast.ImportFrom(f"fastml.{self.package_of[alias.name]}", [alias], 0), node)
            for alias in node.names
            if alias.name in self.package_of and node.module.startswith("sklearn.")
        ]
        return [node, *ours]

    def visit_Call(self, node):
        match node.func:
            case ast.Attribute(ast.Name("pytest"), "raises" | "warns"):
                node.keywords = [keyword for keyword in node.keywords if keyword.arg != "match"]
        return self.generic_visit(node)

    def visit_Assert(self, node):
        match node.test:
            case ast.Compare(left, [ast.Eq() | ast.In()], [right]) if any(
                map(is_message_text, (left, right))
            ):
                # Both sides are still evaluated: popping a warning that was never given must fail.
                return ast.copy_location(ast.Expr(node.test), node)
        return self.generic_visit(node)


def names_used(tree):
    """For each top-level name, all the names that it uses, directly or through other top-level names."""
    direct = defaultdict(set)
    for statement in tree.body:
        used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        used |= {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}  # fixtures
        # Any other statement, such as `ALL_METRICS.update(...)`, may change what it mentions.
        is_definition = isinstance(statement, ast.FunctionDef | ast.ClassDef)
        for name in [statement.name] if is_definition else filter(str.isupper, used):
            direct[name] |= used
        for node in [] if is_definition else ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                direct[node.id] |= used
    closure = {}
    for name in list(direct):
        seen, fresh = set(), {name}
        while fresh:
            seen |= fresh
            fresh = set().union(*(direct[other] for other in fresh)) - seen
        closure[name] = seen
    return closure


def load(module_name, package_of):
    """Import the rewritten module, and return which names each of its functions uses."""
    spec = importlib.util.find_spec(module_name)
    tree = AgainstFastml(package_of).visit(ast.parse(spec.loader.get_source(module_name)))
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    exec(compile(tree, spec.origin, "exec"), vars(module))
    return names_used(tree)
