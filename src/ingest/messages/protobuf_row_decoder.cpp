#include "ingest/messages/protobuf_row_decoder.h"

#include <absl/functional/overload.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <algorithm>
#include <cmath>

#include "common/value_text.h"
#include "ingest/files/file_reader.h"
#include "net/json_text.h"

namespace gamay {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

constexpr int64_t kNanosPerSecond = 1'000'000'000;
constexpr int64_t kTimestampSecondsMax = 253'402'300'799;  // The end of the year 9999.

// A field's value, or one of a repeated field's.
struct Item {
  static constexpr int kWhole = -1;

  const Message& message;
  const FieldDescriptor& field;
  int index = kWhole;

  template <auto GetOnly, auto GetRepeated>
  decltype(auto) get() const {
    const Reflection& reflection = *message.GetReflection();
    return index == kWhole ? (reflection.*GetOnly)(message, &field)
                           : (reflection.*GetRepeated)(message, &field, index);
  }

  // Calls `visit` with a bool, an integer, a float, a double, a string_view or a Message. An enum
  // is its number.
  template <typename Visit>
  void visit(Visit visit) const {
    using R = Reflection;
    const Reflection& reflection = *message.GetReflection();
    switch (field.cpp_type()) {
      case FieldDescriptor::CPPTYPE_BOOL:
        return visit(get<&R::GetBool, &R::GetRepeatedBool>());
      case FieldDescriptor::CPPTYPE_INT32:
        return visit(int64_t{get<&R::GetInt32, &R::GetRepeatedInt32>()});
      case FieldDescriptor::CPPTYPE_UINT32:
        return visit(int64_t{get<&R::GetUInt32, &R::GetRepeatedUInt32>()});
      case FieldDescriptor::CPPTYPE_INT64:
        return visit(get<&R::GetInt64, &R::GetRepeatedInt64>());
      case FieldDescriptor::CPPTYPE_UINT64:
        return visit(get<&R::GetUInt64, &R::GetRepeatedUInt64>());
      case FieldDescriptor::CPPTYPE_ENUM:
        return visit(int64_t{get<&R::GetEnumValue, &R::GetRepeatedEnumValue>()});
      case FieldDescriptor::CPPTYPE_FLOAT:
        return visit(get<&R::GetFloat, &R::GetRepeatedFloat>());
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return visit(get<&R::GetDouble, &R::GetRepeatedDouble>());
      case FieldDescriptor::CPPTYPE_STRING: {
        Reflection::ScratchSpace scratch;
        return visit(index == kWhole
                         ? reflection.GetStringView(message, &field, scratch)
                         : reflection.GetRepeatedStringView(message, &field, index, scratch));
      }
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return visit(index == kWhole ? reflection.GetMessage(message, &field)
                                     : reflection.GetRepeatedMessage(message, &field, index));
    }
  }

  // Empty unless it is an enum that has this number.
  std::string_view nameOf(int64_t number) const {
    if (field.enum_type() == nullptr) return {};
    const auto* const value = field.enum_type()->FindValueByNumber(static_cast<int>(number));
    return value == nullptr ? std::string_view() : value->name();
  }
};

int sizeOf(const Message& message, const FieldDescriptor& field) {
  return message.GetReflection()->FieldSize(message, &field);
}

// A field that cannot tell absence from its default has that default.
bool isNull(const Message& message, const FieldDescriptor& field) {
  return field.has_presence() && !message.GetReflection()->HasField(message, &field);
}

void appendField(std::string& out, const Message& message, const FieldDescriptor& field);

void appendMessage(std::string& out, const Message& message) {
  const Descriptor& type = *message.GetDescriptor();
  // These three are how Protobuf holds any JSON.
  const auto known = type.well_known_type();
  if (known == Descriptor::WELLKNOWNTYPE_STRUCT || known == Descriptor::WELLKNOWNTYPE_LISTVALUE ||
      known == Descriptor::WELLKNOWNTYPE_VALUE) {
    for (int i = 0; i < type.field_count(); ++i) {
      const FieldDescriptor& field = *type.field(i);
      if (!isNull(message, field) && field.enum_type() == nullptr) {
        return appendField(out, message, field);
      }
    }
    out += "null";
    return;
  }
  out += '{';
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    if (isNull(message, field)) continue;
    if (out.back() != '{') out += ',';
    appendJsonString(out, field.name());
    out += ':';
    appendField(out, message, field);
  }
  out += '}';
}

void appendItem(std::string& out, const Item& item) {
  item.visit(absl::Overload{
      [&](bool flag) { out += flag ? "true" : "false"; },
      [&](int64_t number) {
        const std::string_view name = item.nameOf(number);
        return name.empty() ? appendInteger(out, number) : appendJsonString(out, name);
      },
      [&](uint64_t number) { out += fmt::format_int(number).c_str(); },
      [&](float real) { std::isfinite(real) ? appendFloat(out, real) : void(out += "null"); },
      [&](double real) { std::isfinite(real) ? appendDouble(out, real) : void(out += "null"); },
      [&](std::string_view text) {
        if (item.field.type() == FieldDescriptor::TYPE_BYTES) {
          out += '"';
          appendHex(out, text);
          out += '"';
        } else if (isValidUtf8(text)) {
          appendJsonString(out, text);
        } else {
          fail(ErrorCode::kInvalidArgument, "{} is not UTF-8", item.field.full_name());
        }
      },
      [&](const Message& message) { appendMessage(out, message); },
  });
}

// By key, since libprotobuf's own order differs from one process to the next.
void appendMap(std::string& out, const Message& message, const FieldDescriptor& field) {
  const Descriptor& entry_type = *field.message_type();
  std::vector<std::pair<std::string, const Message*>> entries(sizeOf(message, field));
  for (int i = 0; auto& [key, entry] : entries) {
    entry = &message.GetReflection()->GetRepeatedMessage(message, &field, i++);
    appendItem(key, {*entry, *entry_type.map_key()});
    if (!key.starts_with('"')) key = jsonString(key);
  }
  std::ranges::stable_sort(entries, {},
                           [](const auto& each) { return std::string_view(each.first); });
  out += '{';
  for (size_t i = 0; i < entries.size(); ++i) {
    const auto& [key, entry] = entries[i];
    if (i + 1 < entries.size() && entries[i + 1].first == key) continue;  // The last one wins.
    if (out.back() != '{') out += ',';
    out += key;
    out += ':';
    appendItem(out, {*entry, *entry_type.map_value()});
  }
  out += '}';
}

void appendField(std::string& out, const Message& message, const FieldDescriptor& field) {
  if (field.is_map()) return appendMap(out, message, field);
  if (!field.is_repeated()) return appendItem(out, {message, field});
  out += '[';
  for (int i = 0; i < sizeOf(message, field); ++i) {
    if (i > 0) out += ',';
    appendItem(out, {message, field, i});
  }
  out += ']';
}

// A descriptor file can give a well-known name to any message, so the fields are checked too.
bool isTimestamp(const Descriptor& type) {
  const auto is = [&](int position, FieldDescriptor::Type wanted) {
    return type.field(position)->type() == wanted && !type.field(position)->is_repeated();
  };
  return type.well_known_type() == Descriptor::WELLKNOWNTYPE_TIMESTAMP && type.field_count() == 2 &&
         is(0, FieldDescriptor::TYPE_INT64) && is(1, FieldDescriptor::TYPE_INT32);
}

bool isWrapper(const Descriptor& type) {
  return type.well_known_type() >= Descriptor::WELLKNOWNTYPE_DOUBLEVALUE &&
         type.well_known_type() <= Descriptor::WELLKNOWNTYPE_BOOLVALUE && type.field_count() == 1 &&
         !type.field(0)->is_repeated();
}

void addTimestamp(const Message& time, ColumnWriter& column) {
  const Descriptor& type = *time.GetDescriptor();
  const int64_t seconds = time.GetReflection()->GetInt64(time, type.field(0));
  const int64_t nanos = time.GetReflection()->GetInt32(time, type.field(1));
  if (seconds > kTimestampSecondsMax || seconds < -kTimestampSecondsMax) {
    fail(ErrorCode::kInvalidArgument, "column {}: the timestamp is out of range",
         column.field().name);
  }
  if (std::abs(seconds) < (INT64_MAX - INT32_MAX) / kNanosPerSecond) {
    return column.addInstant(seconds * kNanosPerSecond + nanos, std::chrono::nanoseconds(1));
  }
  column.addInstant(seconds * 1'000'000 + nanos / 1000, std::chrono::microseconds(1));
}

void addItem(const Item& item, ColumnWriter& column, std::string& scratch) {
  item.visit(absl::Overload{
      [&](bool flag) { column.addBoolean(flag); },
      [&](int64_t number) {
        const bool takes_text = column.field().type.physical() == Physical::kText;
        const std::string_view name = takes_text ? item.nameOf(number) : std::string_view();
        return name.empty() ? column.addInteger(number) : column.addText(name);
      },
      [&](uint64_t number) {
        return number <= INT64_MAX ? column.addInteger(static_cast<int64_t>(number))
                                   : column.addNumber(fmt::format_int(number).c_str());
      },
      [&](float real) { column.addFloat(real); },
      [&](double real) { column.addReal(real); },
      [&](std::string_view text) {
        const bool is_bytes = item.field.type() == FieldDescriptor::TYPE_BYTES;
        return is_bytes ? column.addBytes(text) : column.addUncheckedText(text);
      },
      [&](const Message& message) {
        scratch.clear();
        appendMessage(scratch, message);
        column.addNested(scratch);
      },
  });
}

void addUnwrapped(const Item& item, ColumnWriter& column, std::string& scratch) {
  item.visit([&]<typename Value>(const Value& value) {
    if constexpr (std::is_same_v<Value, Message>) {
      const Descriptor& type = *value.GetDescriptor();
      if (isTimestamp(type)) return addTimestamp(value, column);
      addItem({value, *type.field(0)}, column, scratch);
    }
  });
}

}  // namespace

ProtobufRowDecoder::ProtobufRowDecoder(const Message& prototype, const Schema& schema,
                                       RowWriter& rows)
    : message_(prototype.New()) {
  const Descriptor& type = *prototype.GetDescriptor();
  std::vector<std::string> names(type.field_count());
  for (int i = 0; std::string& name : names) name = type.field(i++)->name();
  const std::vector<std::optional<size_t>> positions = matchColumns(names, rows);
  for (size_t i = 0; i < positions.size(); ++i) {
    if (!positions[i]) continue;
    const FieldDescriptor* const field = type.field(static_cast<int>(*positions[i]));
    ColumnWriter& column = rows.columns()[i];
    // What only transforms read is text, unless they say otherwise.
    const bool wants_json = column.field().type == TypeId::kJson ||
                            (column.keepsListsAsJson() && !schema.find(column.field().name));
    const Descriptor* const inner = field->message_type();
    steps_.push_back(
        {field, &column,
         !wants_json && inner != nullptr && (isTimestamp(*inner) || isWrapper(*inner))});
  }
}

ProtobufRowDecoder::~ProtobufRowDecoder() = default;

void ProtobufRowDecoder::addValues(std::string_view bytes) {
  // A required field that is missing is null, like any other.
  if (!message_->ParsePartialFromString(bytes)) {
    fail(ErrorCode::kInvalidArgument, "not a well-formed Protobuf message of the type {}",
         message_->GetDescriptor()->full_name());
  }
  for (const auto& [field, column, unwraps] : steps_) {
    const auto add = unwraps ? addUnwrapped : addItem;
    if (!field->is_repeated()) {
      if (!isNull(*message_, *field)) add({*message_, *field}, *column, scratch_);
    } else if (field->is_map() || column->keepsListsAsJson()) {
      scratch_.clear();
      appendField(scratch_, *message_, *field);
      column->addNested(scratch_);
    } else {
      for (int i = 0; i < sizeOf(*message_, *field); ++i) {
        add({*message_, *field, i}, *column, scratch_);
      }
    }
  }
}

}  // namespace gamay
