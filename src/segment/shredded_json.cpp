#include "segment/shredded_json.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "common/bytes.h"
#include "common/histogram.h"
#include "expr/json/json_document.h"
#include "segment/packed_column.h"

namespace gamay {
namespace {

using Text = std::string_view;
using Names = std::vector<std::string>;

constexpr size_t kTextsMin = 256;  // A query parses fewer quickly enough.
constexpr size_t kSampleTexts = 512;
constexpr size_t kSampleBytesMax = size_t{1} << 20;
constexpr size_t kDepthMax = 4;
constexpr size_t kNameBytesMax = 128;
constexpr size_t kPathsMax = 16;
constexpr size_t kTextsPerOccurrenceMax = 16;
constexpr size_t kTextsPerEntryMin = 4;
constexpr size_t kEntriesMax = size_t{1} << 16;
// The ids of all paths, and the entries of any one, take at most this share of the texts' bytes.
constexpr size_t kTextBytesPerByte = 8;

// Every path has these two entries first.
constexpr uint16_t kNotJson = 0;
constexpr uint16_t kMissing = 1;

bool isPlainName(Text name) { return !name.empty() && name.find('.') == Text::npos; }

// As JSON. A number keeps its spelling, which a BIG_DECIMAL can tell from another of equal value.
void appendScalar(JsonDocument& document, const JsonNode& node, std::string& out) {
  if (node.isNumber()) {
    out += document.spelling(node);
  } else {
    appendJson(out, node);
  }
}

// Chooses the paths that many of a sample have, and whose values repeat.
class PathSurvey {
 public:
  void add(Text text) {
    ++text_count_;
    const size_t start = text.find_first_not_of(" \t\r\n");
    if (start == Text::npos || text[start] != '{') return;
    if (const JsonNode* root = document_.parse(text)) addMembers(*root);
  }

  // The commonest first.
  std::vector<Names> choose(size_t count_max) const {
    std::vector<std::pair<size_t, Names>> chosen;
    for (const auto& [names, seen] : paths_) {
      if (!seen.has_containers && seen.count * kTextsPerOccurrenceMax >= text_count_ &&
          seen.values.size() * 4 <= seen.count * 3) {
        chosen.emplace_back(seen.count, names);
      }
    }
    std::ranges::stable_sort(chosen, std::greater(), &std::pair<size_t, Names>::first);
    std::vector<Names> paths(std::min(count_max, chosen.size()));
    for (size_t i = 0; i < paths.size(); ++i) paths[i] = std::move(chosen[i].second);
    return paths;
  }

 private:
  struct Seen {
    size_t count = 0;
    bool has_containers = false;
    std::set<std::string> values;
  };

  void addMembers(const JsonNode& object) {
    for (const JsonNode& member : object.children()) {
      if (member.key.size() > kNameBytesMax || !isPlainName(member.key)) continue;
      names_.emplace_back(member.key);
      Seen& seen = paths_[names_];
      ++seen.count;
      seen.has_containers |= member.isContainer();
      if (!member.isContainer()) {
        std::string value;
        appendScalar(document_, member, value);
        seen.values.insert(std::move(value));
      } else if (member.kind == JsonKind::kObject && names_.size() < kDepthMax) {
        addMembers(member);
      }
      names_.pop_back();
    }
  }

  JsonDocument document_;
  size_t text_count_ = 0;
  Names names_;
  std::map<Names, Seen> paths_;
};

class PathShredder {
 public:
  PathShredder(Names names, size_t text_count, size_t text_bytes)
      : names_(std::move(names)),
        entries_max_(std::min(kEntriesMax, text_count / kTextsPerEntryMin)),
        entry_bytes_max_(text_bytes / kTextBytesPerByte) {
    ids_.reserve(text_count);
    for (const Text name : names_) {
      opening_ += '{';
      appendQuotedJson(opening_, name);
      opening_ += ':';
    }
  }

  // `root` is nullptr for a text that is not JSON. False if the path turns out not to suit.
  bool add(JsonDocument& document, const JsonNode* root) {
    const JsonNode* node = root;
    for (const std::string& name : names_) {
      if (node != nullptr && !stepInto(name, node)) return false;
    }
    if (node == nullptr) {
      ids_.push_back(root == nullptr ? kNotJson : kMissing);
      return true;
    }
    if (node->isContainer()) return false;
    const bool is_string = node->kind == JsonKind::kString;
    value_.clear();
    if (!is_string) appendScalar(document, *node, value_);
    const auto [entry, is_new] =
        (is_string ? id_of_string_ : id_of_other_)
            .try_emplace(is_string ? node->text : Text(value_), entryCount());
    ids_.push_back(entry->second);
    if (!is_new) return true;
    entries_ += opening_;
    appendScalar(document, *node, entries_);
    entries_.append(names_.size(), '}');
    offsets_.push_back(entries_.size());
    return entryCount() <= entries_max_ && entries_.size() <= entry_bytes_max_;
  }

  void write(ByteWriter& out) const {
    out.putText(ShreddedJson::keyOf(names_));
    out.put(static_cast<uint32_t>(entryCount()));
    pad(out);
    out.putArray<uint64_t>(offsets_);
    out.putRaw(entries_);
    pad(out);
    if (entryCount() > UINT8_MAX + 1) {
      out.putArray<uint16_t>(ids_);
    } else {
      out.putArray<uint8_t>(std::vector<uint8_t>(ids_.begin(), ids_.end()));
    }
  }

 private:
  // False if functions would differ on the member meant: JSON_MATCH tries all those of one name,
  // and takes "a.b" for b within a.
  static bool stepInto(Text name, const JsonNode*& node) {
    const JsonNode& parent = *std::exchange(node, nullptr);
    if (parent.kind != JsonKind::kObject) return true;
    for (const JsonNode& member : parent.children()) {
      const bool is_named = member.key.size() == name.size();
      const bool has_dot = member.key.size() > name.size() && member.key[name.size()] == '.';
      if (!(is_named || has_dot) || !member.key.starts_with(name)) continue;
      if (has_dot || node != nullptr) return false;
      node = &member;
    }
    return true;
  }

  size_t entryCount() const { return offsets_.size() - 1; }
  static void pad(ByteWriter& out) {
    while (out.bytes().size() % sizeof(uint64_t) != 0) out.put(uint8_t{0});
  }

  Names names_;
  std::string opening_;  // How its entries begin.
  size_t entries_max_;
  size_t entry_bytes_max_;
  std::string entries_ = "{}";
  std::vector<uint64_t> offsets_ = {0, 0, 2};
  absl::flat_hash_map<std::string, uint16_t> id_of_string_;
  absl::flat_hash_map<std::string, uint16_t> id_of_other_;
  std::vector<uint16_t> ids_;
  std::string value_;
};

template <typename Id>
class PathColumn final : public Column {
 public:
  PathColumn(const Column& whole, const Dictionary& entries, std::span<const Id> id_of_text)
      : whole_(whole), entries_(entries), id_of_text_(id_of_text.data()) {
    Id greatest = 0;
    for (const Id id : id_of_text) greatest = std::max(greatest, id);
    ByteReader::require(greatest < entries.size, "an id outside its dictionary");
  }

  Type type() const override { return whole_.type(); }

  void read(std::span<const RowId> rows, bool with_nulls, Vector& out) const override {
    uint32_t* ids = out.resetIds(rows.size(), entries_);
    const uint32_t* texts = rows.data();
    if (const PackedColumn* packed = whole_.packed()) {
      packed->codes.read(rows, ids);
      texts = ids;
    }
    const Id* id_of_text = id_of_text_;
#pragma clang loop unroll_count(8) vectorize(disable)
    for (size_t i = 0; i < rows.size(); ++i) ids[i] = id_of_text[texts[i]];
    if (!with_nulls || !mayHaveNulls()) return;
    uint8_t* nulls = out.mutableNulls();
    uint64_t word = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (i == 0 || rows[i] / 64 != rows[i - 1] / 64) readNullBits(rows[i] / 64, {&word, 1});
      nulls[i] = word >> rows[i] % 64 & 1;
    }
  }

  bool mayHaveNulls() const override { return whole_.mayHaveNulls(); }
  void readNullBits(size_t first_word, std::span<uint64_t> words) const override {
    whole_.readNullBits(first_word, words);
  }
  std::optional<Dictionary> dictionary() const override { return entries_; }

 private:
  const Column& whole_;
  const Dictionary entries_;
  const Id* id_of_text_;
};

}  // namespace

std::optional<std::string> shredJson(std::span<const Text> texts) {
  if (texts.size() < kTextsMin) return std::nullopt;
  PathSurvey survey;
  const size_t sample_count = std::min(kSampleTexts, texts.size());
  size_t sample_bytes = 0;
  for (size_t i = 0; i < sample_count; ++i) {
    const Text text = texts[samplePosition(i, sample_count, texts.size())];
    if (sample_bytes + text.size() > kSampleBytesMax) continue;
    sample_bytes += text.size();
    survey.add(text);
  }
  size_t text_bytes = 0;
  for (const Text text : texts) text_bytes += text.size();
  std::vector<PathShredder> shredders;
  for (Names& names :
       survey.choose(std::min(kPathsMax, text_bytes / kTextBytesPerByte / texts.size()))) {
    shredders.emplace_back(std::move(names), texts.size(), text_bytes);
  }

  JsonDocument document;
  for (size_t i = 0; i < texts.size() && !shredders.empty(); ++i) {
    if (i + 2 < texts.size()) __builtin_prefetch(texts[i + 2].data());
    const JsonNode* root = document.parse(texts[i]);
    for (auto path = shredders.begin(); path != shredders.end();) {
      path = path->add(document, root) ? path + 1 : shredders.erase(path);
    }
  }
  if (shredders.empty()) return std::nullopt;
  ByteWriter out;
  out.put(static_cast<uint32_t>(shredders.size()));
  for (const PathShredder& path : shredders) path.write(out);
  return out.take();
}

ShreddedJson::ShreddedJson(std::string_view bytes, const Column& whole, RowId row_count) {
  const std::optional<Dictionary> texts = whole.dictionary();
  const size_t text_count = texts ? texts->size : row_count;
  ByteReader in(bytes);
  for (uint32_t left = in.getCount(); left > 0; --left) {
    const Text key = in.getText();
    Dictionary entries{.identity = Dictionary::newIdentity(), .size = in.get<uint32_t>()};
    in.skipToMultipleOf(sizeof(uint64_t));
    const auto offsets = in.getArray<uint64_t>(size_t{entries.size} + 1);
    ByteReader::require(std::ranges::is_sorted(offsets), "dictionary offsets out of order");
    entries.text_offsets = offsets.data();
    entries.values = in.getRaw(offsets.back()).data();
    in.skipToMultipleOf(sizeof(uint64_t));
    const auto open = [&]<typename Id>(Id) -> std::unique_ptr<Column> {
      return std::make_unique<PathColumn<Id>>(whole, entries, in.getArray<Id>(text_count));
    };
    columns_.emplace_back(key, entries.size > UINT8_MAX + 1 ? open(uint16_t{}) : open(uint8_t{}));
  }
}

std::string ShreddedJson::keyOf(std::span<const std::string> names) {
  std::string key;
  for (const Text name : names) {
    if (!isPlainName(name)) return {};
    key.append(".").append(name);
  }
  return key;
}

const Column* ShreddedJson::find(std::string_view key) const {
  for (const auto& [own_key, column] : columns_) {
    if (own_key == key) return column.get();
  }
  return nullptr;
}

}  // namespace gamay
