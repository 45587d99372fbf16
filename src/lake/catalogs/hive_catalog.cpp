// A Hive metastore: its own tables of Parquet and ORC files, and those of other formats it lists.
#include <Metastore.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <thrift/TOutput.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>

#include "common/value_text.h"
#include "lake/catalogs/hive_types.h"
#include "lake/catalogs/lake_source.h"
#include "lake/formats/listed_files.h"

namespace gamay {
namespace {

namespace thrift = apache::thrift;

constexpr int kDefaultPort = 9083;
constexpr int kSilenceMsMax = 20'000;
constexpr int32_t kTextBytesMax = 64 << 20;
constexpr int32_t kItemsMax = 1'000'000;

std::string parameterOf(const std::map<std::string, std::string>& parameters,
                        const std::string& key) {
  const auto found = parameters.find(key);
  return found == parameters.end() ? "" : found->second;
}

FileLayout layoutOf(const metastore::HiveStorage& storage) {
  if (storage.input_format.ends_with("ParquetInputFormat")) return FileLayout::kParquet;
  if (storage.input_format.ends_with("OrcInputFormat")) return FileLayout::kOrc;
  fail(ErrorCode::kUnsupported, "Hive's file format {} is not supported",
       quoteForMessage(storage.input_format));
}

std::vector<LakeFile> filesOf(const LakeAccess& access, const metastore::HivePartition& partition,
                              std::span<const LakeField> keys) {
  ByteReader::require(partition.values.size() == keys.size(), "a partition without its values");
  LakeFile common;
  for (size_t i = 0; i < keys.size(); ++i) {
    const std::string& text = partition.values[i];
    common.constants[columnIdFor(keys[i].name)] =
        text == kHiveNullPartition ? Value::null(keys[i].type) : partitionValueOf(keys[i], text);
  }
  const FileLayout layout = layoutOf(partition.storage);
  const std::string folder = LakeStore::locationOf(partition.storage.location);
  std::vector<LakeFile> files;
  for (StoredFile& file : access.list(folder, /*is_recursive=*/true)) {
    if (file.size_bytes == 0 || isHiddenFile(folder, file.location)) continue;
    file.layout = layout;
    files.emplace_back(common).stored = std::move(file);
  }
  return files;
}

class HiveCatalog final : public LakeSource {
 public:
  explicit HiveCatalog(std::string uri) : uri_(std::move(uri)) {
    // It would print each failure, which the caller reports.
    static std::once_flag silenced;
    std::call_once(silenced,
                   [] { thrift::GlobalOutput.setOutputFunction([](const char* /*text*/) {}); });
  }

  std::vector<std::string> listTables(const LakeAccess& access) override {
    std::vector<std::string> all;
    call(access, [&](metastore::MetastoreClient& client) {
      all.clear();
      std::vector<std::string> databases;
      client.get_all_databases(databases);
      for (const std::string& database : databases) {
        std::vector<std::string> tables;
        client.get_all_tables(tables, database);
        for (const std::string& table : tables)
          all.push_back(fmt::format("{}.{}", database, table));
      }
    });
    return all;
  }

  SharedSnapshot read(const SnapshotRequest& request, std::string_view name) override {
    metastore::TableQuestion question;
    std::tie(question.database, question.table) =
        std::pair<std::string, std::string>(absl::StrSplit(name, absl::MaxSplits('.', 1)));
    metastore::TableAnswer answer;
    call(request.access,
         [&](metastore::MetastoreClient& client) { client.get_table_req(answer, question); });
    const metastore::HiveTable& table = answer.table;
    const auto states = [&](const std::string& key, std::string_view value) {
      return absl::EqualsIgnoreCase(parameterOf(table.parameters, key), value);
    };
    if (table.kind == "VIRTUAL_VIEW")
      fail(ErrorCode::kUnsupported, "it is a view of Hive's, which is not supported");
    if (states("transactional", "true"))
      fail(ErrorCode::kUnsupported, "transactional Hive tables are not supported");
    if (states("table_type", "iceberg"))
      return readIceberg(request,
                         LakeStore::locationOf(parameterOf(table.parameters, "metadata_location")));
    // Spark keeps the true location of its own tables there.
    const std::string path = parameterOf(table.storage.codec.parameters, "path");
    const std::string location =
        LakeStore::locationOf(path.empty() ? table.storage.location : path);
    if (states("spark.sql.sources.provider", "delta")) return readDelta(request, location);
    if (states("spark.sql.sources.provider", "hudi") ||
        absl::StrContains(table.storage.input_format, "Hoodie"))
      return readHudi(request, location);
    return readOwnTable(request, question, table, location);
  }

 private:
  SharedSnapshot readOwnTable(const SnapshotRequest& request, const metastore::TableQuestion& name,
                              const metastore::HiveTable& source,
                              const std::string& location) const {
    request.requireNewest("a Hive table");
    ListedTable table{location};
    const bool is_orc = layoutOf(source.storage) == FileLayout::kOrc;
    for (const metastore::HiveColumn& column : source.storage.columns) {
      LakeField& field = table.fields.emplace_back(fieldOfHiveType(column.name, column.type));
      // Early Hive numbered the columns of ORC files.
      if (is_orc)
        field.stored_names = {column.name, fmt::format("_col{}", table.fields.size() - 1)};
    }
    for (const metastore::HiveColumn& key : source.partition_keys)
      table.partition_fields.push_back(LakeField::primitive(key.name, key.type));

    std::vector<metastore::HivePartition> partitions(1);
    partitions.front().storage = source.storage;
    if (!table.partition_fields.empty()) {
      call(request.access, [&](metastore::MetastoreClient& client) {
        client.get_partitions(partitions, name.database, name.table, -1);
      });
    }
    std::vector<std::vector<LakeFile>> lists(partitions.size());
    request.access.fetcher.forEach(lists.size(), [&](size_t i) {
      lists[i] = filesOf(request.access, partitions[i], table.partition_fields);
    });
    for (std::vector<LakeFile>& files : lists)
      std::ranges::move(files, std::back_inserter(table.files));
    return describeListedFiles(request, std::move(table));
  }

  void call(const LakeAccess& access,
            const std::function<void(metastore::MetastoreClient&)>& work) const {
    std::string_view address = absl::StripSuffix(uri_, "/");
    if (!absl::ConsumePrefix(&address, "thrift://"))
      fail(ErrorCode::kInvalidArgument, "the URI of a Hive metastore is thrift://host:port");
    access.store.requireMayCall(uri_);
    const size_t colon = address.rfind(':');
    const int64_t port = colon == std::string_view::npos
                             ? kDefaultPort
                             : parseInteger(address.substr(colon + 1)).value_or(0);
    failIfError(access.patience.retry([&]() -> Status {
      try {
        const auto socket = std::make_shared<thrift::transport::TSocket>(
            std::string(address.substr(0, colon)), static_cast<int>(port));
        socket->setConnTimeout(kSilenceMsMax);
        socket->setRecvTimeout(kSilenceMsMax);
        socket->setSendTimeout(kSilenceMsMax);
        socket->open();
        metastore::MetastoreClient client(std::make_shared<thrift::protocol::TBinaryProtocol>(
            std::make_shared<thrift::transport::TBufferedTransport>(socket), kTextBytesMax,
            kItemsMax,
            /*strict_read=*/false, /*strict_write=*/true));
        work(client);
        return {};
      } catch (const metastore::HiveAbsence& absence) {
        return makeError(ErrorCode::kUnknownTable, "the metastore says {}",
                         quoteForMessage(absence.message));
      } catch (const metastore::HiveError& error) {
        return makeError(ErrorCode::kIoError, "the metastore says {}",
                         quoteForMessage(error.message));
      } catch (const thrift::transport::TTransportException& error) {
        return makeError(ErrorCode::kUnavailable, "{}: {}", uri_, error.what());
      } catch (const thrift::TException& error) {
        return makeError(ErrorCode::kIoError, "{} does not answer as a Hive metastore: {}", uri_,
                         error.what());
      }
    }));
  }

  const std::string uri_;
};

}  // namespace

std::unique_ptr<LakeSource> openHiveCatalog(const LakeConfig& config) {
  return std::make_unique<HiveCatalog>(config.uri);
}

}  // namespace gamay
