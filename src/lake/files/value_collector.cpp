#include "lake/files/value_collector.h"

#include "common/bytes.h"
#include "common/value_text.h"

namespace gamay {
namespace {

Field elementOf(Field field) {
  field.type = field.type.element();
  return field;
}

}  // namespace

ValueCollector::ValueCollector(const Field& field)
    : field_(field), writer_(elementOf(field), {}, clock_), values_(field.type.element()) {}

void ValueCollector::flush() {
  values_.append(writer_.vector(), Selection::first(writer_.rowCount()));
  writer_.clear();
}

Vector ValueCollector::finish() && {
  if (!field_.type.is_array) return std::move(values_);
  Vector lists(field_.type);
  uint32_t element = 0;
  for (const std::optional<int64_t>& size : list_sizes_) {
    ByteReader::require(std::cmp_less_equal(size.value_or(0), values_.size() - element),
                        "a list that lacks elements");
    for (int64_t i = 0; i < size.value_or(0); ++i, ++element) {
      if (values_.isNull(element)) {
        fail(
            ErrorCode::kUnsupported,
            "a list in column {} holds a null or NaN, which an array cannot: define the table WITH "
            "(listsAsJson = TRUE)",
            quoteForMessage(field_.name));
      }
      lists.mutableElements().append(values_, {&element, 1});
    }
    if (!size) lists.mutableElements().pushValue(field_.default_value);
    lists.pushArray();
    if (!size) lists.markLastNull();
  }
  return lists;
}

}  // namespace gamay
