"""A small star of sales, shops and their cities, and what its tests share."""

from tests.harness.waiting import wait_for

STANDARD = "dialect=standard;waitForStream=true"
DAY_MS = 86_400_000
SHOPS = [{"id": i, "kind": f"kind{i % 3}", "city_id": i % 4} for i in range(12)]
CITIES = [{"id": i, "country": "FR" if i < 3 else "IT"} for i in range(4)]
JOINS = "JOIN shops ON shop = shops.id JOIN cities ON city_id = cities.id"


def sales(first, count):
    return [
        {"n": n, "shop": n * 7 % 12, "units": n % 5, "ts": n * DAY_MS // 1000}
        for n in range(first, first + count)
    ]


def create_dimensions(gamay):
    gamay.rows("CREATE TABLE shops (id INT, kind STRING, city_id INT)")
    gamay.rows("CREATE TABLE cities (id INT, country STRING)")
    gamay.add_segment("shops", SHOPS)
    gamay.add_segment("cities", CITIES)


def create_sales(gamay, settings="", key=""):
    columns = f"n INT {key}, shop INT, units INT, ts LONG DATETIME"
    gamay.rows(f"CREATE TABLE sales ({columns}) {f'WITH ({settings})' if settings else ''}")


def streamed(segment_rows=1000):
    return f"streamType = 'local', realtime.segment.flush.threshold.segment.rows = '{segment_rows}'"


def stream(gamay, rows, sealed_count):
    gamay.append("sales", rows)
    gamay.rows("SELECT COUNT(*) FROM sales", STANDARD)
    sql = "SELECT COUNT(*) FROM system.segments WHERE table_name LIKE 'sales%' AND bytes > 0"
    wait_for("the sealing", lambda: gamay.rows(sql, STANDARD) == [[sealed_count]])


def replace_rows(gamay, table, rows):
    gamay.controller.call("DELETE", f"/segments/{table}?type=OFFLINE")
    gamay.add_segment(table, rows)


def materialize(gamay, name, query):
    gamay.rows(f"CREATE MATERIALIZED VIEW {name} AS {query}", STANDARD)
    refresh(gamay, name)


def refresh(gamay, name):
    gamay.rows(f"REFRESH MATERIALIZED VIEW {name}")


def checked(gamay, sql, options=STANDARD):
    """The response, once its rows are known to be those of a plain scan."""
    response = gamay.query(sql, options)
    assert response["exceptions"] == []
    expected = gamay.rows(f"SET accelerate = false; {sql}", options)
    assert sorted(response["resultTable"]["rows"], key=str) == sorted(expected, key=str)
    return response


def views_of(gamay, sql, options=STANDARD):
    return checked(gamay, sql, options).get("viewsQueried", [])


def remarks(gamay, sql):
    lines = [row[0].strip() for row in gamay.rows(f"EXPLAIN {sql}", STANDARD)]
    return [line for line in lines if line.startswith("VIEW_")]


def listed(gamay):
    table = gamay.query("SHOW MATERIALIZED VIEWS")["resultTable"]
    names = table["dataSchema"]["columnNames"]
    return {row[0]: dict(zip(names, row, strict=True)) for row in table["rows"]}


def storage_tables(gamay):
    reply = gamay.controller.call("GET", "/tables", headers={"database": "gamay_views"})
    return reply["tables"]
