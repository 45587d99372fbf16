#include "segment/truncated_time_column.h"

#include <array>
#include <mutex>

#include "segment/packed_column.h"

namespace gamay {
namespace {

// Times with a dictionary keep their ids and packed codes, and only the entries are truncated.
// Those still ascend, though no longer strictly, so a range of values is still a range of codes.
class TruncatedTimeColumn final : public Column {
 public:
  TruncatedTimeColumn(const Column& times, CalendarUnit unit)
      : times_(times), source_entries_(times.dictionary()), time_{.unit = unit} {}

  Type type() const override { return TypeId::kTimestamp; }

  void read(std::span<const RowId> rows, bool with_nulls, Vector& out) const override {
    if (!source_entries_) {
      times_.read(rows, with_nulls, out);
      time_.truncate({out.mutableValues<int64_t>(), rows.size()});
      return;
    }
    Vector ids(times_.type());
    times_.read(rows, with_nulls, ids);
    std::copy_n(ids.ids(), rows.size(), out.resetIds(rows.size(), entries().dictionary));
    if (ids.nulls() != nullptr) std::copy_n(ids.nulls(), rows.size(), out.mutableNulls());
  }

  bool mayHaveNulls() const override { return times_.mayHaveNulls(); }
  void readNullBits(size_t first_word, std::span<uint64_t> words) const override {
    times_.readNullBits(first_word, words);
  }

  std::optional<IntegerRange> integerBounds() const override {
    const std::optional<IntegerRange> bounds = times_.integerBounds();
    if (!bounds) return std::nullopt;
    std::array ends = {bounds->min, bounds->max};
    time_.truncate(ends);
    return IntegerRange{ends[0], ends[1]};
  }
  std::optional<Dictionary> dictionary() const override {
    return source_entries_ ? std::optional(entries().dictionary) : std::nullopt;
  }
  const PackedColumn* packed() const override {
    return source_entries_ && times_.packed() != nullptr ? &entries().packed : nullptr;
  }

 private:
  struct Coded {
    std::vector<int64_t> entries;
    Dictionary dictionary;
    PackedColumn packed;
  };

  // A segment that another test rules out never pays for it.
  const Coded& entries() const {
    std::call_once(once_, [this] {
      const Dictionary source = source_entries_.value_or(Dictionary());
      const auto* first = static_cast<const int64_t*>(source.values);
      coded_.entries.assign(first, first + source.size);
      time_.truncate(coded_.entries);
      coded_.dictionary = {.identity = Dictionary::newIdentity(),
                           .size = source.size,
                           .values = coded_.entries.data()};
      if (times_.packed() == nullptr) return;
      coded_.packed = *times_.packed();
      coded_.packed.dictionary = coded_.dictionary;
      coded_.packed.block_sums = {};
    });
    return coded_;
  }

  const Column& times_;
  const std::optional<Dictionary> source_entries_;
  const TruncatedTime time_;
  mutable std::once_flag once_;
  mutable Coded coded_;
};

}  // namespace

std::unique_ptr<Column> makeTruncatedTimeColumn(const Column& times, CalendarUnit unit) {
  return std::make_unique<TruncatedTimeColumn>(times, unit);
}

}  // namespace gamay
