"""Random materialized views over a snowflake, and queries that resemble them."""

from dataclasses import dataclass, replace
from random import Random

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
START_MS = 19_000 * DAY_MS


@dataclass(frozen=True)
class Dimension:
    table: str
    on: str
    parent: str
    attributes: tuple[str, ...]


DIMENSIONS = {
    "c": Dimension("customers", "f.c_id = c.id", "f", ("c.tier", "c.score")),
    "r": Dimension("regions", "c.r_id = r.id", "c", ("r.zone",)),
    "p": Dimension("products", "p.code = f.p_code", "f", ("p.kind", "p.weight")),
}
# Finest first.
GRAINS = [
    "DATETRUNC('HOUR', f.ts)",
    "DATETRUNC('DAY', f.ts)",
    "DATETRUNC('WEEK', f.ts)",
    "DATETRUNC('MONTH', f.ts)",
]
# By each key, some conditions on it, the stricter ones later.
CONDITIONS = {
    "f.channel": ["f.channel IS NOT NULL", "f.channel IN ('a', 'b')", "f.channel = 'a'"],
    "f.size": ["f.size >= 0", "f.size > 0", "f.size BETWEEN 2 AND 3", "f.size = 2"],
    "f.c_id": ["f.c_id < 9", "f.c_id IN (1, 2, 3)"],
    "c.tier": ["c.tier <> 'x'", "c.tier = 'gold'", "c.tier IS NULL"],
    "c.score": ["c.score < 3", "(c.score = 1 OR c.score IS NULL)"],
    "r.zone": ["r.zone IS NOT NULL", "r.zone = 'north'"],
    "p.kind": ["p.kind IN ('k0', 'k1')", "p.kind = 'k1'"],
    "p.weight": ["p.weight > 0", "p.weight = 2"],
    **{
        grain: [f"f.ts >= {START_MS + DAY_MS}", f"f.ts < {START_MS + DAY_MS + HOUR_MS // 2}"]
        for grain in GRAINS
    },
}
# By each aggregate of a view, the others that follow from it.
AGGREGATES = {
    "COUNT(*)": [],
    "SUM(f.amount)": ["AVG(f.amount)"],
    "AVG(f.price)": ["SUM(f.price)"],
    "COUNT(f.amount)": [],
    "MIN(f.amount)": [],
    "MAX(f.price)": [],
    "SUM(f.amount * f.size)": [],
    "SUM(f.amount * p.weight)": [],
    "MAX(c.score)": [],
    "COUNT(DISTINCT f.size)": [],
    "DISTINCTCOUNTHLL(f.amount)": [],
    "SUM(f.amount) FILTER (WHERE f.size > 1)": [],
}
OF_A_KEY = ["MIN({})", "MAX({})", "COUNT({})", "COUNT(DISTINCT {})"]
DIALECTS = [
    "dialect=standard",
    "dialect=standard",
    "useMultistageEngine=true",
    "useMultistageEngine=true;enableNullHandling=true",
    "",
]


@dataclass(frozen=True)
class Select:
    joins: dict[str, str]  # JOIN or LEFT JOIN, by alias.
    keys: list[str]
    conditions: list[str]
    aggregates: list[str] | None  # None if it does not group.
    options: str

    def sql(self) -> str:
        values = self.keys + (self.aggregates or [])
        text = (
            f"SELECT {', '.join(f'{each} AS v{i}' for i, each in enumerate(values))} FROM facts f"
        )
        for alias, kind in self.joins.items():
            text += f" {kind} {DIMENSIONS[alias].table} {alias} ON {DIMENSIONS[alias].on}"
        if self.conditions:
            text += " WHERE " + " AND ".join(self.conditions)
        if self.keys and self.aggregates is not None:
            text += " GROUP BY " + ", ".join(self.keys)
        return text


def _some[T](random: Random, items: list[T], share: float) -> list[T]:
    return [item for item in items if random.random() < share]


def _within(joins: dict[str, str], texts: list[str]) -> list[str]:
    absent = [f"{alias}." for alias in DIMENSIONS if alias not in joins]
    return [text for text in texts if not any(alias in text for alias in absent)]


def _connected(joins: dict[str, str]) -> dict[str, str]:
    return {a: kind for a, kind in joins.items() if DIMENSIONS[a].parent in ("f", *joins)}


def make_view(random: Random) -> Select:
    aliases = _some(random, list(DIMENSIONS), 0.7)
    joins = _connected({alias: random.choice(["JOIN", "LEFT JOIN"]) for alias in aliases})
    columns = ["f.channel", "f.size", *(a for d in DIMENSIONS.values() for a in d.attributes)]
    keys = _within(joins, _some(random, columns, 0.45) + _some(random, ["f.c_id"], 0.2))
    keys += _some(random, [random.choice(GRAINS[:2])], 0.4)
    filters = [random.choice(CONDITIONS[key][:2]) for key in _some(random, columns, 0.08)]
    view = Select(joins, keys, _within(joins, filters), None, random.choice(DIALECTS))
    if random.random() < 0.2:
        return replace(view, keys=[*keys, "f.amount", "f.price"])
    aggregates = ["COUNT(*)", *_some(random, list(AGGREGATES)[1:], 0.6)]
    return replace(view, aggregates=_within(joins, aggregates))


def make_query(random: Random, view: Select) -> Select:
    """Mostly one that the view can answer, and now and then one that it nearly can."""

    def is_rare() -> bool:
        return random.random() < 0.06

    joins = {
        alias: random.choice(["JOIN", "LEFT JOIN"])
        if alias not in view.joins or random.random() < 0.3
        else view.joins[alias]
        for alias in DIMENSIONS
        if (random.random() < 0.7 if alias in view.joins else is_rare())
    }
    joins = _connected(joins)
    keys = [
        random.choice(GRAINS[GRAINS.index(key) :]) if key in GRAINS else key
        for key in _some(random, view.keys, 0.5)
    ]
    keys += [random.choice(list(CONDITIONS))] if is_rare() else []
    conditions = [each for each in view.conditions if not is_rare()]
    filtered = _some(random, [key for key in view.keys if key in CONDITIONS], 0.3)
    conditions += [random.choice(CONDITIONS[key]) for key in filtered]
    options = random.choice(DIALECTS) if random.random() < 0.2 else view.options
    keys = _within(joins, list(dict.fromkeys(keys)))
    query = Select(joins, keys, _within(joins, conditions), None, options)
    if view.aggregates is None and keys and random.random() < 0.4:
        return query
    stored = view.aggregates or ["COUNT(*)", "SUM(f.amount)", "AVG(f.price)"]
    aggregates = [random.choice([each, *AGGREGATES[each]]) for each in _some(random, stored, 0.4)]
    numbers = [key for key in view.keys if key in ("f.size", "c.score", "p.weight")]
    aggregates += [random.choice(OF_A_KEY).format(key) for key in _some(random, numbers, 0.2)]
    aggregates += [random.choice(list(AGGREGATES))] if is_rare() else []
    return replace(query, aggregates=_within(joins, aggregates) or ([] if keys else ["COUNT(*)"]))
