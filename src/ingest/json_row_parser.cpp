#include "ingest/json_row_parser.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <simdjson.h>

#include "common/value_text.h"
#include "ingest/column_names.h"

namespace gamay {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr size_t kObjectBytesMax = size_t{64} << 20;
constexpr size_t kOtherNamesMax = 4096;
constexpr size_t kNoColumn = SIZE_MAX;

[[noreturn]] void failAsMalformed(simdjson::error_code error) {
  failAsMalformedJson(error == simdjson::UTF8_ERROR);
}

template <typename T>
T wellFormed(simdjson::simdjson_result<T> result) {
  T value;
  if (const simdjson::error_code error = std::move(result).get(value)) failAsMalformed(error);
  return value;
}

void addNumberOrWord(ondemand::value& value, ColumnWriter& column) {
  if (column.field().type.physical() == Physical::kInteger) {
    if (int64_t integer = 0; value.get_int64().get(integer) == simdjson::SUCCESS) {
      return column.addInteger(integer);
    }
  }
  // From its digits, which may say more than a double can. Python writes NaN and Infinity so too.
  column.addNumber(absl::StripTrailingAsciiWhitespace(value.raw_json_token()));
}

// Any value but a list that is to be taken apart.
void addValue(ondemand::value& value, ondemand::json_type type, ColumnWriter& column) {
  switch (type) {
    case ondemand::json_type::string:
      return column.addText(wellFormed(value.get_string(/*allow_replacement=*/true)));
    case ondemand::json_type::boolean:
      return column.addBoolean(wellFormed(value.get_bool()));
    case ondemand::json_type::null:
      if (!wellFormed(value.is_null())) failAsMalformed(simdjson::N_ATOM_ERROR);
      return;
    case ondemand::json_type::array:
    case ondemand::json_type::object:
      return column.addNested(wellFormed(value.raw_json()));
    default:
      return addNumberOrWord(value, column);
  }
}

void addField(ondemand::value& value, ColumnWriter& column) {
  const ondemand::json_type type = wellFormed(value.type());
  if (type != ondemand::json_type::array || column.keepsListsAsJson()) {
    return addValue(value, type, column);
  }
  for (auto item : wellFormed(value.get_array())) {
    ondemand::value element = wellFormed(item);
    addValue(element, wellFormed(element.type()), column);
  }
}

}  // namespace

void failAsMalformedJson(bool is_for_encoding) {
  fail(ErrorCode::kInvalidArgument, "not a well-formed JSON object: {}",
       is_for_encoding
           ? "the text is not UTF-8; save it so or, for a file, set the reader's encoding"
           : "check its quotes, commas, brackets and escapes");
}

class JsonRowParser::State {
 public:
  State(RowWriter& rows, Keys keys)
      : rows_(rows), keys_(keys), seen_(rows.columns().size()), has_exact_key_(seen_.size()) {
    for (size_t i = 0; i < seen_.size(); ++i) by_name_[rows.columns()[i].field().name] = i;
    filled_in_object_.resize(seen_.size());
  }

  Status addRow(std::string_view json) {
    Status status = catchFailure([&] {
      addFields(json);
      rows_.endRow();
    });
    if (!status.ok()) rows_.discardUnfinishedRow();
    return status;
  }

  const std::vector<bool>& columnsSeen() const { return seen_; }

  void addFields(std::string_view json) {
    if (!absl::StripLeadingAsciiWhitespace(json).starts_with('{')) {
      fail(ErrorCode::kInvalidArgument, "expected a JSON object, {{...}}, but found {}",
           quoteForMessage(json));
    }
    if (json.size() > kObjectBytesMax) {
      fail(ErrorCode::kInvalidArgument, "the object is larger than {} MiB", kObjectBytesMax >> 20);
    }
    padded_.resize(json.size() + simdjson::SIMDJSON_PADDING);
    std::ranges::copy(json, padded_.data());
    ++object_number_;

    auto document = wellFormed(parser_.iterate(padded_.data(), json.size(), padded_.size()));
    size_t position = 0;
    for (auto member : wellFormed(document.get_object())) {
      ondemand::field field = wellFormed(member);
      const size_t index = columnFor(field, position++);
      if (index == kNoColumn) continue;
      ColumnWriter& column = rows_.columns()[index];
      const uint64_t last_filled = std::exchange(filled_in_object_[index], object_number_);
      if (last_filled == object_number_) column.truncate(column.rowCount());  // The last key wins.
      if (last_filled == 0) seen_[index] = true;
      addField(field.value(), column);
    }
    if (!document.at_end()) {
      fail(ErrorCode::kInvalidArgument, "there is more after the object; send one at a time");
    }
  }

 private:
  // Objects from one source mostly list their keys in one order, so the last object is the guess.
  size_t columnFor(ondemand::field& field, size_t position) {
    std::string_view key = field.escaped_key();
    if (position == last_keys_.size()) last_keys_.emplace_back();
    Key& last = last_keys_[position];
    if (last.text != key) {
      const std::string_view name =
          key.find('\\') == std::string_view::npos ? key : wellFormed(field.unescaped_key(true));
      last.text = key;
      const auto found = by_name_.find(name);
      last.is_exact = found != by_name_.end();
      last.column = last.is_exact ? found->second : columnAlike(name);
      if (last.is_exact) has_exact_key_[last.column] = true;
    }
    const bool is_outdone =
        !last.is_exact && last.column != kNoColumn && has_exact_key_[last.column];
    return is_outdone ? kNoColumn : last.column;
  }

  size_t columnAlike(std::string_view name) {
    if (keys_ == Keys::kExact) return kNoColumn;
    if (by_other_name_.size() == kOtherNamesMax) by_other_name_.clear();
    const auto [entry, is_new] = by_other_name_.try_emplace(name, kNoColumn);
    for (size_t i = 0; is_new && i < seen_.size(); ++i) {
      const ColumnWriter& column = rows_.columns()[i];
      if (!column.isDerived() && isAlikeName(name, column.field().name)) entry->second = i;
    }
    return entry->second;
  }

  struct Key {
    std::string text;
    size_t column = kNoColumn;
    bool is_exact = false;
  };

  RowWriter& rows_;
  Keys keys_;
  ondemand::parser parser_;
  std::vector<char> padded_;
  absl::flat_hash_map<std::string, size_t> by_name_;
  absl::flat_hash_map<std::string, size_t> by_other_name_;
  std::vector<Key> last_keys_;
  std::vector<bool> seen_;
  std::vector<bool> has_exact_key_;
  uint64_t object_number_ = 0;
  std::vector<uint64_t> filled_in_object_;  // For each column, the last object that had its key.
};

JsonRowParser::JsonRowParser(RowWriter& rows, Keys keys)
    : state_(std::make_unique<State>(rows, keys)) {}

JsonRowParser::~JsonRowParser() = default;

Status JsonRowParser::addRow(std::string_view json) { return state_->addRow(json); }

void JsonRowParser::addValues(std::string_view json) { state_->addFields(json); }

const std::vector<bool>& JsonRowParser::columnsSeen() const { return state_->columnsSeen(); }

}  // namespace gamay
