"""Rows for the writers to write."""

import random
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa

REGIONS = ["eu", "us", "far east", "a/b=c%d", "żółw", None]


def events(first, end):
    """The first twenty are from before 1970."""
    ids = range(first, end)

    def column(kind, value, null_every=9):
        return pa.array([None if i % null_every == 4 else value(i) for i in ids], kind)

    place = pa.struct({"city": pa.string(), "at": pa.struct({"zip": pa.int64()})})
    step = timedelta(hours=5, microseconds=123)
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "n": column(pa.int32(), lambda i: i % 7 - 3),
            # Longer than the bounds that writers keep of a string.
            "name": column(pa.string(), lambda i: f"{'é' * (i % 3 * 20)}name {i % 11}", 5),
            "ratio": column(pa.float32(), lambda i: i / 4),
            "price": column(pa.decimal128(9, 2), lambda i: Decimal(i - 20) / 4),
            "day": column(pa.date32(), lambda i: date(1970, 1, 1) + timedelta((i - 20) * 11)),
            "ts": column(pa.timestamp("us"), lambda i: datetime(1970, 1, 1) + (i - 20) * step),
            "place": column(place, lambda i: {"city": f"c{i % 3}", "at": {"zip": i}}, 8),
            "region": pa.array([REGIONS[i % len(REGIONS)] for i in ids], pa.string()),
        }
    )


def all_types(count, without=()):
    """A fifth of the values are null, and so is a whole stretch of each column."""
    draw = random.Random(1)

    def signed(bits):
        return draw.randrange(1 - 2 ** (bits - 1), 2 ** (bits - 1))

    def moment():
        return datetime(1970, 1, 1) + timedelta(microseconds=signed(52))

    def text():
        return "".join(draw.choices("ab'\\\" é語😀", k=draw.choice([0, 1, 3, 80])))

    def some(value):
        return [value() for _ in range(draw.randrange(4))]

    def real():
        return float("nan") if draw.random() < 0.05 else signed(16) / 4

    inner = pa.struct({"b": pa.string()})
    makers = {
        "flag": (pa.bool_(), lambda: draw.random() < 0.5),
        **{f"i{n}": (pa.type_for_alias(f"int{n}"), lambda n=n: signed(n)) for n in (8, 16, 32, 64)},
        "f32": (pa.float32(), real),
        "f64": (pa.float64(), real),
        "d9": (pa.decimal128(9, 2), lambda: Decimal(f"{signed(29)}e-2")),
        "d18": (pa.decimal128(18, 6), lambda: Decimal(f"{signed(59)}e-6")),
        "d38": (pa.decimal128(38, 10), lambda: Decimal(f"{signed(120)}e-10")),
        "words": (pa.string(), text),
        "raw": (pa.binary(), lambda: draw.randbytes(draw.randrange(5))),
        "raw3": (pa.binary(3), lambda: draw.randbytes(3)),
        "guid": (pa.uuid(), lambda: uuid.UUID(int=draw.getrandbits(128)).bytes),
        "day": (pa.date32(), lambda: moment().date()),
        "clock": (pa.time64("us"), lambda: time(*map(draw.randrange, (24, 60, 60)))),
        "wall": (pa.timestamp("us"), moment),
        "instant": (pa.timestamp("us", "UTC"), lambda: moment().replace(tzinfo=UTC)),
        "numbers": (pa.list_(pa.int64()), lambda: some(lambda: signed(40))),
        "texts": (pa.list_(pa.string()), lambda: some(text)),
        "pairs": (pa.map_(pa.string(), pa.int32()), lambda: dict.fromkeys(some(text), signed(9))),
        "s": (
            pa.struct({"n": pa.int32(), "a": inner}),
            lambda: {"n": signed(9), "a": {"b": text()}},
        ),
        "records": (pa.list_(inner), lambda: some(lambda: {"b": text()})),
    }
    columns = {"id": pa.array(range(count), pa.int64())}
    for name, (kind, make) in makers.items():
        nulls = [draw.random() < 0.2 or i * 4 // count == 2 for i in range(count)]
        columns[name] = pa.array([None if null else make() for null in nulls], kind)
    return pa.table(columns).drop_columns(list(without))
