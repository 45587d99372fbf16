// What is known of a column's values, and the narrowest type that holds them all unchanged.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ingest/files/file_survey.h"
#include "ingest/spelling.h"

namespace gamay {

// Whether it has nothing but digits and the marks between them. Spaces, brackets and inner hyphens
// are as likely to be a telephone number's.
bool hasOnlyMarksOfNumbers(std::string_view text);

class ColumnEvidence {
 public:
  void addNull() { has_nulls_ = true; }
  // Of the values, or of the elements of a list.
  void addKind(TypeId kind) { kinds_ |= bitOf(kind); }
  void addShape(bool is_list) { (is_list ? has_lists_ : has_single_values_) = true; }
  // A column that a file's schema declares.
  void addDeclared(const SurveyedColumn& column);

  // In the standard form. False, with nothing added, if it is not a number or would not survive as
  // one.
  bool addNumber(std::string_view digits);
  // A string of JSON, which may be a time but is no number.
  void addString(std::string_view text, Speller& speller);
  // A cell of CSV, which may be anything.
  void addCell(std::string_view text, Speller& speller);

  // No more values can change the type.
  bool isText() const { return has(TypeId::kString); }

  SurveyedColumn conclude(std::string name) const;

 private:
  static uint32_t bitOf(TypeId kind) { return uint32_t{1} << static_cast<unsigned>(kind); }
  bool has(TypeId kind) const { return (kinds_ & bitOf(kind)) != 0; }
  bool hasOnly(std::initializer_list<TypeId> kinds) const;

  bool addTime(std::string_view text);
  void addText(std::string_view text, std::string_view problem);
  Type elementType() const;

  uint32_t kinds_ = 0;
  uint8_t scale_ = 0;  // Of a DECIMAL.
  bool has_nulls_ = false;
  bool has_lists_ = false;
  bool has_single_values_ = false;
  IntegerRange integers_{INT64_MAX, INT64_MIN};
  std::string remark_;
};

}  // namespace gamay
