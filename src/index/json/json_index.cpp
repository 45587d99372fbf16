#include "index/json/json_index.h"

#include <atomic>

#include "common/append_only.h"
#include "expr/json/json_document.h"
#include "index/json/json_lookup.h"
#include "index/postings/growing_postings.h"
#include "index/postings/lookup_limits.h"

namespace gamay {
namespace {

constexpr std::string_view kName = "json";
constexpr uint16_t kSectionKind = 13;

auto withFilter(const IndexedCall& call, const auto& use) {
  const auto parse = [&] { return JsonFilter::parse(call.constants[0].as<std::string_view>()); };
  return withParsed(call, parse, use);
}

template <typename Base>
class JsonIndex : public Base {
 public:
  std::string_view name() const final { return kName; }

  std::optional<Index::Estimate> estimateTexts(const IndexedCall& call) const final {
    if (call.function != "jsonmatch") return std::nullopt;
    const JsonIndexView index = view();
    return withFilter(call, [&](const JsonFilter& filter) {
      return estimateJsonLookup(index, filter, textsAskedBy(call, index.text_count));
    });
  }

  Buffer<uint32_t> findTexts(const IndexedCall& call, uint32_t text_count) const final {
    return withFilter(call, [&](const JsonFilter& filter) {
      return lookUpJson(view(), filter, textsAskedBy(call, text_count));
    });
  }

  // The constants are the path and the filter, and then what does not depend on the document.
  std::optional<Index::StandIns> findStandIns(const IndexedCall& call, Type type,
                                              uint32_t text_count) const final {
    if (call.function != "jsonextractindex" || !call.constants[1].as<std::string_view>().empty()) {
      return std::nullopt;
    }
    JsonIndexView index = view();
    index.text_count = text_count;
    const auto path = call.constants[0].as<std::string_view>();
    return findJsonStandIns(index, JsonFilter::parseWithOutput("", path).output, type);
  }

  virtual JsonIndexView view() const = 0;
};

class GrowingJsonIndex final : public JsonIndex<GrowingIndex> {
 public:
  explicit GrowingJsonIndex(std::string_view settings)
      : settings_(JsonIndexSettings::decode(settings)) {}

  void append(const IndexInput& rows) override {
    JsonDocument document;
    uint32_t number = text_count_;
    for (size_t i = 0; i < rows.values->size(); ++i, ++number) {
      const JsonNode* root = document.parse(rows.values->at<std::string_view>(i));
      if (root != nullptr) add(*root, number, 0);
    }
    postings_.publish();
    element_count_ = elements_.size();
    text_count_ = number;
  }

  size_t memoryBytes() const override { return postings_.memoryBytes() + elements_.memoryBytes(); }

  JsonIndexView view() const override {
    // In this order, each covers at least as much as the one before.
    const uint32_t text_count = text_count_;
    const size_t element_count = element_count_;
    return {postings_, settings_, {elements_.data(), element_count}, text_count};
  }

 private:
  // `key_` is that of `node`, and `holder` the number that its postings take.
  void add(const JsonNode& node, uint32_t holder, uint32_t level) {
    if (node.isScalar()) return addScalar(node, holder);
    const size_t key_bytes = key_.size();
    const bool is_array = node.kind == JsonKind::kArray;
    for (const JsonNode& child : node.children()) {
      key_.resize(key_bytes);
      key_ += is_array ? kJsonElementMark : '.';
      key_ += child.key;
      if (key_.size() > JsonIndexSettings::kKeyBytesMax) continue;  // No lookup asks for it.
      if (!settings_.takesWithin(key_, child.key, level + 1)) {
        addTerm(kOmittedMark, "", 0);
      } else if (is_array) {
        elements_.push({holder, child.position});
        add(child, static_cast<uint32_t>(elements_.size() - 1), level + 1);
      } else {
        add(child, holder, level + 1);
      }
    }
    key_.resize(key_bytes);
  }

  void addScalar(const JsonNode& node, uint32_t holder) {
    if (!settings_.takesScalarAt(key_)) return addTerm(kOmittedMark, "", 0);
    const std::string_view value = jsonValueText(node, scratch_);
    if (!settings_.takesValue(value)) return addTerm(kLongValueMark, "", 0);
    addTerm(kValueMark, value, holder);
  }

  void addTerm(char mark, std::string_view value, uint32_t number) {
    const size_t key_bytes = key_.size();
    postings_.add((key_ += mark) += value, number);
    key_.resize(key_bytes);
  }

  JsonIndexSettings settings_;
  GrowingPostings postings_;
  PublishedArray<JsonElement> elements_;
  std::atomic<size_t> element_count_ = 0;
  std::atomic<uint32_t> text_count_ = 0;
  std::string key_;
  std::string scratch_;
};

class StoredJsonIndex final : public JsonIndex<Index> {
 public:
  StoredJsonIndex(ByteReader in, std::string_view settings)
      : settings_(JsonIndexSettings::decode(settings)),
        text_count_(in.get<uint32_t>()),
        elements_(in.getArray<JsonElement>(in.get<uint32_t>())),
        postings_(in) {}

  JsonIndexView view() const override { return {postings_, settings_, elements_, text_count_}; }

 private:
  JsonIndexSettings settings_;
  uint32_t text_count_;
  std::span<const JsonElement> elements_;
  StoredPostings postings_;
};

class JsonIndexType final : public IndexType {
 public:
  IndexSpelling spelling() const override {
    return {kName, "JSON", "jsonIndexColumns", "jsonIndexConfigs"};
  }
  uint16_t sectionKind() const override { return kSectionKind; }

  std::string readSettings(const ConfigNode& object,
                           const ConfigNode& /*properties*/) const override {
    return JsonIndexSettings::read(object).encode();
  }
  std::string_view objectionTo(Type type) const override {
    const bool is_fit = type == TypeId::kString || type == TypeId::kJson;
    return is_fit ? "" : "it needs a single-value STRING or JSON column";
  }

  std::string write(const IndexInput& rows, std::string_view settings) const override {
    GrowingJsonIndex index(settings);
    index.append(rows);
    const JsonIndexView view = index.view();
    ByteWriter out;
    out.put(view.text_count);
    out.put(static_cast<uint32_t>(view.elements.size()));
    out.putArray(view.elements);
    writePostings(view.postings, out);
    return out.take();
  }

  std::unique_ptr<Index> open(std::string_view bytes, std::string_view settings,
                              const IndexedColumn& column) const override {
    auto index = std::make_unique<StoredJsonIndex>(ByteReader(bytes), settings);
    ByteReader::require(index->view().text_count ==
                            (column.dictionary ? column.dictionary->size : column.row_count),
                        "a JSON index of another column");
    return index;
  }

  std::unique_ptr<GrowingIndex> makeGrowing(Type /*column_type*/,
                                            std::string_view settings) const override {
    return std::make_unique<GrowingJsonIndex>(settings);
  }
};

}  // namespace

const IndexType& jsonIndexType() {
  static const JsonIndexType kType;
  return kType;
}

}  // namespace gamay
