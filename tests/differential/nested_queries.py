"""Random queries of several tables: joins, subqueries, set operations, CTEs, grouping sets and
windows, nested in one another. Values are few, so that rows match, repeat and are null."""

import itertools
import re
from dataclasses import dataclass, replace
from random import Random

from tests.harness.sql_file import Column, Table

_COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
_TEXTS = ["", "a", "ab", "b", "é", "a text that is too long to be held inline"]
_COLUMNS = {"id": "LONG", "a": "INT", "b": "INT", "c": "LONG", "s": "STRING", "d": "DOUBLE"}
_KINDS = {"LONG": "integer", "INT": "integer", "STRING": "text", "DOUBLE": "real"}
_ROWS_MAX = 20_000  # Roughly, for any part of a query.
_PAIRS_WITH_SUBQUERY_MAX = 1000  # Of a join whose condition may hold one.


def make_tables(random: Random) -> list[Table]:
    """The last is large enough to spill, and for the optimiser to aggregate it early."""
    sizes = [random.choice([0, 1, 4]), random.randint(5, 12), 25, 60, 12_000]
    return [_make_table(random, name, size) for name, size in zip("pqrsw", sizes, strict=True)]


def _make_table(random: Random, name: str, size: int) -> Table:
    columns = [Column(each, kind, False, False, False, None) for each, kind in _COLUMNS.items()]
    columns.append(Column("xs", "INT", True, False, False, None))
    table = Table(name, columns, True, False, None)
    null_shares = {column.name: random.choice([0, 0.1, 0.25]) for column in columns}
    for number in range(1, size + 1):
        values = {
            "a": random.randint(0, 5),
            "b": random.randint(-1, 3),
            "c": random.randint(0, max(8, size // 10)),
            "s": random.choice(_TEXTS),
            "d": random.randint(-2, 12) / 2,
            "xs": random.choices(range(5), k=random.randint(1, 3)),
        }
        row = {key: None if random.random() < null_shares[key] else x for key, x in values.items()}
        table.records.append({"id": number} | row)
    return table


def in_duckdb(sql: str) -> str:
    sql = re.sub(r"% ([\w.]+)", r"% NULLIF(\1, 0)", sql)  # It may divide before it filters.
    return re.sub(r"MATCH_CONDITION\((.*?)\) ON", r"ON \1 AND", sql)


@dataclass(frozen=True)
class Value:
    sql: str
    kind: str
    is_divisor: bool = False  # What the query has done so far has left no zero.


@dataclass(frozen=True)
class Source:
    """Part of a FROM clause, or a query."""

    sql: str
    values: list[Value]
    rows: float  # A guess.


@dataclass(frozen=True)
class Scope:
    own: list[Value]
    outer: list[Value]
    depth: int  # How much further a query may nest.
    rows_max: float  # For each source in it.

    def inside(self, rows: float) -> "Scope":
        """For a subquery that is asked for so many rows."""
        outer = [replace(value, is_divisor=False) for value in self.own + self.outer]
        return Scope([], outer, self.depth - 1, self.rows_max / max(rows, 1))


class NestedQueryMaker:
    def __init__(self, random: Random, tables: list[Table]) -> None:
        self._random = random
        self._tables = tables
        self._numbers = itertools.count()
        self._ctes: list[Source] = []

    def make(self) -> str:
        self._numbers = itertools.count()
        self._ctes = []
        definitions = []
        for _ in range(self._random.choice([0, 0, 0, 1, 2])):
            query, name = self._query(Scope([], [], 1, 200)), self._name("cte")
            definitions.append(f"{name} AS ({query.sql})")
            self._ctes.append(replace(query, sql=name))
        sql = self._query(Scope([], [], self._random.randint(1, 3), _ROWS_MAX)).sql
        return f"WITH {', '.join(definitions)} {sql}" if definitions else sql

    # Queries. Their columns are named v0, v1...

    def _query(self, scope: Scope, kinds: list[str] | None = None) -> Source:
        kinds = kinds or ["integer"] + [self._kind() for _ in range(self._random.randint(0, 2))]
        if scope.depth > 0 and self._chance(0.12):
            inner = replace(scope, depth=scope.depth - 1)
            left, right = self._query(inner, kinds), self._query(inner, kinds)
            operator = self._random.choice(["UNION", "UNION", "INTERSECT", "EXCEPT"])
            sql = f"({left.sql}) {operator} {self._random.choice(['', 'ALL '])}({right.sql})"
            values = [Value(f"v{i}", kind) for i, kind in enumerate(kinds)]
            query = Source(sql, values, left.rows + right.rows)
        else:
            query = self._select(scope, kinds)
        if not self._chance(0.15):
            return query
        order = self._order([str(i + 1) for i in range(len(kinds))])
        limit = f"LIMIT {self._random.choice([1, 2, 7])} OFFSET {self._random.choice([0, 0, 2])}"
        return Source(f"{query.sql} ORDER BY {order} {limit}", query.values, min(query.rows, 7))

    def _select(self, scope: Scope, kinds: list[str], is_total: bool = False) -> Source:
        source = self._from(scope)
        scope = replace(scope, own=source.values)
        tests = [self._correlation(scope)] if scope.outer and self._chance(0.8) else []
        tests += [
            self._test(scope, source.rows) for _ in range(self._random.choice([0, 0, 1, 1, 2]))
        ]
        self._random.shuffle(tests)
        if self._chance(0.15):
            divisor = self._pick(scope.own, "integer")
            tests.append(f"{divisor.sql} <> 0")
            scope = replace(scope, own=_with_divisor(scope.own, divisor))
        rest = f"FROM {source.sql}" + (f" WHERE {' AND '.join(tests)}" if tests else "")

        if is_total or self._chance(0.1):
            outputs, rows = [Value(self._aggregate(scope, kind), kind) for kind in kinds], 1.0
        elif self._chance(0.8 if source.rows > 2000 else 0.25):
            outputs, clauses = self._grouping(scope, kinds)
            rest, rows = f"{rest} {clauses}", min(source.rows, 30 + source.rows / 10)
        else:
            outputs, rows = [self._output(scope, kind, source.rows) for kind in kinds], source.rows
            if kinds[-1] == "integer" and self._chance(0.2):
                outputs[-1] = Value(self._window(scope), "integer")
            elif self._chance(0.05):
                rest += f" QUALIFY {self._compared(self._window(scope), 'integer')}"
        items = ", ".join(f"{output.sql} AS v{i}" for i, output in enumerate(outputs))
        values = [replace(output, sql=f"v{i}") for i, output in enumerate(outputs)]
        distinct = "DISTINCT " if self._chance(0.1) else ""
        return Source(f"SELECT {distinct}{items} {rest}", values, rows)

    def _grouping(self, scope: Scope, kinds: list[str]) -> tuple[list[Value], str]:
        keys = list({self._pick(scope.own).sql: None for _ in range(self._random.randint(1, 3))})
        listed = ", ".join(keys)
        sets = [f"ROLLUP({listed})", f"CUBE({listed})", f"GROUPING SETS (({listed}), ({keys[0]}))"]
        has_sets = self._chance(0.25)
        clauses = "GROUP BY " + (self._random.choice(sets) if has_sets else listed)
        outputs = []
        for kind in kinds:
            fitting = [v.sql for v in scope.own if v.sql in keys and v.kind == kind]
            if has_sets and kind == "integer":
                fitting.append(f"GROUPING({listed})")
            is_key = fitting and self._chance(0.5)
            sql = self._random.choice(fitting) if is_key else self._aggregate(scope, kind)
            outputs.append(Value(sql, kind))
        grouped = [replace(value, is_divisor=False) for value in scope.own if value.sql in keys]
        if self._chance(0.3):
            clauses += f" HAVING {self._compared(self._aggregate(scope, 'integer'), 'integer')}"
        elif any(value.kind == "integer" for value in grouped) and self._chance(0.3):
            clauses += f" HAVING {self._test(replace(scope, own=grouped), scope.rows_max)}"
        return outputs, clauses

    def _aggregate(self, scope: Scope, kind: str) -> str:
        calls = ["MIN({0})", "MAX({0})"]
        if kind != "text":
            calls += ["SUM({0})", "SUM({0})", "SUM(DISTINCT {0})"]
        if kind == "integer":
            calls += ["COUNT(*)", "COUNT(*)", "COUNT({1})", "COUNT(DISTINCT {1})", "AVG({0})"]
        operand = self._value(replace(scope, outer=[]), kind)
        call = self._random.choice(calls).format(operand, self._pick(scope.own).sql)
        if not any(value.sql in call for value in scope.own):
            call = (
                call if "*" in call else f"MAX(CASE WHEN {scope.own[0].sql} > 0 THEN {operand} END)"
            )
        if self._chance(0.15):
            call += f" FILTER (WHERE {self._plain_test(replace(scope, outer=[]))})"
        return f"CAST(FLOOR({call}) AS BIGINT)" if call.startswith("AVG") else call

    def _window(self, scope: Scope) -> str:
        """Where the order of rows matters, only equal rows are tied."""
        value, key = self._pick(scope.own, "integer").sql, self._pick(scope.own, "integer").sql
        partition = f"PARTITION BY {self._pick(scope.own).sql} " if self._chance(0.7) else ""
        whole = self._order([each.sql for each in scope.own if each.kind != "array"])
        bounds = ["UNBOUNDED PRECEDING", "2 PRECEDING", "1 PRECEDING", "CURRENT ROW"]
        bounds += ["1 FOLLOWING", "3 FOLLOWING", "UNBOUNDED FOLLOWING"]
        start, end = sorted(self._random.sample(range(len(bounds)), 2))
        frame = f"BETWEEN {bounds[start]} AND {bounds[end]}"
        total = self._random.choice(["SUM", "COUNT", "MIN", "MAX"]) + f"({value})"
        placed = ["ROW_NUMBER()", "NTILE(3)", f"LAG({value})", f"LEAD({value}, 2, -1)"]
        framed = [total, f"FIRST_VALUE({value})", f"LAST_VALUE({value})", f"NTH_VALUE({value}, 2)"]
        call, order = self._random.choice(
            [
                (total, ""),
                (self._random.choice([total, "RANK()", "DENSE_RANK()"]), self._order([key])),
                (total, f"{self._order([key])} RANGE {frame}"),
                (self._random.choice(placed), whole),
                (self._random.choice(framed), f"{whole} ROWS {frame}"),
            ]
        )
        return f"{call} OVER ({partition}{'ORDER BY ' if order else ''}{order})"

    def _order(self, keys: list[str]) -> str:
        ways = ["ASC NULLS FIRST", "ASC NULLS LAST", "DESC NULLS FIRST", "DESC NULLS LAST"]
        return ", ".join(f"{key} {self._random.choice(ways)}" for key in keys)

    # FROM.

    def _from(self, scope: Scope) -> Source:
        source = self._source(scope)
        for _ in range(self._random.choice([0, 0, 1] if scope.outer else [0, 1, 1, 2, 3])):
            source = self._join(scope, source)
        return source

    def _source(self, scope: Scope) -> Source:
        if scope.depth > 0 and self._chance(0.25):
            query = self._query(replace(scope, depth=scope.depth - 1))
            return self._named(replace(query, sql=f"({query.sql})"))
        if self._ctes and self._chance(0.5):
            return self._named(self._random.choice(self._ctes))
        if any(value.kind == "array" for value in scope.outer) and self._chance(0.08):
            return self._unnest(scope.outer)
        return self._table(scope.rows_max)

    def _table(self, rows_max: float) -> Source:
        tables = [table for table in self._tables if len(table.records) <= max(rows_max, 25)]
        weights = [min(len(table.records) + 1, 20) for table in tables]
        [table] = self._random.choices(tables, weights)
        values = [Value(name, _KINDS[kind], name == "id") for name, kind in _COLUMNS.items()]
        return self._named(Source(table.name, [*values, Value("xs", "array")], len(table.records)))

    def _unnest(self, values: list[Value]) -> Source:
        array = self._random.choice([value for value in values if value.kind == "array"])
        name = self._name("u")
        return Source(f"UNNEST({array.sql}) AS {name}(e)", [Value(f"{name}.e", "integer")], 2)

    def _named(self, source: Source) -> Source:
        name = self._name("t")
        values = [replace(value, sql=f"{name}.{value.sql}") for value in source.values]
        return Source(f"{source.sql} AS {name}", values, source.rows)

    def _join(self, scope: Scope, left: Source) -> Source:
        beside = replace(scope, own=left.values).inside(left.rows)
        kinds = [
            "INNER",
            "LEFT",
            "RIGHT",
            "FULL",
            "SEMI",
            "ANTI",
            "CROSS",
            "LATERAL",
            "ASOF",
            "UNNEST",
        ]
        [kind] = self._random.choices(kinds, weights=[8, 6, 2, 2, 1, 1, 1, 2, 1, 1])
        if kind == "UNNEST" and any(value.kind == "array" for value in left.values):
            return _joined(left, "CROSS JOIN {}", self._unnest(left.values))
        if kind == "LATERAL" and scope.depth > 0:
            query = self._query(beside)
            right = self._named(replace(query, sql=f"LATERAL ({query.sql})"))
            return _joined(
                left, self._random.choice(["CROSS JOIN {}", "LEFT JOIN {} ON TRUE"]), right
            )
        if kind == "CROSS":
            return _joined(left, "CROSS JOIN {}", self._table(beside.rows_max))
        if kind == "ASOF":
            right = self._table(scope.rows_max)
            time = (
                f"{self._pick(left.values, 'integer').sql} {self._random.choice(_COMPARISONS[2:])}"
            )
            key = f"{self._pick(left.values, 'integer').sql} = {right.values[1].sql}"
            match = f"MATCH_CONDITION({time} {right.values[0].sql}) ON {key}"
            joined = _joined(
                left, f"ASOF {self._random.choice(['', 'LEFT '])}JOIN {{}} {match}", right
            )
            return replace(joined, rows=left.rows)

        kind = kind if kind in kinds[:6] else "INNER"
        right = self._source(replace(scope, rows_max=beside.rows_max * 5))
        pair = Scope(left.values + right.values, scope.outer if kind == "INNER" else [], 0, 0)
        if kind != "FULL" and left.rows * right.rows < _PAIRS_WITH_SUBQUERY_MAX:
            pair = replace(pair, depth=min(scope.depth, 1))
        a, b, link = self._link(left.values, right.values)
        tests = [link] + [self._test(pair, 1) for _ in range(self._random.choice([0, 0, 0, 1, 2]))]
        self._random.shuffle(tests)
        joined = _joined(left, f"{kind} JOIN {{}} ON {' AND '.join(tests)}", right)
        if kind in ("SEMI", "ANTI"):
            return replace(left, sql=joined.sql)
        values = joined.values
        if kind == "INNER" and b.is_divisor and link == f"{a.sql} = {b.sql}":
            values = _with_divisor(values, a)
        return Source(joined.sql, values, max(left.rows, right.rows, joined.rows / 5))

    def _link(self, left: list[Value], right: list[Value]) -> tuple[Value, Value, str]:
        kind = self._kind()
        a, b = self._pick(left, kind), self._pick(right, kind)
        if (a.kind == "text") != (b.kind == "text"):
            a, b = self._pick(left, "integer"), self._pick(right, "integer")
        forms = ["{} = {}", "{} IS NOT DISTINCT FROM {}", "{} < {}", "{} <> {}", "{} + 1 = {}"]
        [form] = self._random.choices(forms, weights=[14, 2, 2, 1, a.kind == "integer"])
        return a, b, form.format(a.sql, b.sql)

    # Expressions.

    def _correlation(self, scope: Scope) -> str:
        return self._link(scope.own, scope.outer)[2]

    def _test(self, scope: Scope, rows: float) -> str:
        if scope.depth > 0 and self._chance(0.45):
            return self._subquery_test(scope, rows)
        if self._chance(0.25):
            common = self._plain_test(scope) + " AND " if self._chance(0.4) else ""
            shallow = replace(scope, depth=min(scope.depth, 1))
            branches = [
                f"{common}{self._test(shallow, rows)} AND {self._plain_test(scope)}"
                for _ in range(2)
            ]
            return f"{self._random.choice(['', '', 'NOT '])}({' OR '.join(branches)})"
        return self._plain_test(scope)

    def _plain_test(self, scope: Scope) -> str:
        subject = self._pick(scope.outer if scope.outer and self._chance(0.1) else scope.own)
        a, b = (self._pick(scope.own, "integer") for _ in range(2))
        constants = ", ".join(self._constant(subject.kind) for _ in range(3))
        guard = "" if b.is_divisor else f"{b.sql} <> 0 AND "
        tests = [
            self._compared(self._value(scope, subject.kind), subject.kind),
            self._compared(subject.sql, subject.kind),
            f"{subject.sql} {self._random.choice(['IN', 'NOT IN'])} ({constants})",
            f"{subject.sql} IS {self._random.choice(['', 'NOT '])}NULL",
            self._link(scope.own, scope.own + scope.outer)[2],
            f"({guard}{a.sql} % {b.sql} < 1)",
        ]
        [test] = self._random.choices(tests, weights=[3, 5, 2, 2, 2, 2])
        is_rarely_true = " = " in test or test.endswith("IS NULL")
        return f"(NOT ({test}))" if is_rarely_true and self._chance(0.5) else f"({test})"

    def _subquery_test(self, scope: Scope, rows: float) -> str:
        inner = self._subquery_scope(scope, rows)
        subject, negation = self._pick(scope.own), self._random.choice(["", "NOT "])
        comparison = self._random.choice(_COMPARISONS)
        match self._random.choice(["exists", "exists", "in", "in", "any", "scalar", "scalar"]):
            case "exists":
                return f"({negation}EXISTS ({self._query(inner).sql}))"
            case "in":
                return f"({subject.sql} {negation}IN ({self._query(inner, [subject.kind]).sql}))"
            case "any":
                query = self._query(inner, [subject.kind]).sql
                return f"({subject.sql} {comparison} {'ALL' if negation else 'ANY'} ({query}))"
        return f"({subject.sql} {comparison} {self._scalar_subquery(inner, subject.kind)})"

    def _subquery_scope(self, scope: Scope, rows: float) -> Scope:
        inner = scope.inside(rows)
        return inner if self._chance(0.75) else replace(inner, outer=[])

    def _scalar_subquery(self, scope: Scope, kind: str) -> str:
        if self._chance(0.65):
            return f"({self._select(scope, [kind], is_total=True).sql})"
        if scope.outer and self._chance(0.4):
            table = self._table(scope.rows_max)
            key = f"{table.values[0].sql} = {self._pick(scope.outer, 'integer').sql}"
            return f"(SELECT {self._pick(table.values, kind).sql} FROM {table.sql} WHERE {key})"
        return f"({self._select(scope, [kind]).sql} ORDER BY {self._order(['1'])} LIMIT 1)"

    def _output(self, scope: Scope, kind: str, rows: float) -> Value:
        if scope.depth > 0 and self._chance(0.2):
            if kind != "integer" or self._chance(0.6):
                return Value(self._scalar_subquery(self._subquery_scope(scope, rows), kind), kind)
            return Value(f"CAST({self._subquery_test(scope, rows)} AS INT)", kind)
        column = self._pick(scope.own, kind)
        is_bare = column.kind == kind and self._chance(0.7)
        return column if is_bare else Value(self._value(scope, kind), kind)

    def _value(self, scope: Scope, kind: str) -> str:
        a, b = self._pick(scope.own, kind), self._pick(scope.own + scope.outer, kind)
        if a.kind != kind or b.kind != kind:
            target = {"text": "VARCHAR", "real": "DOUBLE", "integer": "BIGINT"}[kind]
            return f"CAST({self._pick(scope.own, 'integer').sql} AS {target})"
        constant = self._constant(kind)
        forms = [a.sql, a.sql, f"COALESCE({a.sql}, {b.sql})", f"COALESCE({a.sql}, {constant})"]
        forms.append(f"CASE WHEN {a.sql} > {b.sql} THEN {constant} ELSE {b.sql} END")
        forms.append(f"upper({a.sql})" if kind == "text" else f"({a.sql} - {b.sql})")
        if kind == "integer" and b.is_divisor:
            forms += [f"({a.sql} % {b.sql})"] * 3
        return self._random.choice(forms)

    def _compared(self, sql: str, kind: str) -> str:
        return f"{sql} {self._random.choice(_COMPARISONS)} {self._constant(kind)}"

    def _constant(self, kind: str) -> str:
        if kind == "text":
            return f"'{self._random.choice(_TEXTS)}'"
        number = self._random.randint(0, 3)
        return str(number) if kind == "integer" else f"CAST({number / 2} AS DOUBLE)"

    def _pick(self, values: list[Value], kind: str = "") -> Value:
        """An integer, which every source has, if there is none of that kind."""
        fitting = [v for v in values if v.kind == kind or (not kind and v.kind != "array")]
        return self._random.choice(fitting or [v for v in values if v.kind == "integer"])

    def _kind(self) -> str:
        return self._random.choices(["integer", "text", "real"], weights=[6, 2, 1])[0]

    def _name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def _chance(self, share: float) -> bool:
        return self._random.random() < share


def _joined(left: Source, template: str, right: Source) -> Source:
    sql = f"{left.sql} {template.format(right.sql)}"
    return Source(sql, left.values + right.values, max(left.rows, 1) * max(right.rows, 1))


def _with_divisor(values: list[Value], divisor: Value) -> list[Value]:
    return [replace(value, is_divisor=True) if value == divisor else value for value in values]
