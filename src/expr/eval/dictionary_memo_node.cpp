// Computes an expression of one column once for each dictionary entry. An entry is computed when a
// selected row first has it, so one that no such row has costs nothing and can raise no error.
#include "expr/eval/node.h"

namespace gamay {
namespace {

// Past either bound, rows are computed one by one.
constexpr size_t kEntriesMax = size_t{1} << 18;
constexpr size_t kResultBytesMax = size_t{16} << 20;

constexpr uint32_t kNotComputed = UINT32_MAX;

class DictionaryMemoNode final : public EvalNode {
 public:
  DictionaryMemoNode(uint32_t column, EvalNodePtr node, Type type)
      : column_(column), node_(std::move(node)), computed_(type), result_(type) {}

  const Vector& evaluate(InputColumns columns, Selection rows) override {
    const Vector& input = *columns[column_];
    const Dictionary* dictionary = input.dictionary();
    if (dictionary == nullptr) return node_->evaluate(columns, rows);
    if (identity_ != dictionary->identity) forget();
    identity_ = dictionary->identity;
    rows_seen_ += rows.size;
    if (!pays(*dictionary)) return node_->evaluate(columns, rows);

    identity_.reset();  // So that a failure below leaves nothing half remembered.
    findPlaces(input, rows);
    if (!new_rows_.empty()) {
      computed_.append(node_->evaluate(columns, Selection::of(new_rows_)),
                       Selection::first(new_rows_.size()));
    }
    identity_ = dictionary->identity;
    writeResult();
    return result_;
  }

 private:
  // Texts stay a dictionary, so that whatever takes them looks at each only once too.
  void writeResult() {
    const Type type = computed_.type();
    if (type.physical() != Physical::kText || type.is_array) {
      return result_.gather(computed_, Selection::of(places_));
    }
    const Dictionary texts{.identity = computed_identity_,
                           .size = static_cast<uint32_t>(computed_.size()),
                           .values = computed_.values<std::string_view>()};
    std::ranges::copy(places_, result_.resetIds(places_.size(), texts));
    if (const uint8_t* nulls = computed_.nulls()) {
      std::ranges::transform(places_, result_.mutableNulls(),
                             [=](uint32_t place) { return nulls[place]; });
    }
  }

  // Entries must repeat for the table of places to be worth filling.
  bool pays(const Dictionary& dictionary) const {
    return dictionary.size <= std::min(rows_seen_, kEntriesMax) &&
           (computed_.size() == 0 || computed_.memoryBytes() <= kResultBytesMax);
  }

  void forget() {
    rows_seen_ = 0;
    place_of_id_.clear();
    place_of_null_ = kNotComputed;
    computed_.clear();
    computed_identity_ = Dictionary::newIdentity();
  }

  // Gives each row its place in `computed_`, and lists a row for each place that is new.
  void findPlaces(const Vector& input, Selection rows) {
    const size_t entries = std::max<size_t>(input.dictionary()->size, place_of_id_.size());
    uint32_t* place_of_id = place_of_id_.resize(entries, kNotComputed);
    uint32_t* places = places_.resize(rows.size);
    const uint32_t* ids = input.ids();
    const uint8_t* nulls = input.nulls();
    new_rows_.clear();
    if (nulls == nullptr && rows.isPrefix()) {
      uint32_t bits_used = 0;
#pragma unroll 4
      for (size_t i = 0; i < rows.size; ++i) bits_used |= places[i] = place_of_id[ids[i]];
      if (bits_used != kNotComputed) return;
    }
    for (size_t i = 0; i < rows.size; ++i) {
      const uint32_t row = rows[i];
      uint32_t& place =
          nulls != nullptr && nulls[row] != 0 ? place_of_null_ : place_of_id[ids[row]];
      if (place == kNotComputed) [[unlikely]] {
        place = static_cast<uint32_t>(computed_.size() + new_rows_.size());
        new_rows_.push(row);
      }
      places[i] = place;
    }
  }

  uint32_t column_;
  EvalNodePtr node_;

  std::optional<uint64_t> identity_;
  size_t rows_seen_ = 0;
  Buffer<uint32_t> place_of_id_;
  uint32_t place_of_null_ = kNotComputed;
  Vector computed_;
  uint64_t computed_identity_ = 0;

  Buffer<uint32_t> places_;
  Buffer<uint32_t> new_rows_;
  Vector result_;
};

}  // namespace

EvalNodePtr makeDictionaryMemoNode(uint32_t column, EvalNodePtr node, Type type) {
  return std::make_unique<DictionaryMemoNode>(column, std::move(node), type);
}

}  // namespace gamay
