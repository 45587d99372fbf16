#include "expr/like_pattern.h"

#include <algorithm>
#include <utility>

#include "common/status.h"
#include "common/text_search.h"
#include "common/value_text.h"
#include "expr/unicode.h"

namespace gamay {
namespace {

size_t nextCharacter(std::string_view text, size_t position) {
  ++position;
  while (position < text.size() && !startsCharacter(text[position])) ++position;
  return position;
}

// The character that an escape at the start of `rest` makes literal, if it does.
std::string_view escapedCharacter(std::string_view rest, std::string_view escape) {
  if (escape.empty() || !rest.starts_with(escape)) return {};
  rest.remove_prefix(escape.size());
  if (rest.starts_with('%') || rest.starts_with('_')) return rest.substr(0, 1);
  return rest.starts_with(escape) ? escape : std::string_view();
}

}  // namespace

LikePattern::LikePattern(std::string_view pattern, std::string_view escape, bool ignore_case)
    : ignore_case_(ignore_case) {
  if (countCharacters(escape) > 1) {
    fail(ErrorCode::kSqlRuntime, "ESCAPE takes one character, not {}", quoteForMessage(escape));
  }
  while (!pattern.empty()) {
    std::vector<std::string>& literals = pieces_.back().literals;
    if (const auto escaped = escapedCharacter(pattern, escape); !escaped.empty()) {
      literals.back() += escaped;
      pattern.remove_prefix(escape.size() + escaped.size());
      continue;
    }
    if (pattern.front() == '%') {
      pieces_.emplace_back();
    } else if (pattern.front() == '_') {
      literals.emplace_back();
    } else {
      literals.back() += pattern.front();
    }
    pattern.remove_prefix(1);
  }
  for (Piece& piece : pieces_) {
    for (std::string& literal : piece.literals) {
      if (ignore_case) appendLowerCase(literal, std::exchange(literal, {}));
      if (literal.size() > longest_literal_.size()) longest_literal_ = literal;
    }
  }
  const auto is_only = [&](size_t piece, std::string_view literal) {
    return pieces_[piece].literals.size() == 1 && pieces_[piece].literals[0] == literal;
  };
  literal_suffices_ =
      pieces_.size() == 3 && is_only(0, "") && is_only(1, longest_literal_) && is_only(2, "");
}

std::vector<std::string> LikePattern::literals() const {
  std::vector<std::string> all;
  for (const Piece& piece : pieces_) {
    all.insert(all.end(), piece.literals.begin(), piece.literals.end());
  }
  return all;
}

void LikePattern::matchAll(std::span<const std::string_view> texts, int64_t* results) {
  constexpr size_t kRunBytesEnough = 8192;
  // A pattern without a literal between two % looks only at the ends of a text.
  const bool searches = pieces_.size() > 2 && !longest_literal_.empty();
  while (!texts.empty()) {
    std::string_view run = texts[0];
    size_t count = 1;
    for (; count < texts.size() && run.size() < kRunBytesEnough &&
           texts[count].data() == run.data() + run.size();
         ++count) {
      run = {run.data(), run.size() + texts[count].size()};
    }
    // Only in ASCII does folding leave each text where it is.
    if (searches && (!ignore_case_ || isAscii(run))) {
      matchRun(run, texts.first(count), results);
    } else {
      for (size_t i = 0; i < count; ++i) results[i] = matches(texts[i]) ? 1 : 0;
    }
    texts = texts.subspan(count);
    results += count;
  }
}

// One search goes through all the texts, and only those in which it stops are matched.
void LikePattern::matchRun(std::string_view run, std::span<const std::string_view> texts,
                           int64_t* results) {
  if (ignore_case_) {
    folded_run_.clear();
    appendLowerCase(folded_run_, run);
    run = folded_run_;
  }
  size_t found = findText(run, longest_literal_);
  size_t end = 0;
  for (const std::string_view text : texts) {
    if (found < end) found = findText(run, longest_literal_, end);
    end += text.size();
    const bool holds = found < end && longest_literal_.size() <= end - found;
    *results++ = holds && (literal_suffices_ || matches(text)) ? 1 : 0;
  }
}

bool LikePattern::matches(std::string_view text) {
  if (ignore_case_) {
    folded_.clear();
    appendLowerCase(folded_, text);
    text = folded_;
  }
  std::optional<size_t> position = pieces_.front().matchAt(text, 0);
  if (pieces_.size() == 1) return position == text.size();
  for (size_t p = 1; position && p + 1 < pieces_.size(); ++p) {
    position = pieces_[p].find(text, *position);
  }
  return position && pieces_.back().endsText(text.substr(*position));
}

std::optional<size_t> LikePattern::Piece::matchAt(std::string_view text, size_t position) const {
  for (size_t i = 0; i < literals.size(); ++i) {
    if (i > 0) {
      if (position == text.size()) return std::nullopt;
      position = nextCharacter(text, position);
    }
    if (!text.substr(position).starts_with(literals[i])) return std::nullopt;
    position += literals[i].size();
  }
  return position;
}

std::optional<size_t> LikePattern::Piece::find(std::string_view text, size_t position) const {
  while ((position = findText(text, literals.front(), position)) != std::string_view::npos) {
    if (literals.size() == 1) return position + literals.front().size();
    if (const auto end = matchAt(text, position)) return end;
    position = nextCharacter(text, position);
  }
  return std::nullopt;
}

bool LikePattern::Piece::endsText(std::string_view text) const {
  for (size_t i = literals.size(); i-- > 0;) {
    if (!text.ends_with(literals[i])) return false;
    text.remove_suffix(literals[i].size());
    if (i == 0) break;
    if (text.empty()) return false;
    text.remove_suffix(lastCharacter(text).size());
  }
  return true;
}

}  // namespace gamay
