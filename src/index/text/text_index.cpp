#include "index/text/text_index.h"

#include <atomic>

#include "index/postings/growing_postings.h"
#include "index/postings/lookup_limits.h"
#include "index/text/text_lookup.h"
#include "index/text/text_settings.h"
#include "table/config_document.h"

namespace gamay {
namespace {

constexpr std::string_view kName = "text";
constexpr uint16_t kSectionKind = 12;

struct Search {
  TextOptions options;
  TextQuery query;
};

auto withSearch(const IndexedCall& call, const auto& use) {
  const auto parse = [&] {
    Search search{TextOptions::parse(call.constants[1].as<std::string_view>())};
    search.query = TextQuery::parse(call.constants[0].as<std::string_view>(), search.options);
    return search;
  };
  return withParsed(call, parse, use);
}

template <typename Base>
class TextIndex : public Base {
 public:
  std::string_view name() const final { return kName; }

  std::optional<Index::Estimate> estimateTexts(const IndexedCall& call) const final {
    if (call.function != "textmatch" || !has_current_words_) return std::nullopt;
    return withSearch(call, [&](const Search& search) -> std::optional<Index::Estimate> {
      if (search.options.analyzer != analyzer_) return std::nullopt;
      const uint32_t count = textCount();
      return estimateTextLookup(postings(), search.query, textsAskedBy(call, count), count);
    });
  }

  Buffer<uint32_t> findTexts(const IndexedCall& call, uint32_t text_count) const final {
    return withSearch(call, [&](const Search& search) {
      return lookUpTexts(postings(), search.query, textsAskedBy(call, text_count));
    });
  }

 protected:
  TextIndex(Analyzer analyzer, bool has_current_words)
      : analyzer_(std::move(analyzer)), has_current_words_(has_current_words) {}

  const Analyzer& analyzer() const { return analyzer_; }
  virtual const Postings& postings() const = 0;
  virtual uint32_t textCount() const = 0;

 private:
  Analyzer analyzer_;
  bool has_current_words_;  // Whether this build would split its texts in the same way.
};

class GrowingTextIndex final : public TextIndex<GrowingIndex> {
 public:
  explicit GrowingTextIndex(std::string_view settings)
      : TextIndex(TextOptions::parse(settings).analyzer, /*has_current_words=*/true) {}

  void append(const IndexInput& rows) override {
    std::string scratch;
    uint32_t number = text_count_;
    for (size_t i = 0; i < rows.values->size(); ++i, ++number) {
      analyzer().forEachTerm(
          rows.values->at<std::string_view>(i), scratch,
          [&](std::string_view term, uint32_t at) { postings_.add(term, number, at); });
    }
    postings_.publish();
    text_count_ = number;
  }

  size_t memoryBytes() const override { return postings_.memoryBytes(); }
  const Postings& postings() const override { return postings_; }
  uint32_t textCount() const override { return text_count_; }

 private:
  GrowingPostings postings_;
  std::atomic<uint32_t> text_count_ = 0;
};

class StoredTextIndex final : public TextIndex<Index> {
 public:
  StoredTextIndex(Analyzer analyzer, bool has_current_words, uint32_t text_count, ByteReader& in)
      : TextIndex(std::move(analyzer), has_current_words), postings_(in), text_count_(text_count) {}

 private:
  const Postings& postings() const override { return postings_; }
  uint32_t textCount() const override { return text_count_; }

  StoredPostings postings_;
  uint32_t text_count_;
};

class TextIndexType final : public IndexType {
 public:
  IndexSpelling spelling() const override { return {.name = kName, .index_type = "TEXT"}; }
  uint16_t sectionKind() const override { return kSectionKind; }

  std::string readSettings(const ConfigNode& object, const ConfigNode& properties) const override {
    return readTextSettings(object, properties);
  }
  std::vector<IndexRequest> readOtherKeys(const ConfigNode& table_index_config) const override {
    return readMultiColumnTextConfig(table_index_config["multiColumnTextIndexConfig"]);
  }
  std::string_view objectionTo(Type type) const override {
    const bool is_fit = type.id == TypeId::kString || type.id == TypeId::kJson;
    return is_fit ? "" : "it needs a STRING or JSON column";
  }

  std::string write(const IndexInput& rows, std::string_view settings) const override {
    GrowingTextIndex index(settings);
    index.append(rows);
    ByteWriter out;
    out.put(kWordRulesVersion);
    out.put(index.textCount());
    out.putText(unicodeVersion());
    out.putRaw(std::string(roundUp(out.bytes().size(), 8) - out.bytes().size(), '\0'));
    writePostings(index.postings(), out);
    return out.take();
  }

  std::unique_ptr<Index> open(std::string_view bytes, std::string_view settings,
                              const IndexedColumn& column) const override {
    const Result<TextOptions> options = catchFailure([&] { return TextOptions::parse(settings); });
    ByteReader::require(options.ok(), "unknown settings of a text index");
    ByteReader in(bytes);
    const auto word_rules = in.get<uint32_t>();
    const auto text_count = in.get<uint32_t>();
    const bool is_current = in.getText() == unicodeVersion() && word_rules == kWordRulesVersion;
    in.skipToMultipleOf(8);
    ByteReader::require(
        text_count == (column.dictionary ? column.dictionary->size : column.row_count),
        "a text index of another column");
    return std::make_unique<StoredTextIndex>(options->analyzer, is_current, text_count, in);
  }

  std::unique_ptr<GrowingIndex> makeGrowing(Type /*column_type*/,
                                            std::string_view settings) const override {
    return std::make_unique<GrowingTextIndex>(settings);
  }
};

}  // namespace

const IndexType& textIndexType() {
  static const TextIndexType kType;
  return kType;
}

}  // namespace gamay
