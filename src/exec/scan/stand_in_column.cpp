#include "exec/scan/stand_in_column.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "common/status.h"
#include "expr/json/json_filter.h"
#include "expr/json/json_path.h"
#include "expr/scalar_function.h"
#include "index/index.h"
#include "segment/shredded_json.h"

namespace gamay {
namespace {

// An index finds the stand-ins of all texts at once, at about this many for the price of parsing
// one. How many rows a scan will read is not known, so it parses until it has paid as much.
constexpr size_t kStandInsPerParse = 32;
// A call runs once for each dictionary entry anyway, which is enough if entries repeat so often.
constexpr size_t kRowsPerEntryEnough = 16;

class StandInColumn final : public Column {
 public:
  StandInColumn(const Column& stored, uint32_t text_count, const Expr& call,
                std::vector<Value> constants, MemoryBudget& budget)
      : stored_(stored),
        text_count_(text_count),
        call_(call),
        constants_(std::move(constants)),
        memory_(budget, MemoryUse::kQuery) {}

  Type type() const override { return stored_.type(); }
  bool mayHaveNulls() const override { return stored_.mayHaveNulls(); }
  void readNullBits(size_t first_word, std::span<uint64_t> words) const override {
    stored_.readNullBits(first_word, words);
  }

  void read(std::span<const RowId> rows, bool with_nulls, Vector& out) const override {
    const bool pays = (rows_read_ += rows.size()) * kStandInsPerParse >= text_count_;
    if (pays) std::call_once(is_searched_, [this] { search(); });
    if (!pays || !stand_ins_) return stored_.read(rows, with_nulls, out);

    Vector stored(type());
    if (stored_.dictionary() || (with_nulls && mayHaveNulls()))
      stored_.read(rows, with_nulls, stored);
    const uint32_t* texts = stored.dictionary() != nullptr ? stored.ids() : rows.data();
    uint32_t* ids = out.resetIds(rows.size(), dictionary_);
    for (size_t i = 0; i < rows.size(); ++i) ids[i] = stand_ins_->of_text[texts[i]];
    if (stored.nulls() != nullptr) std::copy_n(stored.nulls(), rows.size(), out.mutableNulls());
  }

 private:
  // Without room for them, the scan goes on with the stored texts.
  void search() const {
    size_t bytes = text_count_ * sizeof(uint32_t);
    if (!memory_.resize(bytes).ok()) return;
    for (const auto& index : stored_.indexes()) {
      if (stand_ins_) break;
      stand_ins_ = index->findStandIns({call_.function->name, constants_}, call_.type, text_count_);
    }
    if (stand_ins_) {
      entries_.assign(stand_ins_->texts.begin(), stand_ins_->texts.end());
      for (const std::string_view text : entries_) bytes += text.size() + (2 * sizeof(std::string));
      dictionary_ = {.identity = Dictionary::newIdentity(),
                     .size = static_cast<uint32_t>(entries_.size()),
                     .values = entries_.data()};
    }
    if (stand_ins_ && memory_.resize(bytes).ok()) return;
    stand_ins_.reset();
    std::ignore = memory_.resize(0);
  }

  const Column& stored_;
  const uint32_t text_count_;
  const Expr& call_;
  const std::vector<Value> constants_;

  mutable std::atomic<size_t> rows_read_ = 0;
  mutable std::once_flag is_searched_;
  mutable MemoryReservation memory_;
  mutable std::optional<Index::StandIns> stand_ins_;
  mutable std::vector<std::string_view> entries_;
  mutable Dictionary dictionary_;
};

// Empty unless the filter tests just one path, which goes through no array.
std::string soleKeyOf(const JsonFilter& filter) {
  if (!filter.arrays.empty() || filter.tests.empty()) return {};
  const std::string& key = filter.tests[0].place.key;
  const auto has_key = [&](const JsonTest& test) { return test.place.key == key; };
  return std::ranges::all_of(filter.tests, has_key) ? key : std::string();
}

}  // namespace

ShreddedPath::ShreddedPath(const ScanColumn& spec, const QueryContext& context) {
  if (!spec.sole_use || !context.accelerate) return;
  const Expr& call = *spec.sole_use;
  is_filter_ = call.function->name == "jsonmatch";
  if ((is_filter_ || call.function->reads_json_path) && call.args[1].kind == ExprKind::kParameter) {
    path_ = &context.parameters[call.args[1].index];
  }
}

const Column* ShreddedPath::standInFor(const Column& stored) {
  if (path_ == nullptr || path_->isNull() || stored.shreddedJson() == nullptr) return &stored;
  // An index that lists rows, and not just entries, may spare reading most of them.
  if (is_filter_ && !stored.indexes().empty() && !stored.dictionary()) return &stored;
  if (!key_) {
    key_.emplace();
    // It is for the call to report a malformed argument.
    std::ignore = catchFailure([&] {
      const auto text = path_->as<std::string_view>();
      key_ = is_filter_ ? soleKeyOf(JsonFilter::parse(text))
                        : ShreddedJson::keyOf(JsonPath(text).memberNames());
    });
  }
  const Column* hidden = stored.shreddedJson()->find(*key_);
  return hidden != nullptr ? hidden : &stored;
}

std::unique_ptr<Column> makeStandInColumn(const Column& stored, RowId row_count,
                                          const ScanColumn& spec, const QueryContext& context) {
  if (!spec.sole_use || !context.accelerate || stored.indexes().empty() ||
      spec.sole_use->function->name != "jsonextractindex") {
    return nullptr;
  }
  const std::optional<Dictionary> dictionary = stored.dictionary();
  const uint32_t text_count = dictionary ? dictionary->size : row_count;
  if (text_count * kRowsPerEntryEnough <= row_count) return nullptr;
  std::vector<Value> constants;
  for (const Expr& argument : std::span(spec.sole_use->args).subspan(1)) {
    if (argument.kind != ExprKind::kParameter) return nullptr;
    if (constants.emplace_back(context.parameters[argument.index]).isNull()) return nullptr;
  }
  return std::make_unique<StandInColumn>(stored, text_count, *spec.sole_use, std::move(constants),
                                         *context.memory);
}

}  // namespace gamay
