#include "cli/query_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "broker/query_call.h"
#include "common/value_text.h"
#include "expr/unicode.h"
#include "ingest/byte_order_mark.h"
#include "storage/file_system.h"

namespace gamay {
namespace {

constexpr size_t kExcerptBytes = 70;

// The lexer would stop at a fault, and the statements after that must still be found.
struct Stretch {
  size_t size = 1;
  bool is_blank = false;  // Or a comment.
};

Stretch stretchAt(std::string_view text) {
  const auto through = [&](std::string_view end, size_t from) {
    return std::min(text.find(end, from), text.size() - end.size()) + end.size();
  };
  if (text.starts_with("--") || text.starts_with("//")) {
    return {std::min(text.find_first_of("\r\n"), text.size()), true};
  }
  if (text.starts_with("/*")) return {through("*/", 2), absl::StrContains(text.substr(2), "*/")};
  if (text.starts_with('\'') || text.starts_with('"')) return {through(text.substr(0, 1), 1)};
  return {1, absl::ascii_isspace(text.front())};
}

bool startsWithSet(std::string_view text) {
  return text.size() > 3 && absl::StartsWithIgnoreCase(text, "set") && absl::ascii_isspace(text[3]);
}

std::vector<FiledQuery> split(std::string& text, bool takes_last) {
  std::vector<FiledQuery> queries;
  std::optional<size_t> start;
  std::optional<bool> is_set;  // Of the part since the last semicolon, once that has begun.
  size_t line = 1;
  size_t counted_bytes = 0;
  const auto finish = [&](size_t end) {
    line += std::ranges::count(std::string_view(text).substr(counted_bytes, *start - counted_bytes),
                               '\n');
    counted_bytes = *start;
    queries.push_back({line, text.substr(*start, end - *start)});
    start.reset();
  };
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = std::string_view(text).substr(at);
    const Stretch stretch = stretchAt(rest);
    if (rest.front() == ';') {
      if (is_set == false) finish(at);
      is_set.reset();
    } else if (!stretch.is_blank && !is_set) {
      is_set = startsWithSet(rest);
      start = start.value_or(at);
    }
    at += stretch.size;
  }
  if (start && takes_last) finish(text.size());
  text.erase(0, start.value_or(text.size()));
  return queries;
}

}  // namespace

std::vector<FiledQuery> takeStatements(std::string& text) {
  return split(text, /*takes_last=*/false);
}

std::vector<FiledQuery> splitScript(std::string text) { return split(text, /*takes_last=*/true); }

Result<std::vector<FiledQuery>> readQueryFile(const std::string& path) {
  GAMAY_ASSIGN_OR_RETURN(const std::string content, readLocalFile(path));
  const std::string_view text = withoutByteOrderMark(content);
  if (!isValidUtf8(text) || absl::StrContains(text, '\0'))
    return makeError(ErrorCode::kInvalidArgument, "{} is not UTF-8 text", path);
  std::vector<FiledQuery> queries;
  if (!absl::StripLeadingAsciiWhitespace(text).starts_with('{')) {
    queries = splitScript(std::string(text));
  } else {
    size_t number = 0;
    for (const std::string_view line : absl::StrSplit(text, '\n')) {
      ++number;
      if (absl::StripAsciiWhitespace(line).empty()) continue;
      const Result<QueryCall> call = parseQueryCall(line);
      GAMAY_RETURN_IF_ERROR(call.status().withContext(fmt::format("{}, line {}", path, number)));
      queries.push_back({number, call->sql, call->options});
    }
  }
  if (queries.empty()) return makeError(ErrorCode::kInvalidArgument, "{} holds no query", path);
  return queries;
}

std::string excerptOf(std::string_view sql) {
  std::string text(sql);
  std::ranges::replace_if(text, absl::ascii_isspace, ' ');
  absl::RemoveExtraAsciiWhitespace(&text);
  if (text.size() <= kExcerptBytes) return text;
  size_t end = kExcerptBytes;
  while (end > 0 && !startsCharacter(text[end])) --end;
  return text.substr(0, end) + "...";
}

}  // namespace gamay
