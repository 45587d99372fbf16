#include "ingest/json_row_parser.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <absl/strings/ascii.h>

#include "common/value_text.h"
#include "ingest/column_names.h"
#include "ingest/json_cursor.h"

namespace gamay {
namespace {

constexpr size_t kObjectBytesMax = size_t{64} << 20;
constexpr size_t kKnownKeyBytesMax = size_t{1} << 20;
constexpr size_t kNoColumn = SIZE_MAX;

// A member's key as it is written: all from the end of the value before it, to its colon.
struct Key {
  Key() = default;
  explicit Key(std::string_view spelling) : spelling(spelling) {
    const size_t size = std::min(spelling.size(), sizeof(head));
    std::memcpy(head.data(), spelling.data(), size);
    std::memset(head_mask.data(), 0xFF, size);
  }

  bool isAt(const JsonCursor& json) const {
    Words next;
    std::memcpy(next.data(), json.place(), sizeof(next));
    uint64_t differences = 0;
    for (size_t i = 0; i < next.size(); ++i) differences |= (next[i] ^ head[i]) & head_mask[i];
    return differences == 0 && (spelling.size() <= sizeof(head) || json.isAt(spelling));
  }

  using Words = std::array<uint64_t, 4>;
  static_assert(sizeof(Words) <= JsonCursor::kLookAheadBytes);

  Words head{};
  Words head_mask{};
  std::string_view spelling;
  Key* successor = nullptr;  // The one that followed it last.
  size_t column = kNoColumn;
  bool is_exact = false;
};

[[gnu::noinline]] void addToken(std::string_view token, ColumnWriter& column) {
  if (token == "null") return;
  if (token == "true" || token == "false") return column.addBoolean(token == "true");
  if (token[0] == 'n' || token[0] == 't' || token[0] == 'f') failAsMalformedJson(false);
  // From its digits, which may say more than a double can. Python writes NaN and Infinity so too.
  column.addNumber(token);
}

// Any value but a list that is to be taken apart. It starts with `first`.
void addValue(JsonCursor& json, char first, ColumnWriter& column) {
  if (first == '"') return column.addPaddedText(json.takeString());
  if (int64_t integer = 0; column.takesIntegers() && json.takePlainInteger(integer)) {
    return column.addInteger(integer);
  }
  const bool takes_doubles = column.field().type.id == TypeId::kDouble;
  if (double real = 0; takes_doubles && json.takePlainDouble(real)) return column.addReal(real);
  if (first == '[' || first == '{') return column.addNested(json.takeNested());
  addToken(json.takeToken(), column);
}

[[gnu::noinline]] void addElements(JsonCursor& json, ColumnWriter& column) {
  json.require('[');
  if (json.take(']')) return;
  do {
    addValue(json, json.peek(), column);
  } while (json.take(','));
  json.require(']');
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
    if (known_key_bytes_ > kKnownKeyBytesMax) forgetKeys();
    ++object_number_;
    json_.start(json);
    json_.require('{');
    addMembers();
    if (!json_.atEnd()) {
      fail(ErrorCode::kInvalidArgument, "there is more after the object; send one at a time");
    }
  }

 private:
  // A member takes so few instructions that calls would double them.
  [[gnu::flatten]] void addMembers() {
    const std::span<ColumnWriter> columns = rows_.columns();
    for (Key* key = takeKeyAfter(start_); key != nullptr; key = takeKeyAfter(*key)) {
      const size_t index = key->column;
      if (index == kNoColumn || (!key->is_exact && has_exact_key_[index])) {
        json_.skipValue();
        continue;
      }
      ColumnWriter& column = columns[index];
      const uint64_t last_filled = std::exchange(filled_in_object_[index], object_number_);
      if (last_filled == object_number_) column.truncate(column.rowCount());  // The last key wins.
      if (last_filled == 0) seen_[index] = true;
      const char first = json_.peek();
      if (first == '[' && !column.keepsListsAsJson()) {
        addElements(json_, column);
      } else {
        addValue(json_, first, column);
      }
    }
  }

  // Objects from one source mostly spell their keys alike and in one order, so that one comparison
  // stands for reading a key and finding its column. nullptr at the end of the object.
  Key* takeKeyAfter(Key& previous) {
    if (Key* expected = previous.successor; expected != nullptr && expected->isAt(json_)) {
      json_.advance(expected->spelling.size());
      return expected;
    }
    const char* first = json_.place();
    return json_.take('}') ? nullptr : readKey(first, previous);
  }

  [[gnu::noinline]] Key* readKey(const char* first, Key& previous) {
    if (&previous != &start_) json_.require(',');
    if (json_.peek() != '"') failAsMalformedJson(false);
    const std::string_view name = json_.takeString();
    json_.require(':');
    return previous.successor = &knownKey({first, json_.place()}, name);
  }

  Key& knownKey(std::string_view spelling, std::string_view name) {
    const auto [entry, is_new] = known_keys_.try_emplace(spelling);
    Key& key = entry->second;
    if (!is_new) return key;
    known_key_bytes_ += sizeof(*entry) + spelling.size();
    key = Key(entry->first);
    const auto found = by_name_.find(name);
    key.is_exact = found != by_name_.end();
    key.column = key.is_exact ? found->second : columnAlike(name);
    if (key.is_exact) has_exact_key_[key.column] = true;
    return key;
  }

  void forgetKeys() {
    start_ = {};
    known_keys_.clear();
    known_key_bytes_ = 0;
  }

  size_t columnAlike(std::string_view name) const {
    size_t found = kNoColumn;
    for (size_t i = 0; keys_ == Keys::kAlike && i < seen_.size(); ++i) {
      const ColumnWriter& column = rows_.columns()[i];
      if (!column.isDerived() && isAlikeName(name, column.field().name)) found = i;
    }
    return found;
  }

  RowWriter& rows_;
  Keys keys_;
  JsonCursor json_;
  absl::flat_hash_map<std::string, size_t> by_name_;
  Key start_;                                         // Stands before an object's first key.
  absl::node_hash_map<std::string, Key> known_keys_;  // By spelling.
  size_t known_key_bytes_ = 0;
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
