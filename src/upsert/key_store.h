// The keys of a partition's durable segments, in RocksDB. docs/data-folder.md has the format.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>

#include "storage/file_system.h"
#include "upsert/key_version.h"

namespace gamay {

class KeyLog;
class RocksDb;

// Names the segments whose keys a store holds.
struct Checkpoint {
  uint32_t next_sequence = 0;            // It has all those before this one,
  std::map<uint32_t, uint64_t> digests;  // which had these RowHistory::digests.
};

// Its files are read in place, filters and indexes too, so its keys take no anonymous memory.
//
// One thread may find keys while another saves. After an error, open it again.
class KeyStore {
 public:
  // The keys that the store may drop, since no later row can have a use for them.
  struct Horizon {
    uint32_t first_sequence = 0;
    Expiry expiry;
  };

  // Makes an empty one if there is none. kConflict if it is open already.
  static Result<std::unique_ptr<KeyStore>> open(FileSystem& files, const Path& folder);
  ~KeyStore();

  Result<Checkpoint> readCheckpoint() const;
  // Fills those of `versions` that are empty. Their orders are kept in `arena`.
  Status find(const EncodedRows& keys, std::span<std::optional<KeyVersion>> versions,
              TextArena& arena);
  // Takes each key's latest version in `log`, and the checkpoint, in one atomic and durable step.
  Status save(const KeyLog& log, const Checkpoint& checkpoint, const Horizon& horizon);

 private:
  class Sweeper;
  struct Lookup;

  KeyStore(FileSystem& files, Path folder);

  FileSystem& files_;
  const Path folder_;
  const std::unique_ptr<Sweeper> sweeper_;
  std::unique_ptr<RocksDb> database_;
  const std::unique_ptr<Lookup> lookup_;
};

}  // namespace gamay
