"""A GraphQL document as a plain tree, with variables, fragments and directives applied."""

import re
import secrets
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import graphql
import msgspec
from graphql import language as ast

from plait.errors import InvalidInput, shown
from plait.limits import MAX_GRAPHQL_DEPTH, MAX_GRAPHQL_FIELDS, MAX_GRAPHQL_LENGTH
from plait.server.weaviate.definitions import without_nulls

TOO_DEEP = f"a GraphQL query can be nested {MAX_GRAPHQL_DEPTH} deep"
# Strings and comments match too, so that nothing inside one is taken for a vector.
VECTORS = re.compile(
    r'"""(?:\\"""|(?!""").)*+(?:"""|$)|"(?:[^"\\\n]|\\.)*+"?|#[^\n\r]*+|(?<=\bvector):\s*+(?P<numbers>\[[-+\d.eE,\s]++\])',
    re.DOTALL,
)

Offered = dict[str, Any]  # each subfield's own, or None for one that is checked elsewhere


class Selected(NamedTuple):
    key: str  # in the reply: its alias, or else its name
    name: str
    arguments: dict[str, Any]
    fields: list[Selected]
    on: str | None  # the type that the fragment around it asks for


def read_document(text: str, variables: dict[str, Any], operation_name: str | None) -> list[Selected]:
    if len(text) > MAX_GRAPHQL_LENGTH:
        raise InvalidInput(f"the query has {len(text):,} characters, and the limit is {MAX_GRAPHQL_LENGTH:,}")
    try:
        document, lists = _parsed(text)
        operation = graphql.get_operation_ast(document, operation_name)
        if operation is None or operation.operation != ast.OperationType.QUERY:
            raise InvalidInput("the document must hold one query, or operationName must choose one")
        return list(_Reader(document, operation, variables, lists).fields(operation.selection_set, 0, None))
    except graphql.GraphQLSyntaxError as error:
        place = "".join(f" (line {at.line}, column {at.column})" for at in error.locations or ())
        raise InvalidInput(error.message[:300] + place) from None
    except RecursionError:
        raise InvalidInput(TOO_DEEP) from None
    except ValueError as error:  # ours, or an integer too long for Python to read
        raise InvalidInput(str(error)) from None


def _parsed(text: str) -> tuple[ast.DocumentNode, dict[str, Any]]:
    """graphql-core would take longer over one vector than the search takes, so a name stands in for each."""
    lists, prefix = dict[str, Any](), f"_{secrets.token_hex(8)}_"

    def stand_in(match: re.Match[str]) -> str:
        with suppress(msgspec.DecodeError):
            if match["numbers"]:
                lists[name := f"{prefix}{len(lists)}"] = msgspec.json.decode(match["numbers"], type=list[float])
                return f": {name} "
        return match[0]

    with suppress(graphql.GraphQLSyntaxError):  # its place is to be that in the text as it came
        return graphql.parse(VECTORS.sub(stand_in, text), no_location=True), lists
    return graphql.parse(text, no_location=True), {}


class _Reader:
    def __init__(
        self,
        document: ast.DocumentNode,
        operation: ast.OperationDefinitionNode,
        given: dict[str, Any],
        lists: dict[str, Any],
    ) -> None:
        self._lists = lists
        self._fragments = {d.name.value: d for d in document.definitions if isinstance(d, ast.FragmentDefinitionNode)}
        self._left, self._variables = MAX_GRAPHQL_FIELDS, dict[str, Any]()
        for each in operation.variable_definitions or ():
            name = each.variable.name.value
            default = self._value(each.default_value) if each.default_value else None
            self._variables[name] = without_nulls(given.get(name, default))
            if self._variables[name] is None and isinstance(each.type, ast.NonNullTypeNode):
                raise InvalidInput(f"the variable ${name} needs a value")

    def _value(self, node: ast.ValueNode) -> Any:
        """An argument that is null counts as absent."""
        if isinstance(node, ast.VariableNode):
            if node.name.value not in self._variables:
                raise InvalidInput(f"the variable ${node.name.value} is not defined")
            return self._variables[node.name.value]
        if isinstance(node, ast.ObjectValueNode):
            return self._named(node.fields)
        if isinstance(node, ast.ListValueNode):
            return [self._value(item) for item in node.values]
        if isinstance(node, ast.EnumValueNode) and node.value in self._lists:
            return self._lists[node.value]
        return graphql.value_from_ast_untyped(node)

    def _named(self, nodes: Any) -> dict[str, Any]:
        return {each.name.value: value for each in nodes or () if (value := self._value(each.value)) is not None}

    def _is_included(self, node: ast.SelectionNode) -> bool:
        conditions = {each.name.value: self._named(each.arguments).get("if") for each in node.directives or ()}
        for name, condition in conditions.items():
            if name not in ("skip", "include") or not isinstance(condition, bool):
                raise InvalidInput(f"the directive @{name[:100]} is not @skip or @include with a boolean 'if'")
        return not conditions.get("skip") and conditions.get("include", True) is not False

    def _fragment(self, node: Any) -> Any:
        if not isinstance(node, ast.FragmentSpreadNode):
            return node
        if node.name.value not in self._fragments:
            raise InvalidInput(f"unknown fragment {shown(node.name.value)}")
        return self._fragments[node.name.value]

    def fields(self, selections: ast.SelectionSetNode | None, depth: int, on: str | None) -> Iterator[Selected]:
        if selections and depth > MAX_GRAPHQL_DEPTH:
            raise InvalidInput(TOO_DEEP)
        for node in selections.selections if selections else ():
            self._left -= 1
            if self._left < 0:
                raise InvalidInput(f"a GraphQL query can select {MAX_GRAPHQL_FIELDS:,} fields")
            if not self._is_included(node):
                continue
            if isinstance(node, ast.FieldNode):
                inner, name = list(self.fields(node.selection_set, depth + 1, None)), node.name.value
                yield Selected(node.alias.value if node.alias else name, name, self._named(node.arguments), inner, on)
                continue
            fragment = self._fragment(node)
            condition = fragment.type_condition
            yield from self.fields(fragment.selection_set, depth + 1, condition.name.value if condition else on)


def merged(fields: list[Selected]) -> list[Selected]:
    """A key that is selected twice, as by two fragments, gets the subfields of both."""
    by_key: dict[str, Selected] = {}
    for each in fields:
        first = by_key.get(each.key)
        if first and (first.name, first.arguments) != (each.name, each.arguments):
            raise InvalidInput(f"{shown(each.key)} is selected twice in different ways; give one of them an alias")
        by_key[each.key] = first._replace(fields=first.fields + each.fields) if first else each
    return list(by_key.values())


def no_field(field: Selected, owner: str) -> InvalidInput:
    return InvalidInput(f'Cannot query field "{field.name}" on type "{owner}".')


def check_selection(field: Selected, offered: Offered, arguments: Collection[str] = ()) -> None:
    """Refuse the arguments and subfields that a field does not have."""
    for name in field.arguments.keys() - arguments:
        raise InvalidInput(f'Unknown argument "{name}" on field "{field.name}".')
    for each in field.fields:
        if each.name == "__typename":
            continue
        if each.name not in offered:
            raise no_field(each, field.name)
        if (inner := offered[each.name]) is not None:
            check_selection(each, inner)


def scalars(*names: str) -> Offered:
    return {name: {} for name in names}


def picked(value: Any, fields: list[Selected]) -> Any:
    """The selected parts of some JSON."""
    if isinstance(value, list) and fields:
        return [picked(item, fields) for item in value]
    if isinstance(value, dict) and fields:
        return {each.key: picked(value.get(each.name), each.fields) for each in merged(fields)}
    return value
