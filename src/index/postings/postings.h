// Sorted terms, each with a list of the ascending numbers of what holds it. The text and JSON
// indexes are made of these. docs/search.md has the format.
#pragma once

#include <cstdint>
#include <functional>
#include <shared_mutex>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/bytes.h"

namespace gamay {

struct NumberRange {
  uint32_t begin = 0;
  uint32_t end = 0;

  uint32_t size() const { return end - begin; }
};

// Reads a list: for each entry its number, and then its position if the list has them.
class PostingReader {
 public:
  // `list` may be the rest of one, after an entry with `last_number`.
  explicit PostingReader(std::string_view list, uint32_t last_number = 0)
      : rest_(list), number_(last_number) {}

  // False at the end of the list, or of its numbers below `limit`.
  bool next(uint32_t limit) {
    if (rest_.empty()) return false;
    number_ += takeVarint();
    return number_ < limit;
  }
  uint32_t number() const { return static_cast<uint32_t>(number_); }
  size_t bytesLeft() const { return rest_.size(); }
  uint32_t takePosition() { return static_cast<uint32_t>(takeVarint() & INT32_MAX); }

 private:
  uint64_t takeVarint() {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      if (rest_.empty() || shift > 28) [[unlikely]] {
        ByteReader::require(false, "a broken list of postings");
      }
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
  }

  std::string_view rest_;
  uint64_t number_;
};

// Safe to read from any thread. Throws a kCorrupt Failure where stored bytes are unsound.
class Postings {
 public:
  // Returns whether to go on.
  using Visitor = std::function<bool(std::string_view term, std::string_view list)>;

  virtual ~Postings() = default;

  // Visits the terms that start with `prefix`, in order.
  virtual void scan(std::string_view prefix, const Visitor& visit) const = 0;

  // Empty if there is no such term.
  virtual std::string_view find(std::string_view term) const;

  // Reads one of its lists from the first entry whose number is at least `first`.
  PostingReader readFrom(std::string_view list, bool has_positions, uint32_t first) const;

  // The bytes in the lists of the terms with that prefix that `accepts`. So as to stay quick, it
  // gives `if_many` rather than look at many terms.
  size_t measure(std::string_view prefix, const std::function<bool(std::string_view)>& accepts,
                 size_t if_many) const;

 private:
  // At the place that readFrom() gives, or before it.
  virtual PostingReader readNear(std::string_view list, bool /*has_positions*/,
                                 uint32_t /*first*/) const {
    return PostingReader(list);
  }
};

// `out` must be at a multiple of 8.
void writePostings(const Postings& postings, ByteWriter& out);

// Reads what writePostings() wrote in place. Each term is checked when it is used.
class StoredPostings final : public Postings {
 public:
  explicit StoredPostings(ByteReader& in);

  void scan(std::string_view prefix, const Visitor& visit) const override;

 private:
  // A place between two entries of a list.
  struct Waypoint {
    uint32_t last_number = 0;
    uint32_t offset = 0;
  };

  PostingReader readNear(std::string_view list, bool has_positions, uint32_t first) const override;
  std::span<const Waypoint> waypointsOf(std::string_view list, bool has_positions) const;
  // Terms and their lists take turns.
  std::string_view piece(size_t index) const;

  std::span<const uint64_t> offsets_;
  std::string_view bytes_;

  // By the address of a long list, made when it is first read from the middle. They take at most a
  // sixteenth of its size, and never change.
  mutable std::shared_mutex waypoints_mutex_;
  mutable std::unordered_map<const char*, std::vector<Waypoint>> waypoints_;
};

}  // namespace gamay
