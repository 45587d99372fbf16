"""A query that runs until it is stopped."""

from tests.harness.gamay import Client
from tests.harness.tables import offline_config

LISTS_SCHEMA = {
    "schemaName": "lists",
    "dimensionFieldSpecs": [
        {"name": name, "dataType": "INT", "singleValueField": False} for name in "abc"
    ],
}
# Each row stands for 300^3 combinations, so this would keep a server busy for many minutes.
ENDLESS = "SELECT a, b, c, COUNT(*) FROM lists GROUP BY a, b, c"


def create_lists(gamay: Client) -> None:
    gamay.create_table(LISTS_SCHEMA, offline_config("lists"))
    gamay.add_segment("lists", [dict.fromkeys("abc", [1, 2] * 150)] * 2000)
    gamay.wait_for_count("lists", 2000)
