"""Iceberg's own REST catalog server, which pyiceberg writes through."""

from pyiceberg.catalog.rest import RestCatalog

from tests.lake.jvm.programs import java
from tests.lake.samples import events


def test_tables_are_listed_read_and_followed(lake, tmp_path):
    with java("RestCatalog.java", tmp_path, without="iceberg-spark") as server:
        catalog = RestCatalog("test", uri=server.uri)
        lake.attach_catalog("ice", "iceberg", server.uri)
        for namespace in "db", "other":
            catalog.create_namespace(namespace)
            table = catalog.create_table(f"{namespace}.t", events(0, 0).schema)
        assert lake.names("SHOW TABLES FROM ice") == ["db.t", "other.t"]
        table.update_spec().add_identity("n").commit()
        table.append(events(0, 40))
        first, before = table.current_snapshot().snapshot_id, table.scan().to_arrow()
        lake.check("ice.other.t", before)
        table.delete("id < 9")
        table.update_schema().rename_column("name", "label").commit()
        lake.check("ice.other.t", table.scan().to_arrow())
        lake.check(f"ice.other.t FOR VERSION AS OF {first}", before, ["id"])
        catalog.drop_table("other.t")
        with lake.refuses("other.t"):
            lake.rows("SELECT * FROM ice.other.t")
