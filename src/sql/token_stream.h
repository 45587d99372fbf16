// The parsers' cursor: the current token and the one after it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "sql/bounds.h"
#include "sql/lexer.h"

namespace gamay::sql {

struct NamedTable;

// A `spelling` is a symbol, or a keyword in upper case. Errors are thrown as Failures.
class TokenStream {
 public:
  explicit TokenStream(std::string_view text, std::vector<NamedTable>* tables_named = nullptr);

  const Token& current() const { return current_; }
  const Token& following() const { return following_; }
  Position position() const { return current_.position; }
  Token take();
  // A copy that has taken `count` more tokens, for looking further ahead.
  TokenStream after(size_t count) const;

  bool at(std::string_view spelling) const { return spells(current_, spelling); }
  bool at(std::string_view first, std::string_view second) const {
    return at(first) && spells(following_, second);
  }
  bool atAny(std::span<const std::string_view> spellings) const;
  bool accept(std::string_view spelling);
  bool accept(std::string_view first, std::string_view second);  // Both or neither.
  void expect(std::string_view spelling);
  bool acceptIfNotExists();

  // A quoted name, or a word that is not reserved.
  bool atName() const;
  std::string takeName(std::string_view expected);

  // One item or more, with commas between.
  template <typename ParseItem, typename Item = std::invoke_result_t<ParseItem>>
  std::vector<Item> takeList(ParseItem parse_item) {
    std::vector<Item> items;
    items.push_back(parse_item());
    while (accept(",")) items.push_back(parse_item());
    return items;
  }

  Bounds& bounds() { return bounds_; }
  // Where the parsers list the tables that they meet. May be null.
  std::vector<NamedTable>* tablesNamed() const { return tables_named_; }

  // The text from the start of `first` to the end of the last token taken.
  std::string_view sourceFrom(const Token& first) const {
    return {first.source.data(), taken_end_};
  }

  [[noreturn]] void failExpecting(std::string_view expected) const;
  // `feature` is plural: "joins".
  [[noreturn]] void failUnsupported(std::string_view feature) const;

 private:
  static bool spells(const Token& token, std::string_view spelling);

  Lexer lexer_;
  Token current_;
  Token following_;
  const char* taken_end_ = nullptr;
  Bounds bounds_;
  std::vector<NamedTable>* tables_named_;
};

}  // namespace gamay::sql
