// Uses Pinot's Java and JDBC clients as an application would. test_pinot_clients.py reads the output.
import java.sql.DriverManager;
import java.util.HexFormat;
import org.apache.pinot.client.Connection;
import org.apache.pinot.client.ConnectionFactory;
import org.apache.pinot.client.PinotClientException;

public class PinotClients {
  static void say(Object... parts) {
    System.out.println("> " + String.join("|", java.util.Arrays.stream(parts).map(String::valueOf).toList()));
  }

  static void query(String way, Connection connection) {
    var rows = connection.execute("SELECT name, id FROM things ORDER BY id").getResultSet(0);
    say(way, rows.getRowCount(), rows.getColumnName(0), rows.getString(0, 0), rows.getLong(1, 1));
    try {
      connection.execute("SELECT nope FROM things");
    } catch (PinotClientException refusal) {
      say(way, refusal.getMessage().contains("unknown column 'nope'"));
    }
  }

  static void useJdbc(String controller) throws Exception {
    try (var connection = DriverManager.getConnection("jdbc:pinot://" + controller)) {
      var tables = connection.getMetaData().getTables(null, null, null, null);
      while (tables.next()) say("table", tables.getString("TABLE_NAME"));
      var columns = connection.getMetaData().getColumns(null, null, "things", null);
      while (columns.next()) say("column", columns.getString("COLUMN_NAME"), columns.getString("TYPE_NAME"));
      var statement = connection.prepareStatement("SELECT id, price, raw, seen, ok FROM things WHERE name = ?");
      statement.setString(1, "it's");
      var rows = statement.executeQuery();
      rows.next();
      say("jdbc", rows.getLong(1), rows.getDouble(2), HexFormat.of().formatHex(rows.getBytes(3)), rows.getTimestamp(4), rows.getBoolean(5));
    }
  }

  public static void main(String[] arguments) throws Exception {
    // The clients leave threads behind, which would keep the process alive.
    Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
      failure.printStackTrace();
      System.exit(1);
    });
    query("list", ConnectionFactory.fromHostList(arguments[1]));
    query("controller", ConnectionFactory.fromController(arguments[0]));
    query("zookeeper", ConnectionFactory.fromZookeeper(arguments[2]));
    useJdbc(arguments[0]);
    System.exit(0);
  }
}
