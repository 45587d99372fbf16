#include "index/json/json_lookup.h"

#include <algorithm>
#include <bit>

#include "common/bits.h"
#include "expr/json/json_document.h"
#include "expr/type_families.h"
#include "index/postings/lookup_limits.h"

namespace gamay {
namespace {

using Kind = JsonCondition::Kind;
using Numbers = std::vector<uint32_t>;  // Of documents, or of the elements of one array. Ascending.

// Whether each part is about documents alone, or about the elements of one array.
bool isLayered(const JsonFilter& filter, const JsonCondition& condition) {
  JsonArraySet inner = condition.open_arrays;
  if (condition.kind == Kind::kSomeElement) {
    if (inner != filter.arrays[condition.index].arrays) return false;
    inner |= JsonArraySet{1} << condition.index;
  }
  return std::ranges::all_of(condition.operands, [&](const JsonCondition& operand) {
    return operand.open_arrays == inner && isLayered(filter, operand);
  });
}

bool isIndexed(const JsonIndexView& index, const JsonTest& test) {
  const std::string& key = test.place.key;
  if (key.size() > JsonIndexSettings::kKeyBytesMax) return false;
  for (size_t end = 0; end <= key.size(); ++end) {
    const bool ends_part = end == key.size() || key[end] == '.' || key[end] == kJsonElementMark;
    if (ends_part && !index.postings.find(key.substr(0, end) + kOmittedMark).empty()) return false;
  }
  const auto is_short = [&](std::string_view value) { return index.settings.takesValue(value); };
  return (!test.only_values.empty() && std::ranges::all_of(test.only_values, is_short)) ||
         index.postings.find(key + kLongValueMark).empty();
}

size_t measure(const JsonIndexView& index, const JsonTest& test) {
  const std::string prefix = test.place.key + kValueMark;
  if (test.only_values.empty()) {
    const auto accepts = [&](std::string_view term) {
      return test.accepts(term.substr(prefix.size()));
    };
    return index.postings.measure(prefix, accepts, index.text_count / 2);
  }
  size_t bytes = 0;
  for (const std::string& value : test.only_values) {
    bytes += index.postings.find(prefix + value).size();
  }
  return bytes;
}

size_t boundMatches(const JsonCondition& condition, std::span<const size_t> list_bytes) {
  if (condition.kind == Kind::kTest) return list_bytes[condition.index];
  size_t least = SIZE_MAX;
  size_t sum = 0;
  for (const JsonCondition& operand : condition.operands) {
    const size_t matches = boundMatches(operand, list_bytes);
    least = std::min(least, matches);
    sum += matches;
  }
  return condition.kind == Kind::kOr ? sum : least;
}

class Lookup {
 public:
  Lookup(const JsonIndexView& index, const JsonFilter& filter, NumberRange asked)
      : index_(index), filter_(filter), asked_(asked) {}

  // Of the documents that are not asked about, it may give any.
  Numbers find(const JsonCondition& condition) const {
    if (condition.kind == Kind::kTest) return find(filter_.tests[condition.index]);
    Numbers found = find(condition.operands[0]);
    if (condition.kind == Kind::kSomeElement) {
      for (uint32_t& number : found) number = elementAt(number).parent;
      found.erase(std::ranges::unique(found).begin(), found.end());
    }
    for (const JsonCondition& operand : std::span(condition.operands).subspan(1)) {
      Numbers joined;
      if (condition.kind == Kind::kOr) {
        std::ranges::set_union(found, find(operand), std::back_inserter(joined));
      } else if (!found.empty()) {
        std::ranges::set_intersection(found, find(operand), std::back_inserter(joined));
      }
      found = std::move(joined);
    }
    return found;
  }

 private:
  const JsonElement& elementAt(uint32_t number) const {
    ByteReader::require(number < index_.elements.size(), "an element outside its JSON index");
    return index_.elements[number];
  }

  Numbers find(const JsonTest& test) const {
    const JsonPlace& place = test.place;
    const NumberRange read =
        place.arrays == 0 ? asked_ : NumberRange{0, static_cast<uint32_t>(index_.elements.size())};
    std::vector<uint64_t> bits(wordsForBits(read.size()));
    const auto add = [&](std::string_view list) {
      PostingReader entry = index_.postings.readFrom(list, /*has_positions=*/false, read.begin);
      while (entry.next(read.end)) setBit(bits.data(), entry.number() - read.begin);
    };
    const std::string prefix = place.key + kValueMark;
    for (const std::string& value : test.only_values) add(index_.postings.find(prefix + value));
    if (test.only_values.empty()) {
      index_.postings.scan(prefix, [&](std::string_view term, std::string_view list) {
        if (test.accepts(term.substr(prefix.size()))) add(list);
        return true;
      });
    }
    Buffer<uint32_t> listed;
    listBits(bits, read.begin, listed);
    Numbers found(listed.begin(), listed.end());
    for (const JsonPlace::Position wanted : place.positions) {
      const int levels_up = std::popcount(place.arrays >> wanted.array) - 1;
      std::erase_if(found, [&](uint32_t number) {
        for (int level = 0; level < levels_up; ++level) number = elementAt(number).parent;
        return elementAt(number).position != wanted.element;
      });
    }
    return found;
  }

  const JsonIndexView& index_;
  const JsonFilter& filter_;
  const NumberRange asked_;
};

// The index does not know whether a value was in quotes. To a text that makes no difference, and to
// a number only for a boolean, and for an integer that is past 64 bits.
bool quotesMatter(std::string_view value, Type type) {
  constexpr size_t kLongDigits = 19;
  return type != TypeId::kString &&
         (value == "true" || value == "false" || (isInteger(type) && value.size() >= kLongDigits));
}

// A flat key is the same whether its dots part members or stand in one member's name.
std::string documentOf(std::string_view key, std::string_view value) {
  std::string text = "{";
  appendQuotedJson(text, key.substr(1));
  appendQuotedJson(text += ':', value);
  return text += '}';
}

}  // namespace

std::optional<Index::Estimate> estimateJsonLookup(const JsonIndexView& index,
                                                  const JsonFilter& filter, NumberRange asked) {
  if (!isLayered(filter, filter.root)) return std::nullopt;
  std::vector<size_t> list_bytes;
  size_t total_bytes = 0;
  size_t scans = 0;
  for (const JsonTest& test : filter.tests) {
    scans += test.only_values.empty() ? 1 : 0;
    if (scans > kTermScansMax || !isIndexed(index, test)) return std::nullopt;
    list_bytes.push_back(measure(index, test));
    total_bytes += list_bytes.back();
  }
  const size_t matches = std::min<size_t>(boundMatches(filter.root, list_bytes), index.text_count);
  const NumberRange read = filter.arrays.empty() ? asked : NumberRange{0, index.text_count};
  return estimateLookup(filter.is_negated ? index.text_count - matches : matches, total_bytes, read,
                        index.text_count);
}

Buffer<uint32_t> lookUpJson(const JsonIndexView& index, const JsonFilter& filter,
                            NumberRange asked) {
  std::vector<uint64_t> bits(wordsForBits(asked.size()));
  for (const uint32_t text : Lookup(index, filter, asked).find(filter.root)) {
    if (text >= asked.begin && text < asked.end) setBit(bits.data(), text - asked.begin);
  }
  if (filter.is_negated) {
    for (uint64_t& word : bits) word = ~word;
    keepBitRange(bits, 0, asked.size());
  }
  Buffer<uint32_t> texts;
  listBits(bits, asked.begin, texts);
  return texts;
}

std::optional<Index::StandIns> findJsonStandIns(const JsonIndexView& index, const JsonPlace& place,
                                                Type type) {
  constexpr uint32_t kMissing = 0;
  const size_t values_max = std::clamp<size_t>(index.text_count / 4, 16, size_t{1} << 17);
  const bool is_plain_type = type == TypeId::kString || isInteger(type) || isReal(type);
  if (!is_plain_type || place.arrays != 0 || !place.key.starts_with('.') ||
      !isIndexed(index, {place})) {
    return std::nullopt;
  }
  const std::string prefix = place.key + kValueMark;
  size_t value_count = 0;
  index.postings.scan(prefix, [&](std::string_view /*term*/, std::string_view /*list*/) {
    return ++value_count <= values_max;
  });
  if (value_count > values_max) return std::nullopt;

  Index::StandIns stand_ins{.texts = {"{}"}};
  stand_ins.of_text.assign(index.text_count, kMissing);
  bool is_usable = true;
  index.postings.scan(prefix, [&](std::string_view term, std::string_view list) {
    const std::string_view value = term.substr(prefix.size());
    const auto id = static_cast<uint32_t>(stand_ins.texts.size());
    stand_ins.texts.push_back(documentOf(place.key, value));
    is_usable = !quotesMatter(value, type);
    for (PostingReader entry(list); is_usable && entry.next(index.text_count);) {
      // Of a document's two values the last counts, and the index does not know which that is.
      const uint32_t before = std::exchange(stand_ins.of_text[entry.number()], id);
      is_usable = before == kMissing || before == id;
    }
    return is_usable;
  });
  return is_usable ? std::optional(std::move(stand_ins)) : std::nullopt;
}

}  // namespace gamay
