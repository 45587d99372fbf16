#include "upsert/key_store.h"

#include <rocksdb/compaction_filter.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "common/bytes.h"
#include "storage/rocks_db.h"
#include "upsert/key_log.h"

namespace gamay {
namespace {

constexpr uint32_t kStoreVersion = 1;
constexpr std::string_view kCheckpointKey = "c";
constexpr char kKeyPrefix = 'k';
// A version is its row, then whether it is a tombstone, then its order.
constexpr size_t kOrderOffset = sizeof(RowRef) + 1;

// Writing a file takes memory for its filter and index, about a quarter of its size.
constexpr uint64_t kFileBytesMax = uint64_t{16} << 20;
// Each holds one sorted run. Only beyond them would each of a run's files count as one.
constexpr int kLevelCount = 24;
constexpr double kFilterBitsPerKey = 10;

void encodeVersion(RowRef row, const KeyLog::Entry& entry, std::string& bytes) {
  bytes.assign(reinterpret_cast<const char*>(&row), sizeof(row));
  bytes.push_back(entry.is_tombstone ? 1 : 0);
  bytes.append(entry.order);
}

std::optional<KeyVersion> decodeVersion(std::string_view bytes) {
  if (bytes.size() < kOrderOffset) return std::nullopt;
  KeyVersion version{{}, bytes[sizeof(RowRef)] != 0, bytes.substr(kOrderOffset)};
  std::memcpy(&version.row, bytes.data(), sizeof(RowRef));
  return version;
}

std::string encodeCheckpoint(const Checkpoint& checkpoint) {
  ByteWriter out;
  out.put(kStoreVersion);
  out.put(checkpoint.next_sequence);
  out.put(static_cast<uint32_t>(checkpoint.digests.size()));
  for (const auto& [sequence, digest] : checkpoint.digests) {
    out.put(sequence);
    out.put(digest);
  }
  return out.take();
}

Checkpoint decodeCheckpoint(std::string_view bytes) {
  ByteReader in(bytes);
  ByteReader::require(in.get<uint32_t>() == kStoreVersion, "keys of another version");
  Checkpoint checkpoint{in.get<uint32_t>()};
  for (uint32_t left = in.getCount(); left > 0; --left) {
    const auto sequence = in.get<uint32_t>();
    checkpoint.digests[sequence] = in.get<uint64_t>();
  }
  return checkpoint;
}

rocksdb::Options storeOptions() {
  rocksdb::BlockBasedTableOptions table;
  table.no_block_cache = true;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(kFilterBitsPerKey));

  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.allow_mmap_reads = true;
  options.compression = rocksdb::kNoCompression;
  // Each segment adds one sorted run that spans all keys, which leveling would rewrite each time.
  options.compaction_style = rocksdb::kCompactionStyleUniversal;
  options.num_levels = kLevelCount;
  options.target_file_size_base = kFileBytesMax;
  options.max_file_opening_threads = 1;
  // Each of these would take a thread, or a block of memory, for nothing.
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.write_buffer_size = size_t{64} << 10;
  options.compaction_readahead_size = 0;
  return options;
}

}  // namespace

// Drops the keys behind the horizon, as RocksDB merges its files.
class KeyStore::Sweeper final : public rocksdb::CompactionFilter {
 public:
  void moveTo(const Horizon& horizon) {
    const std::scoped_lock lock(mutex_);
    horizon_ = horizon;
  }

  const char* Name() const override { return "GamayKeySweeper"; }
  bool Filter(int /*level*/, const rocksdb::Slice& key, const rocksdb::Slice& value,
              std::string* /*new_value*/, bool* /*is_changed*/) const override {
    const std::optional<KeyVersion> version = decodeVersion(value.ToStringView());
    if (key == kCheckpointKey || !version) return false;
    const std::scoped_lock lock(mutex_);
    return version->row.sequence < horizon_.first_sequence || horizon_.expiry.covers(*version);
  }

 private:
  mutable std::mutex mutex_;
  Horizon horizon_;
};

// Kept from one batch to the next for its memory.
struct KeyStore::Lookup {
  std::vector<size_t> rows;
  std::vector<rocksdb::Slice> keys;
  std::vector<rocksdb::PinnableSlice> values;
  std::vector<rocksdb::Status> statuses;
};

KeyStore::KeyStore(FileSystem& files, Path folder)
    : files_(files),
      folder_(std::move(folder)),
      sweeper_(std::make_unique<Sweeper>()),
      lookup_(std::make_unique<Lookup>()) {}

KeyStore::~KeyStore() = default;

Result<std::unique_ptr<KeyStore>> KeyStore::open(FileSystem& files, const Path& folder) {
  std::unique_ptr<KeyStore> store(new KeyStore(files, folder));
  rocksdb::Options options = storeOptions();
  options.compaction_filter = store->sweeper_.get();
  GAMAY_ASSIGN_OR_RETURN(store->database_, RocksDb::open(files, folder, options));
  return store;
}

Result<Checkpoint> KeyStore::readCheckpoint() const {
  std::string bytes;
  const rocksdb::Status status = database_->db().Get({}, kCheckpointKey, &bytes);
  if (status.IsNotFound()) return Checkpoint();
  GAMAY_RETURN_IF_ERROR(fromRocksDb(status));
  return catchFailure([&] { return decodeCheckpoint(bytes); });
}

Status KeyStore::find(const EncodedRows& keys, std::span<std::optional<KeyVersion>> versions,
                      TextArena& arena) {
  constexpr size_t kKeysAtOnce = 128;
  auto& [rows, prefixed, values, statuses] = *lookup_;
  rows.clear();
  prefixed.clear();
  for (size_t row = 0; row < keys.size(); ++row) {
    if (versions[row]) continue;
    char* key = arena.allocate(keys[row].size() + 1);
    *key = kKeyPrefix;
    std::ranges::copy(keys[row], key + 1);
    rows.push_back(row);
    prefixed.emplace_back(key, keys[row].size() + 1);
  }
  values.resize(kKeysAtOnce);
  statuses.resize(kKeysAtOnce);

  rocksdb::DB& db = database_->db();
  for (size_t first = 0; first < rows.size(); first += kKeysAtOnce) {
    const size_t count = std::min(kKeysAtOnce, rows.size() - first);
    db.MultiGet({}, db.DefaultColumnFamily(), count, &prefixed[first], values.data(),
                statuses.data());
    for (size_t i = 0; i < count; ++i) {
      if (statuses[i].IsNotFound()) continue;
      GAMAY_RETURN_IF_ERROR(fromRocksDb(statuses[i]));
      std::optional<KeyVersion>& version = versions[rows[first + i]];
      version = decodeVersion(arena.copy(values[i].ToStringView()));
      values[i].Reset();
      if (!version) return {ErrorCode::kCorrupt, "a key's version is cut short"};
    }
  }
  return {};
}

// Through sorted files, which RocksDB takes all or none of, and with no copy in memory.
Status KeyStore::save(const KeyLog& log, const Checkpoint& checkpoint, const Horizon& horizon) {
  constexpr size_t kPrefetchDistance = 16;
  rocksdb::DB& db = database_->db();
  const Path incoming = folder_ / "incoming";
  GAMAY_RETURN_IF_ERROR(files_.createDirectories(incoming));
  rocksdb::SstFileWriter writer({}, db.GetOptions());
  std::vector<std::string> paths;
  const auto begin_file = [&] {
    return fromRocksDb(writer.Open(paths.emplace_back(incoming / std::to_string(paths.size()))));
  };
  GAMAY_RETURN_IF_ERROR(begin_file());
  GAMAY_RETURN_IF_ERROR(fromRocksDb(writer.Put(kCheckpointKey, encodeCheckpoint(checkpoint))));

  const std::vector<KeyLog::SortedKey> sorted = log.sortedLatest();
  std::string key;
  std::string value;
  for (size_t i = 0; i < sorted.size(); ++i) {
    if (writer.FileSize() >= kFileBytesMax) {
      GAMAY_RETURN_IF_ERROR(fromRocksDb(writer.Finish()));
      GAMAY_RETURN_IF_ERROR(begin_file());
    }
    __builtin_prefetch(sorted[std::min(i + kPrefetchDistance, sorted.size() - 1)].record);
    const KeyLog::Entry entry = sorted[i].entry();
    key.assign(1, kKeyPrefix).append(entry.key);
    encodeVersion({log.sequence(), sorted[i].arrival}, entry, value);
    GAMAY_RETURN_IF_ERROR(fromRocksDb(writer.Put(key, value)));
  }
  GAMAY_RETURN_IF_ERROR(fromRocksDb(writer.Finish()));
  GAMAY_RETURN_IF_ERROR(fromRocksDb(db.IngestExternalFile(paths, {})));
  sweeper_->moveTo(horizon);
  return files_.remove(incoming);
}

}  // namespace gamay
