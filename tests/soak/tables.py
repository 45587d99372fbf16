"""The soak's tables. Each sheds its old rows, so that all that a node holds should level off."""

from collections import Counter

from tests.harness.tables import kafka_stream, offline_config, realtime_config, time_field
from tests.harness.tasks import with_tasks

KINDS = {"events": "REALTIME", "balances": "REALTIME", "files": "OFFLINE"}
# Not those that keep up the view and the indexes, which leave the queue when they end.
TASKS = ("MergeRollupTask", "UpsertCompactionTask")
SEGMENT_ROWS = 1500
RETENTION_SECONDS = 150
BUCKET_ROWS = 100  # Of the view.
BY_BUCKET = (
    f"SELECT part, number - number % {BUCKET_ROWS} AS bucket, COUNT(*) AS n, SUM(number) AS total"
    " FROM events GROUP BY 1, 2"
)


def schema_of(table, *more_columns):
    names = ("part", "number", *more_columns)
    return {
        "schemaName": table,
        "dimensionFieldSpecs": [{"name": name, "dataType": "LONG"} for name in names],
        "dateTimeFieldSpecs": [time_field("ts")],
    }


def create(cluster, events_topic, balances_topic):
    def streamed(table, topic):
        stream = kafka_stream(topic.brokers, topic.name, segment_rows=SEGMENT_ROWS)
        return realtime_config(table, "ts", stream)

    def merging(config, period):
        levels = {"only.bucketTimePeriod": period, "only.bufferTimePeriod": "30s"}
        return with_tasks(config, MergeRollupTask=levels | often)

    often = {"schedule": "*/20 * * * * ?"}
    events = merging(streamed("events", events_topic), "1m")
    events["segmentsConfig"]["retentionTimeUnit"] = "SECONDS"
    events["segmentsConfig"]["retentionTimeValue"] = str(RETENTION_SECONDS)
    balances = with_tasks(
        streamed("balances", balances_topic) | {"upsertConfig": {"mode": "FULL"}},
        UpsertCompactionTask={"bufferTimePeriod": "0s"} | often,
    )
    for schema, config in [
        (schema_of("events"), events),
        (schema_of("balances", "account") | {"primaryKeyColumns": ["account"]}, balances),
        (schema_of("files"), merging(offline_config("files"), "1d")),
    ]:
        config["segmentsConfig"] |= {
            "replication": "2",
            "timeColumnName": "ts",
            "deletedSegmentsRetentionPeriod": "0d",
            "replacedSegmentsRetentionPeriod": "0d",
        }
        cluster.create_table(schema, config)
    cluster.rows(f"CREATE MATERIALIZED VIEW buckets AS {BY_BUCKET}", "dialect=standard")
    for table in ("events", "balances"):
        cluster.rows(f"SELECT COUNT(*) FROM {table}", "waitForStream=true;timeoutMs=100000")


def completed_tasks(cluster):
    """Of those that the queue still remembers."""
    sql = "SELECT task_type, COUNT(*) FROM system.tasks WHERE state = 'COMPLETED' GROUP BY 1"
    return Counter(dict(cluster.rows(sql, "dialect=standard")))
