// The side indexes that list rows: of each value, of each bin of values, or of each word.
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "common/bits.h"
#include "expr/text/text_query.h"
#include "lake/side/side_pages.h"

namespace gamay {
namespace {

constexpr size_t kPageBytes = 4096;
constexpr size_t kBinCount = 256;

// As gaps, or as bits if that is shorter. The size tells which.
std::string encodeRows(std::span<const RowId> rows, size_t row_count) {
  ByteWriter out;
  RowId previous = 0;
  for (const RowId row : rows) putVarint(row - std::exchange(previous, row), out);
  if (out.bytes().size() < wordsForBits(row_count) * sizeof(uint64_t)) return out.take();
  LiveRows bits(wordsForBits(row_count));
  for (const RowId row : rows) setBit(bits.data(), row);
  return {reinterpret_cast<const char*>(bits.data()), bits.size() * sizeof(uint64_t)};
}

void addRows(std::string_view encoded, LiveRows& marks) {
  ByteReader in(encoded);
  if (encoded.size() == marks.size() * sizeof(uint64_t)) {
    for (uint64_t& word : marks) word |= in.get<uint64_t>();
  }
  for (uint64_t row = 0; !in.atEnd();) {
    row += getVarint(in);
    ByteReader::require(row / 64 < marks.size(), "a row past the end");
    setBit(marks.data(), row);
  }
}

// An entry's key begins with so many bytes of the one before it.
std::vector<SidePage> writeEntries(std::span<const KeyRows> entries, size_t row_count) {
  std::vector<SidePage> pages;
  for (const auto& [key, rows] : entries) {
    const std::string encoded = encodeRows(rows, row_count);
    const bool is_first = pages.empty() || pages.back().bytes.size() + encoded.size() > kPageBytes;
    SidePage& page = is_first ? pages.emplace_back(key) : pages.back();
    const size_t shared = std::ranges::mismatch(key, page.last_key).in1 - key.begin();
    ByteWriter entry;
    putVarint(shared, entry);
    putShortText(std::string_view(key).substr(shared), entry);
    putShortText(encoded, entry);
    page.bytes += entry.bytes();
    page.last_key = key;
  }
  return pages;
}

std::optional<LiveRows> markEntries(std::span<const KeyRange> ranges, const PiecePages& pages,
                                    const std::function<bool(std::string_view)>& accepts) {
  LiveRows marks(wordsForBits(pages.row_count));
  const auto visit = [&](ByteReader page, const KeyRange& range) {
    for (std::string key; !page.atEnd() && range.overlaps(key, range.low);) {
      key.resize(std::min<uint64_t>(getVarint(page), key.size()));
      key += getShortText(page);
      const std::string_view rows = getShortText(page);
      if (range.overlaps(key, key) && (!accepts || accepts(key))) addRows(rows, marks);
    }
  };
  return pages.for_each(ranges, visit) ? std::optional(marks) : std::nullopt;
}

std::vector<SidePage> writeBitmaps(const Vector& values) {
  return writeEntries(groupByKey(values), values.size());
}

std::optional<LiveRows> markBitmaps(const ColumnTest& test, const PiecePages& pages) {
  return markEntries(keyRangesOf(test), pages, {});
}

// A value with more rows than a bin's share gets one to itself, and so widens no other.
std::vector<SidePage> writeBins(const Vector& values) {
  const std::vector<KeyRows> groups = groupByKey(values);
  std::vector<SidePage> pages;
  for (size_t next = 0; next < groups.size();) {
    SidePage& page = pages.emplace_back(groups[next].key);
    std::vector<RowId> rows;
    do {
      rows.insert(rows.end(), groups[next].rows.begin(), groups[next].rows.end());
      ++next;
    } while (next < groups.size() &&
             rows.size() + groups[next].rows.size() <= values.size() / kBinCount);
    page.last_key = groups[next - 1].key;
    std::ranges::sort(rows);
    ByteWriter out;
    for (const std::string& part : {page.first_key, page.last_key, encodeRows(rows, values.size())})
      putShortText(part, out);
    page.bytes = out.take();
  }
  return pages;
}

std::optional<LiveRows> markBins(const ColumnTest& test, const PiecePages& pages) {
  LiveRows marks(wordsForBits(pages.row_count));
  const auto visit = [&](ByteReader page, const KeyRange& range) {
    const std::string_view first = getShortText(page);
    if (range.overlaps(first, getShortText(page))) addRows(getShortText(page), marks);
  };
  return pages.for_each(keyRangesOf(test), visit) ? std::optional(marks) : std::nullopt;
}

std::vector<SidePage> writeWords(const Vector& texts) {
  const Analyzer analyzer;
  absl::flat_hash_map<std::string, std::vector<RowId>> rows_by_word;
  std::string scratch;
  for (RowId row = 0; row < texts.size(); ++row) {
    if (texts.isNull(row)) continue;
    analyzer.forEachTerm(texts.at<std::string_view>(row), scratch,
                         [&](std::string_view word, uint32_t /*position*/) {
                           std::vector<RowId>& rows = rows_by_word[word];
                           if (rows.empty() || rows.back() != row) rows.push_back(row);
                         });
  }
  std::vector<KeyRows> entries;
  entries.reserve(rows_by_word.size());
  for (auto& [word, rows] : rows_by_word) entries.push_back({word, std::move(rows)});
  std::ranges::sort(entries, {}, &KeyRows::key);
  return writeEntries(entries, texts.size());
}

std::optional<LiveRows> markTerm(const TermPattern& term, const PiecePages& pages) {
  // No UTF-8 has that byte.
  const KeyRange range{term.prefix, term.isExact() ? term.prefix : term.prefix + '\xff'};
  return markEntries({&range, 1}, pages, term.accepts);
}

// Positions and exclusions are left to the scan.
std::optional<LiveRows> markClause(const TextQuery& query, const TextClause& clause,
                                   const PiecePages& pages) {
  using Role = TextClause::Role;
  std::optional<LiveRows> rows;
  if (clause.kind == TextClause::Kind::kTerm) return markTerm(query.terms[clause.index], pages);
  if (clause.kind == TextClause::Kind::kPhrase) {
    for (const Phrase::Word& word : query.phrases[clause.index].words)
      keepCommonRows(rows, markTerm(query.terms[word.term], pages));
  }
  const bool has_must = std::ranges::count(clause.clauses, Role::kMust, &TextClause::role) > 0;
  for (const TextClause& inner : clause.clauses) {
    if (inner.role == Role::kMust) keepCommonRows(rows, markClause(query, inner, pages));
    if (has_must || inner.role != Role::kShould) continue;
    std::optional<LiveRows> own = markClause(query, inner, pages);
    if (!own) return std::nullopt;
    if (rows) std::ranges::transform(*own, *rows, own->begin(), std::bit_or<>());
    rows = std::move(own);
  }
  return rows;
}

std::optional<LiveRows> markWords(const ColumnTest& test, const PiecePages& pages) {
  const TextOptions options = TextOptions::parse(test.constants.at(1).as<std::string_view>());
  if (options.analyzer != Analyzer()) return std::nullopt;
  const TextQuery query = TextQuery::parse(test.constants[0].as<std::string_view>(), options);
  return markClause(query, query.root, pages);
}

bool asksForWords(const ColumnTest& test) { return test.function == "textmatch"; }

}  // namespace

constinit const SideIndexType kBitmapSide{"bitmap", writeBitmaps, asksForRanges, markBitmaps};
constinit const SideIndexType kRangeSide{"range", writeBins, asksForRanges, markBins};
constinit const SideIndexType kTextSide{"text", writeWords, asksForWords, markWords};

}  // namespace gamay
