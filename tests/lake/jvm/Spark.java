// Spark with a Hive metastore and, on demand, HDFS, all on loopback. Each line of input is a JSON
// array of a command and its arguments, and is answered by a line with a JSON object.
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.data.GenericAppenderFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.spark.Spark3Util;
import org.apache.iceberg.types.Types;
import org.apache.spark.sql.SparkSession;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

public class Spark {
  static final String HOST = "127.0.0.1";
  static final ObjectMapper JSON = new ObjectMapper();
  static String folder;
  static SparkSession spark;

  // Not HiveMetaStore.main, which listens on every interface.
  static String startMetastore() throws Exception {
    System.setProperty("javax.jdo.option.ConnectionURL", "jdbc:derby:memory:hive;create=true");
    System.setProperty("datanucleus.schema.autoCreateAll", "true");
    System.setProperty("hive.metastore.schema.verification", "false");
    System.setProperty("hive.metastore.warehouse.dir", "file:" + folder + "/hive");
    System.setProperty("hive.exec.scratchdir", folder + "/scratch");
    var conf = new HiveConf();
    var handler = RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("hive", conf, false), false);
    var socket = new TServerSocket(new InetSocketAddress(HOST, 0));
    var settings = new TThreadPoolServer.Args(socket).processor(new TSetIpAddressProcessor<>(handler));
    new Thread(new TThreadPoolServer(settings)::serve).start();
    return "thrift://" + HOST + ":" + socket.getServerSocket().getLocalPort();
  }

  static SparkSession startSpark(String metastore) {
    return SparkSession.builder()
        .master("local[1]")
        .config("spark.driver.host", HOST)
        .config("spark.driver.bindAddress", HOST)
        .config("spark.ui.enabled", false)
        .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
        .config("spark.sql.shuffle.partitions", 1)
        .config("spark.sql.codegen.wholeStage", false)
        .config("spark.sql.warehouse.dir", folder + "/hive")
        .config("spark.hadoop.hive.metastore.uris", metastore)
        .config("spark.hadoop.hive.exec.dynamic.partition.mode", "nonstrict")
        .config("spark.hadoop.iceberg.engine.hive.lock-enabled", false)
        .config("spark.databricks.delta.snapshotPartitions", 1)
        .config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension,"
            + "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions")
        .config("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")
        .config("spark.sql.catalog.iceberg", "org.apache.iceberg.spark.SparkCatalog")
        .config("spark.sql.catalog.iceberg.type", "hadoop")
        .config("spark.sql.catalog.iceberg.warehouse", folder + "/iceberg")
        .config("spark.sql.catalog.iceberg.cache-enabled", false)
        .config("spark.sql.catalog.iceberg_hive", "org.apache.iceberg.spark.SparkCatalog")
        .config("spark.sql.catalog.iceberg_hive.type", "hive")
        .enableHiveSupport()
        .getOrCreate();
  }

  static List<Integer> startHdfs() throws Exception {
    var conf = new Configuration();
    conf.set("dfs.blocksize", "1m");
    var cluster = new MiniDFSCluster.Builder(conf, new File(folder, "hdfs")).build();
    return List.of(cluster.getNameNodePort(), cluster.getNameNode().getHttpAddress().getPort());
  }

  // Writes one equality delete file, as Flink does. It is for the partition of the first row.
  static void deleteEqual(String name, List<String> columns, List<Map<String, Object>> rows) throws Exception {
    var table = Spark3Util.loadIcebergTable(spark, name);
    var keys = table.schema().select(columns);
    int[] ids = keys.columns().stream().mapToInt(Types.NestedField::fieldId).toArray();
    var partition = new PartitionKey(table.spec(), table.schema());
    partition.partition(GenericRecord.create(table.schema()).copy(rows.get(0)));
    var format = FileFormat.fromString(table.properties().getOrDefault("write.format.default", "parquet"));
    var files = OutputFileFactory.builderFor(table, 0, 0).format(format).build();
    var writer = new GenericAppenderFactory(table.schema(), table.spec(), ids, keys, null)
        .newEqDeleteWriter(files.newOutputFile(), format, table.spec().isPartitioned() ? partition : null);
    try (writer) {
      for (var row : rows) {
        var record = GenericRecord.create(keys);
        for (String column : columns) record.setField(column, row.get(column));
        writer.write(record);
      }
    }
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
  }

  @SuppressWarnings("unchecked")
  static Object run(List<Object> words) throws Exception {
    switch ((String) words.get(0)) {
      case "sql" -> spark.sql((String) words.get(1));
      case "write" -> spark.sql((String) words.get(1)).write().format((String) words.get(2))
          .mode((String) words.get(3)).options((Map<String, String>) words.get(4)).save();
      case "deleteEqual" -> deleteEqual((String) words.get(1), (List<String>) words.get(2),
          (List<Map<String, Object>>) words.get(3));
      case "startHdfs" -> {
        return startHdfs();
      }
      default -> throw new IllegalArgumentException("no command " + words.get(0));
    }
    return "";
  }

  @SuppressWarnings("unchecked")
  public static void main(String[] arguments) throws Exception {
    var replies = System.out;
    System.setOut(System.err);
    try {
      folder = arguments[0];
      String metastore = startMetastore();
      spark = startSpark(metastore);
      replies.println(JSON.writeValueAsString(Map.of("result", metastore)));
      var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line; (line = input.readLine()) != null; ) {
        try {
          replies.println(JSON.writeValueAsString(Map.of("result", run(JSON.readValue(line, List.class)))));
        } catch (Throwable error) {
          error.printStackTrace();
          replies.println(JSON.writeValueAsString(Map.of("error", error.toString())));
        }
      }
    } catch (Throwable error) {
      error.printStackTrace();
    }
    Runtime.getRuntime().halt(0); // The servers' threads would keep it alive.
  }
}
