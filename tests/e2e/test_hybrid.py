"""A hybrid table's bare name reads each period from one half, whatever the time format."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from tests.harness.gamay import Gamay
from tests.harness.tables import local_stream, offline_config, realtime_config

# The offline half holds days 0 to 4 and the stream days 2 to 6, across the turn of a year.
START = datetime(2023, 12, 29, tzinfo=UTC)
OFFLINE_DAYS, STREAM_DAYS = range(5), range(2, 7)
PATTERN = "SIMPLE_DATE_FORMAT|"
ZONES = [timezone(timedelta(hours=hours)) for hours in (-11, 13)]


def seconds(time):
    return int(time.timestamp())


FORMATS = {
    "millis": ("LONG", "1:MILLISECONDS:EPOCH", lambda t: seconds(t) * 1000),
    "nanos": ("LONG", "EPOCH|NANOSECONDS", lambda t: seconds(t) * 10**9),
    "quarter_hours": ("INT", "EPOCH|MINUTES|15", lambda t: seconds(t) // 900),
    "days": ("INT", "1:DAYS:EPOCH", lambda t: seconds(t) // 86400),
    "seconds_as_text": ("STRING", "EPOCH|SECONDS", lambda t: str(seconds(t))),
    "timestamp": ("TIMESTAMP", "TIMESTAMP", lambda t: seconds(t) * 1000),
    "date": ("DATE", "EPOCH|DAYS", lambda t: f"{t:%Y-%m-%d}"),
    "digits": ("INT", "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd", lambda t: int(f"{t:%Y%m%d}")),
    "day_first_digits": ("INT", PATTERN + "yyyyddMM", lambda t: int(f"{t:%Y%d%m}")),
    "tokyo": ("STRING", PATTERN + "yyyy-MM-dd HH|Asia/Tokyo", lambda t: f"{t:%Y-%m-%d} 09"),
    "month_first": ("STRING", PATTERN + "MM/dd/yyyy", lambda t: f"{t:%m/%d/%Y}"),
    "month_name": ("STRING", PATTERN + "dd MMM yyyy", lambda t: f"{t:%d %b %Y}"),
    "offsets": ("STRING", PATTERN, lambda t: t.astimezone(ZONES[t.day % 2]).isoformat()),
}


@pytest.fixture(scope="module", params=[[], ["--serialize-rpc"]], ids=["direct", "rpc"])
def shared(request, tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("hybrid"), *request.param) as process:
        yield process


def create(gamay, table, time_format="millis", offline_settings=None, default_time=None):
    data_type, pattern, _ = FORMATS[time_format]
    schema = {
        "schemaName": table,
        "dimensionFieldSpecs": [
            {"name": "half", "dataType": "STRING"},
            {"name": "n", "dataType": "INT"},
        ],
        "dateTimeFieldSpecs": [
            {"name": "ts", "dataType": data_type, "format": pattern, "granularity": "1:DAYS"}
        ],
    }
    schema["dateTimeFieldSpecs"][0]["defaultNullValue"] = default_time
    offline = offline_config(table) | {"routing": {"segmentPrunerTypes": ["time"]}}
    offline["segmentsConfig"] |= {"timeColumnName": "ts"} | (offline_settings or {})
    gamay.create_table(schema, offline)
    stream = local_stream(segment_rows=2)
    gamay.controller.call("POST", "/tables", realtime_config(table, "ts", stream))
    return offline


def rows(half, steps, time_format="millis", step=timedelta(days=1)):
    write = FORMATS[time_format][2]
    return [{"half": half, "n": n, "ts": write(START + n * step)} for n in steps]


def fill(gamay, table, **how):
    gamay.add_segment(table, rows("offline", OFFLINE_DAYS, **how))
    gamay.append(table, rows("stream", STREAM_DAYS, **how))
    gamay.wait_for_count(f"{table}_REALTIME", len(STREAM_DAYS))


def assert_cut_after(gamay, table, last_offline):
    expected = [[n, "offline" if n <= last_offline else "stream"] for n in range(7)]
    for options in ("", "accelerate=false", "useMultistageEngine=true", "waitForStream=true"):
        assert gamay.rows(f"SELECT n, half FROM {table} ORDER BY n", options) == expected
    joined = f"SELECT a.n, b.half FROM {table} a JOIN {table} b ON a.n = b.n ORDER BY a.n"
    assert gamay.rows(joined) == expected


def hidden_rows(gamay, table):
    return gamay.broker.call("GET", f"/debug/timeBoundary/{table}")["hiddenRows"]


@pytest.mark.parametrize("time_format", FORMATS)
def test_each_day_is_read_once(shared, time_format):
    table = f"in_{time_format}"
    create(shared, table, time_format)
    fill(shared, table, time_format=time_format)

    assert_cut_after(shared, table, 3)
    either = f"SELECT COUNT(*), COUNT(ts) FROM {table} WHERE n = 4 OR half = 'offline'"
    assert shared.rows(either, "dialect=standard") == [[5, 5]]
    assert hidden_rows(shared, table) == {"OFFLINE": 1, "REALTIME": 2}
    assert shared.count(f"{table}_OFFLINE") == shared.count(f"{table}_REALTIME") == 5


def test_an_hourly_table_holds_back_an_hour(shared):
    create(shared, "hourly", offline_settings={"segmentPushFrequency": "hourly"})
    fill(shared, "hourly", step=timedelta(hours=1))
    assert_cut_after(shared, "hourly", 3)


def test_the_stream_answers_alone_until_a_file_is_loaded(shared):
    create(shared, "young", "digits")
    shared.append("young", rows("stream", STREAM_DAYS, "digits"))
    shared.wait_for_count("young", 5)
    assert "timeBoundary" not in shared.query("SELECT * FROM young")
    assert shared.broker.send("GET", "/debug/timeBoundary/young").status == 404
    assert shared.controller.send("POST", "/tables/young/timeBoundary").status == 503

    shared.add_segment("young", rows("offline", OFFLINE_DAYS, "digits"))
    boundary = {"timeColumn": "ts", "timeValue": "20240101"}
    assert shared.query("SELECT * FROM young")["timeBoundary"] == boundary

    # A late event falls on the offline side, and shows among the hidden rows.
    shared.append("young", rows("stream", [0], "digits"))
    shared.wait_for_count("young_REALTIME", 6)
    assert_cut_after(shared, "young", 3)
    reply = shared.broker.call("GET", "/debug/timeBoundary/young_OFFLINE")
    assert reply == boundary | {"hiddenRows": {"OFFLINE": 1, "REALTIME": 3}}

    shared.controller.call("DELETE", "/tables/young?type=realtime")
    assert shared.count("young") == 5
    assert shared.controller.send("POST", "/tables/young/timeBoundary").status == 404


def test_a_null_time_is_on_the_side_of_its_default(shared):
    create(shared, "undated", "month_first", default_time="01/01/2000")
    shared.add_segment("undated", [{"half": "offline", "n": 9}])
    shared.append("undated", [{"half": "stream", "n": 9}])
    shared.add_segment("undated", rows("offline", OFFLINE_DAYS, "month_first"))
    shared.wait_for_count("undated_REALTIME", 1)
    sql = "SELECT half, ts FROM undated WHERE ts IS NULL"
    assert shared.rows(sql, "dialect=standard") == [["offline", None]]


def test_a_time_that_does_not_fit_its_format_is_an_error(shared):
    assert shared.rows("SELECT timeToMillis(2, 'EPOCH|SECONDS')") == [[2000]]
    for arguments, complaint in [
        ("'soon', 'EPOCH|SECONDS'", "'soon' is not a time in the format"),
        ("2, 'EPOCH|FORTNIGHTS'", "'FORTNIGHTS' is not a time unit"),
    ]:
        (error,) = shared.query(f"SELECT timeToMillis({arguments})")["exceptions"]
        assert complaint in error["message"]


def test_halves_with_different_time_columns_are_not_combined(shared):
    create(shared, "odd", offline_settings={"timeColumnName": None})
    (error,) = shared.query("SELECT * FROM odd")["exceptions"]
    assert "segmentsConfig.timeColumnName" in error["message"]
    assert shared.count("odd_OFFLINE") == 0


def test_a_pinned_boundary_stays_until_it_is_removed(gamay):
    config = create(gamay, "sales")
    fill(gamay, "sales")
    reply = gamay.controller.call("POST", "/tables/sales/timeBoundary")
    assert reply["status"].endswith(f": {seconds(START + timedelta(days=4)) * 1000}")
    assert_cut_after(gamay, "sales", 4)

    gamay.add_segment("sales", rows("offline", [5, 6]))
    gamay.controller.call("PUT", "/tables/sales", config | {"description": "changed"})
    gamay.crash_and_restart()
    gamay.wait_for_count("sales_REALTIME", 5)
    assert_cut_after(gamay, "sales", 4)
    assert gamay.query("SELECT * FROM sales")["numSegmentsPrunedByBroker"] == 1
    assert hidden_rows(gamay, "sales") == {"OFFLINE": 2, "REALTIME": 3}

    gamay.controller.call("DELETE", "/tables/sales/timeBoundary")
    assert_cut_after(gamay, "sales", 5)
