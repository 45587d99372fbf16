// Uses the PostgreSQL JDBC driver as a BI tool would. test_postgres.py reads the output.
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.time.LocalDate;
import java.util.ArrayList;

public class PostgresJdbc {
  static void say(String label, ResultSet rows, String... columns) throws SQLException {
    while (rows.next()) {
      var values = new ArrayList<String>();
      for (String column : columns) values.add(String.valueOf(rows.getObject(column)));
      System.out.println("> " + label + "|" + String.join("|", values));
    }
  }

  static void readCatalog(Connection connection) throws SQLException {
    var catalog = connection.getMetaData();
    say("schema", catalog.getSchemas(), "TABLE_SCHEM");
    say("table", catalog.getTables(null, "public", "%", new String[] {"TABLE", "VIEW"}), "TABLE_NAME", "TABLE_TYPE");
    say("column", catalog.getColumns(null, "public", "things", "%"), "COLUMN_NAME", "TYPE_NAME", "DECIMAL_DIGITS");
    say("key", catalog.getPrimaryKeys(null, "public", "things"), "COLUMN_NAME");
  }

  // From the fifth run on, the driver names the statement and takes binary values.
  static void repeat(Connection connection) throws SQLException {
    var statement = connection.prepareStatement(
        "SELECT id, price, ratio, seen, day, tags, name FROM public.things"
            + " WHERE id > ? AND name = ? AND price = ? AND seen >= ? AND day = ? LIMIT ?");
    for (int run = 0; run < 8; run++) {
      statement.setLong(1, -run);
      statement.setString(2, "it's; --");
      statement.setBigDecimal(3, new BigDecimal("-12345.60"));
      statement.setTimestamp(4, new Timestamp(1_700_000_000_123L));
      statement.setObject(5, LocalDate.of(1999, 12, 31));
      statement.setInt(6, 5);
      say("row", statement.executeQuery(), "id", "price", "ratio", "seen", "day", "tags", "name");
    }
  }

  public static void main(String[] arguments) throws Exception {
    try (var connection = DriverManager.getConnection(arguments[0], "admin", new String(java.util.Base64.getDecoder().decode(arguments[1]), "UTF-8"))) {
      readCatalog(connection);
      repeat(connection);
      var statement = connection.createStatement();
      statement.executeUpdate("CREATE TABLE scratch (a INT)");
      statement.executeUpdate("DROP TABLE scratch");
      connection.setAutoCommit(false);
      statement.setFetchSize(1);
      say("fetched", statement.executeQuery("SELECT id FROM things ORDER BY id"), "id");
      connection.commit();
      statement.setQueryTimeout(1);
      try {
        statement.executeQuery(arguments[2]);
      } catch (SQLException cancelled) {
        System.out.println("> cancelled|" + cancelled.getSQLState() + "|" + cancelled.getMessage());
      }
      System.out.println("> valid|" + connection.isValid(10));
    }
  }
}
