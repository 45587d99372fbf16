// Writes a nested value as JSON, in the forms of ingest/logical_text.h. It takes each value inside
// as ColumnWriter does, so that one function can serve both.
#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "common/value_text.h"
#include "ingest/logical_text.h"
#include "net/json_text.h"

namespace gamay {

class JsonValueWriter {
 public:
  std::string_view text() const { return text_; }
  void clear() { text_.clear(); }

  void open(char bracket) { next() += bracket; }
  void close(char bracket) { text_ += bracket; }
  void addKey(std::string_view name) {
    appendJsonString(next(), name);
    text_ += ':';
  }
  // The key of a map may be of any type. `write` adds it to the writer that it is given.
  template <typename Write>
  void addKeyFrom(Write write) {
    JsonValueWriter key;
    write(key);
    if (!key.text_.starts_with('"')) return addKey(key.text_);
    next().append(key.text_).append(1, ':');
  }

  void addNull() { next() += "null"; }
  void addBoolean(bool value) { next() += value ? "true" : "false"; }
  void addInteger(int64_t value) { appendInteger(next(), value); }
  void addNumber(std::string_view digits) { next() += digits; }
  void addDecimal(int64_t unscaled, uint8_t scale) { appendDecimal(next(), unscaled, scale); }
  void addFloat(float value) { addFinite(value); }
  void addReal(double value) { addFinite(value); }
  // Bytes that are not UTF-8 are kept, so that ColumnWriter::addNested() refuses them.
  void addUncheckedText(std::string_view text) {
    if (isValidUtf8(text)) return appendJsonString(next(), text);
    next() += text;
  }
  void addBytes(std::string_view bytes) { addQuoted(appendHex, bytes); }
  void addUuid(std::span<const char, kUuidBytes> bytes) { addQuoted(appendUuid, bytes); }
  void addDate(int64_t days) { addQuoted(appendDate, days); }
  void addInstant(int64_t count, std::chrono::nanoseconds unit) {
    addQuoted(appendIsoInstant, count, unit);
  }
  void addTimeOfDay(int64_t count, std::chrono::nanoseconds unit) {
    addQuoted(appendTimeOfDay, count, unit);
  }

 private:
  // The text, with any comma that the next item needs.
  std::string& next() {
    if (!text_.empty() && text_.back() != '[' && text_.back() != '{' && text_.back() != ':')
      text_ += ',';
    return text_;
  }

  template <typename Real>
  void addFinite(Real value) {
    if (!std::isfinite(value)) return addNull();
    fmt::format_to(std::back_inserter(next()), "{}", value);
  }
  template <typename Append, typename... Args>
  void addQuoted(Append append, Args... args) {
    append(next() += '"', args...);
    text_ += '"';
  }

  std::string text_;
};

}  // namespace gamay
