// A parsed JSON text: its values in one array, each followed by those inside it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gamay {

enum class JsonKind : uint8_t {
  kNull,
  kBoolean,
  kInteger,
  kBigInteger,  // Outside 64 bits. Its digits are its `text`.
  kReal,
  kString,
  kArray,
  kObject,
};

struct JsonNode {
  class Children {
   public:
    struct Iterator {
      const JsonNode* node;
      const JsonNode& operator*() const { return *node; }
      void operator++() { node += node->extent; }
      bool operator==(const Iterator&) const = default;
    };
    explicit Children(const JsonNode& parent) : parent_(&parent) {}
    Iterator begin() const { return {parent_ + 1}; }
    Iterator end() const { return {parent_ + parent_->extent}; }

   private:
    const JsonNode* parent_;
  };

  JsonKind kind = JsonKind::kNull;
  uint32_t extent = 1;           // The number of nodes in this value, itself included.
  uint32_t position = 0;         // Among its parent's children.
  uint32_t parent_distance = 0;  // 0 for the root.
  std::string_view key;          // If its parent is an object.
  std::string_view text;
  int64_t integer = 0;  // Also a boolean, or a container's number of children.
  double real = 0;

  bool isContainer() const { return kind >= JsonKind::kArray; }
  bool isScalar() const { return kind != JsonKind::kNull && !isContainer(); }
  bool isNumber() const { return kind >= JsonKind::kInteger && kind <= JsonKind::kReal; }
  Children children() const { return Children(*this); }
  const JsonNode* parent() const { return parent_distance == 0 ? nullptr : this - parent_distance; }
  // The last member of that name. nullptr if there is none, or this is no object.
  const JsonNode* member(std::string_view name) const;
};

// For one thread. It keeps its memory from one text to the next.
class JsonDocument {
 public:
  JsonDocument();
  JsonDocument(JsonDocument&& other) noexcept;
  ~JsonDocument();

  // The root, or nullptr if `text` is not JSON or nests more than 1,024 deep. The nodes are valid
  // until the next call, and while `text` is.
  const JsonNode* parse(std::string_view text);

  // From now on, parse() may leave out whatever is not on the way through these members, or within
  // the last. spelling() must then not be called.
  void keepOnly(std::vector<std::string> names);

  // A number as the text spells it, with the digits that a double would lose.
  std::string_view spelling(const JsonNode& number);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::string_view source_;
  std::vector<JsonNode> nodes_;
  bool has_spellings_ = false;
};

// Compact JSON. Given the node's document, numbers keep all their digits.
void appendJson(std::string& out, const JsonNode& node, JsonDocument* document = nullptr);
void appendQuotedJson(std::string& out, std::string_view text);

// A string without its quotes, and any other value as JSON. It may point into `scratch`.
std::string_view jsonValueText(const JsonNode& node, std::string& scratch);

// Wide enough to hold each LONG and each DOUBLE exactly.
using JsonNumber = long double;
std::optional<JsonNumber> parseJsonNumber(std::string_view text);

}  // namespace gamay
