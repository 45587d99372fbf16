#include "cluster/derived_column.h"

#include <map>
#include <numeric>

#include "common/bits.h"

namespace gamay {
namespace {

class DerivedColumn final : public Column {
 public:
  DerivedColumn(DeriverPool& derivers, std::vector<const Column*> inputs, RowId row_count)
      : derivers_(derivers), inputs_(std::move(inputs)), row_count_(row_count) {}

  Type type() const override { return derivers_.type(); }

  void read(std::span<const RowId> rows, bool with_nulls, Vector& out) const override {
    InputValues known;
    out.clear();
    for (size_t first = 0; first < rows.size(); first += kBatchRows) {
      known.clear();
      derive(rows.subspan(first, std::min(kBatchRows, rows.size() - first)), known, out);
    }
    if (!with_nulls) out.dropNulls();
  }

  bool mayHaveNulls() const override { return true; }
  void readNullBits(size_t first_word, std::span<uint64_t> words) const override {
    std::vector<RowId> rows(std::min(words.size() * 64, row_count_ - (first_word * 64)));
    std::iota(rows.begin(), rows.end(), first_word * 64);
    Vector values(type());
    read(rows, /*with_nulls=*/true, values);
    std::ranges::fill(words, 0);
    if (values.nulls() != nullptr) packFlags({values.nulls(), rows.size()}, words.data());
  }

 private:
  // Of one batch. Without them, a chain whose links share inputs would take exponential time.
  using InputValues = std::map<const Column*, Vector>;

  void derive(std::span<const RowId> rows, InputValues& known, Vector& out) const {
    BatchView batch{.rows = Selection::first(rows.size())};
    for (const Column* input : inputs_) {
      const auto [entry, is_new] = known.try_emplace(input, input->type());
      batch.columns.push_back(&entry->second);
      if (!is_new) continue;
      if (const auto* derived = dynamic_cast<const DerivedColumn*>(input)) {
        derived->derive(rows, known, entry->second);
      } else {
        input->read(rows, /*with_nulls=*/true, entry->second);
      }
    }
    std::unique_ptr<ColumnDeriver> deriver = derivers_.take();
    RowFaults none;
    out.append(deriver->derive(batch, /*given=*/nullptr, none), batch.rows);
    derivers_.giveBack(std::move(deriver));
  }

  DeriverPool& derivers_;
  const std::vector<const Column*> inputs_;
  const RowId row_count_;
};

}  // namespace

std::unique_ptr<ColumnDeriver> DeriverPool::take() {
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    std::unique_ptr<ColumnDeriver> deriver = std::move(idle_.back());
    idle_.pop_back();
    return deriver;
  }
  return std::make_unique<ColumnDeriver>(transform_, field_, TableConfig{.continue_on_error = true},
                                         clock_);
}

void DeriverPool::giveBack(std::unique_ptr<ColumnDeriver> deriver) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(deriver));
}

std::unique_ptr<Column> makeDerivedColumn(DeriverPool& derivers, std::vector<const Column*> inputs,
                                          RowId row_count) {
  return std::make_unique<DerivedColumn>(derivers, std::move(inputs), row_count);
}

}  // namespace gamay
