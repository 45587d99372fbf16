#include "index/text/text_lookup.h"

#include <algorithm>
#include <map>

#include "common/bits.h"
#include "index/postings/lookup_limits.h"

namespace gamay {
namespace {

using Kind = TextClause::Kind;
using Role = TextClause::Role;
using TextSet = std::vector<uint64_t>;  // A bit for each that is asked about.

constexpr size_t kEntryBytesMin = 2;

size_t boundMatches(const TextQuery& query, const TextClause& clause,
                    std::span<const size_t> list_bytes) {
  if (clause.kind == Kind::kTerm) return list_bytes[clause.index] / kEntryBytesMin;
  size_t least = UINT32_MAX;
  if (clause.kind == Kind::kEverything) return least;
  if (clause.kind == Kind::kPhrase) {
    for (const Phrase::Word& word : query.phrases[clause.index].words) {
      least = std::min(least, list_bytes[word.term] / kEntryBytesMin);
    }
    return least;
  }
  size_t sum = 0;
  for (const TextClause& inner : clause.clauses) {
    const size_t matches = boundMatches(query, inner, list_bytes);
    if (inner.role == Role::kMust) least = std::min(least, matches);
    if (inner.role != Role::kMustNot) sum += matches;
  }
  return std::min(least, sum);
}

class Lookup {
 public:
  Lookup(const Postings& postings, const TextQuery& query, NumberRange asked)
      : postings_(postings), query_(query), asked_(asked) {}

  // Sets the bits of the texts that match.
  void add(const TextClause& clause, TextSet& found) const {
    switch (clause.kind) {
      case Kind::kEverything:
        std::ranges::fill(found, ~uint64_t{0});
        return keepBitRange(found, 0, asked_.size());
      case Kind::kTerm:
        return addTerms(query_.terms[clause.index], found);
      case Kind::kPhrase:
        return addPhrase(query_.phrases[clause.index], found);
      case Kind::kGroup:
        return addGroup(clause.clauses, found);
    }
  }

 private:
  PostingReader read(std::string_view list) const {
    return postings_.readFrom(list, /*has_positions=*/true, asked_.begin);
  }

  void addGroup(std::span<const TextClause> clauses, TextSet& found) const {
    const bool has_must = std::ranges::count(clauses, Role::kMust, &TextClause::role) > 0;
    TextSet kept(found.size(), has_must ? ~uint64_t{0} : 0);
    TextSet excluded(found.size());
    TextSet required;
    for (const TextClause& clause : clauses) {
      if (clause.role == Role::kMust) {
        required.assign(found.size(), 0);
        add(clause, required);
        for (size_t i = 0; i < kept.size(); ++i) kept[i] &= required[i];
      } else if (clause.role == Role::kMustNot) {
        add(clause, excluded);
      } else if (!has_must) {
        add(clause, kept);
      }
    }
    for (size_t i = 0; i < found.size(); ++i) found[i] |= kept[i] & ~excluded[i];
  }

  void addTerms(const TermPattern& pattern, TextSet& found) const {
    const auto add_list = [&](std::string_view list) {
      for (PostingReader entry = read(list); entry.next(asked_.end); entry.takePosition()) {
        setBit(found.data(), entry.number() - asked_.begin);
      }
    };
    if (pattern.isExact()) return add_list(postings_.find(pattern.prefix));
    postings_.scan(pattern.prefix, [&](std::string_view term, std::string_view list) {
      if (pattern.accepts(term)) add_list(list);
      return true;
    });
  }

  // Keeps only the occurrences in texts that have the rarest word.
  void addPhrase(const Phrase& phrase, TextSet& found) const {
    const auto list_of = [&](const Phrase::Word& word) {
      return postings_.find(query_.terms[word.term].prefix);
    };
    const Phrase::Word rarest = std::ranges::min(
        phrase.words, {}, [&](const Phrase::Word& word) { return list_of(word).size(); });
    TextSet candidates(found.size());
    addTerms(query_.terms[rarest.term], candidates);

    std::map<uint32_t, std::vector<Occurrence>> by_term;
    std::vector<std::span<const Occurrence>> unread;
    for (const Phrase::Word& word : phrase.words) {
      std::vector<Occurrence>& occurrences = by_term[word.term];
      for (PostingReader entry = read(word.twin ? "" : list_of(word)); entry.next(asked_.end);) {
        const uint32_t text = entry.number() - asked_.begin;
        const Occurrence occurrence = occurrenceAt(text, entry.takePosition());
        if (testBit(candidates.data(), text)) occurrences.push_back(occurrence);
      }
      if (occurrences.empty()) return;
      unread.emplace_back(occurrences);
    }
    for (auto text = findPhrase(phrase, 0, unread); text;
         text = findPhrase(phrase, *text + 1, unread)) {
      setBit(found.data(), *text);
    }
  }

  const Postings& postings_;
  const TextQuery& query_;
  NumberRange asked_;
};

}  // namespace

std::optional<Index::Estimate> estimateTextLookup(const Postings& postings, const TextQuery& query,
                                                  NumberRange asked, uint32_t text_count) {
  std::vector<size_t> list_bytes;
  size_t total_bytes = 0;
  size_t scans = 0;
  for (const TermPattern& term : query.terms) {
    if (!term.isExact() && ++scans > kTermScansMax) return std::nullopt;
    list_bytes.push_back(term.isExact() ? postings.find(term.prefix).size()
                                        : postings.measure(term.prefix, term.accepts, text_count));
    total_bytes += list_bytes.back();
  }
  return estimateLookup(boundMatches(query, query.root, list_bytes), total_bytes, asked,
                        text_count);
}

Buffer<uint32_t> lookUpTexts(const Postings& postings, const TextQuery& query, NumberRange asked) {
  TextSet found(wordsForBits(asked.size()));
  Lookup(postings, query, asked).add(query.root, found);
  Buffer<uint32_t> texts;
  listBits(found, asked.begin, texts);
  return texts;
}

}  // namespace gamay
