#include "sql/keyword_calls.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "sql/nodes.h"

namespace gamay::sql {
namespace {

constexpr auto kUnits = std::to_array<std::string_view>(
    {"MILLISECOND", "SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "QUARTER", "YEAR"});
constexpr auto kEnds = std::to_array<std::string_view>({"BOTH", "LEADING", "TRAILING"});

Node takeWordAsText(TokenStream& tokens) {
  const Token word = tokens.take();
  return makeText(word.position, word.text());
}

void parseTrim(TokenStream& tokens, const ArgumentParser& parse, std::vector<Node>& args) {
  const Position position = tokens.position();
  const bool names_ends = std::ranges::any_of(kEnds, [&](std::string_view ends) {
    return tokens.at(ends) && !tokens.at(ends, ")") && !tokens.at(ends, ",");
  });
  Node ends = names_ends ? takeWordAsText(tokens) : makeText(position, "BOTH");
  Node first = tokens.at("FROM") ? makeText(position, " ") : parse(true);
  if (!names_ends && !tokens.at("FROM")) return args.push_back(std::move(first));
  tokens.expect("FROM");
  args.push_back(std::move(ends));
  args.push_back(std::move(first));
  args.push_back(parse(true));
}

}  // namespace

std::vector<Node> parseKeywordArguments(TokenStream& tokens, std::string_view function,
                                        const ArgumentParser& parse) {
  std::string name = absl::AsciiStrToLower(function);
  std::erase(name, '_');
  std::vector<Node> args;
  if (name == "extract" && tokens.following().kind == TokenKind::kWord) {
    args.push_back(takeWordAsText(tokens));
    tokens.expect("FROM");
    args.push_back(parse(true));
  } else if (name == "timestampadd" || name == "timestampdiff" || name == "dateadd" ||
             name == "datediff") {
    if (std::ranges::any_of(kUnits, [&](std::string_view unit) { return tokens.at(unit, ","); })) {
      args.push_back(takeWordAsText(tokens));
    }
  } else if (name == "trim") {
    parseTrim(tokens, parse, args);
  } else if (name == "substring") {
    args.push_back(parse(true));
    if (tokens.accept("FROM")) {
      args.push_back(parse(true));
      if (tokens.accept("FOR")) args.push_back(parse(true));
    }
  } else if (name == "position") {
    args.push_back(parse(false));
    if (tokens.accept("IN")) args.push_back(parse(true));
  }
  return args;
}

}  // namespace gamay::sql
