// The latest messages that one real-time segment rejected. They are sealed into its file, so they
// are as durable as its rows, last as long, and take no room in the metadata store.
#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/rpc.h"

namespace gamay {

struct RejectedMessage;

// Safe to call from any thread.
class RejectedRows {
 public:
  static constexpr size_t kRowsMax = 100;
  static constexpr size_t kTextBytesMax = 1024;

  void add(const RejectedMessage& message);
  // A replica may have read past the segment's end.
  void dropFrom(StreamOffset end);

  std::vector<RejectedRow> list() const;

 private:
  mutable std::mutex mutex_;
  std::deque<RejectedRow> rows_;
};

// The section of a segment's file.
std::string encodeRejectedRows(const std::vector<RejectedRow>& rows);
// kCorrupt, or kUnsupported for a newer version.
Result<std::vector<RejectedRow>> decodeRejectedRows(std::string_view section);

}  // namespace gamay
