#include "expr/json/json_document.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <cmath>
#include <span>

#include "common/value_text.h"

namespace gamay {
namespace {

using simdjson::dom::element_type;

void addNodes(simdjson::dom::element value, std::vector<JsonNode>& nodes);

void addChild(size_t parent, std::string_view key, simdjson::dom::element value,
              std::vector<JsonNode>& nodes) {
  const auto position = static_cast<uint32_t>(nodes[parent].integer++);
  nodes.push_back({.position = position,
                   .parent_distance = static_cast<uint32_t>(nodes.size() - parent),
                   .key = key});
  addNodes(value, nodes);
  nodes[parent].extent = static_cast<uint32_t>(nodes.size() - parent);
}

// Fills in the last of `nodes`, and appends what is inside it.
void addNodes(simdjson::dom::element value, std::vector<JsonNode>& nodes) {
  const size_t self = nodes.size() - 1;
  JsonNode& node = nodes.back();
  switch (value.type()) {
    case element_type::OBJECT: {
      node.kind = JsonKind::kObject;
      const simdjson::dom::object object = value.get_object().value_unsafe();
      for (const auto member : object) addChild(self, member.key, member.value, nodes);
      break;
    }
    case element_type::ARRAY: {
      node.kind = JsonKind::kArray;
      const simdjson::dom::array array = value.get_array().value_unsafe();
      for (const simdjson::dom::element element : array) addChild(self, {}, element, nodes);
      break;
    }
    case element_type::STRING:
      node.kind = JsonKind::kString;
      node.text = value.get_string().value_unsafe();
      break;
    case element_type::INT64:
      node.kind = JsonKind::kInteger;
      node.integer = value.get_int64().value_unsafe();
      break;
    case element_type::UINT64:
    case element_type::BIGINT:
      node.kind = JsonKind::kBigInteger;
      break;
    case element_type::DOUBLE:
      node.kind = JsonKind::kReal;
      node.real = value.get_double().value_unsafe();
      break;
    case element_type::BOOL:
      node.kind = JsonKind::kBoolean;
      node.integer = value.get_bool().value_unsafe() ? 1 : 0;
      break;
    case element_type::NULL_VALUE:
      break;
  }
}

// As addNodes(), but for the last member of the first name alone, and so on down.
void addNodesAlong(simdjson::dom::element value, std::span<const std::string> names,
                   std::vector<JsonNode>& nodes) {
  const size_t first = nodes.size() - 1;
  for (; !names.empty() && value.type() == element_type::OBJECT; names = names.subspan(1)) {
    nodes.back().kind = JsonKind::kObject;
    const simdjson::dom::object object = value.get_object().value_unsafe();
    bool is_found = false;
    for (auto member = object.begin(); member != object.end(); ++member) {
      if (!member.key_equals(names[0])) continue;
      value = member.value();
      is_found = true;
    }
    if (!is_found) break;
    nodes.back().integer = 1;
    nodes.push_back({.parent_distance = 1, .key = names[0]});
  }
  const size_t last = nodes.size() - 1;
  if (names.empty()) addNodes(value, nodes);
  for (size_t i = first; i < last; ++i) nodes[i].extent = static_cast<uint32_t>(nodes.size() - i);
}

// Takes the next number off `json`, which is valid and has one.
std::string_view takeNumber(std::string_view& json) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  size_t start = 0;
  for (; json[start] != '-' && !is_digit(json[start]); ++start) {
    if (json[start] != '"') continue;
    for (++start; json[start] != '"'; ++start) start += json[start] == '\\' ? 1 : 0;
  }
  json.remove_prefix(start);
  const std::string_view number = json.substr(0, json.find_first_not_of("+-.0123456789eE"));
  json.remove_prefix(number.size());
  return number;
}

}  // namespace

const JsonNode* JsonNode::member(std::string_view name) const {
  if (kind != JsonKind::kObject) return nullptr;
  const JsonNode* found = nullptr;
  for (const JsonNode& child : children()) {
    if (child.key == name) found = &child;
  }
  return found;
}

struct JsonDocument::Parser {
  simdjson::dom::parser dom;
  std::vector<std::string> names;
};

JsonDocument::JsonDocument() : parser_(std::make_unique<Parser>()) {
  parser_->dom.number_as_string(true);
}
JsonDocument::JsonDocument(JsonDocument&& other) noexcept = default;
JsonDocument::~JsonDocument() = default;

const JsonNode* JsonDocument::parse(std::string_view text) {
  if (text.empty()) return nullptr;
  simdjson::dom::element root;
  const simdjson::error_code error = parser_->dom.parse(text.data(), text.size()).get(root);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error != simdjson::SUCCESS) return nullptr;
  source_ = text;
  has_spellings_ = false;
  nodes_.assign(1, {});
  addNodesAlong(root, parser_->names, nodes_);
  if (std::ranges::count(nodes_, JsonKind::kBigInteger, &JsonNode::kind) > 0) {
    // Its digits are found by counting all the numbers before it.
    nodes_.assign(1, {});
    addNodes(root, nodes_);
    spelling(nodes_[0]);
  }
  return nodes_.data();
}

void JsonDocument::keepOnly(std::vector<std::string> names) { parser_->names = std::move(names); }

std::string_view JsonDocument::spelling(const JsonNode& number) {
  if (!std::exchange(has_spellings_, true)) {
    std::string_view rest = source_;
    for (JsonNode& node : nodes_) {
      if (node.isNumber()) node.text = takeNumber(rest);
    }
  }
  return number.text;
}

void appendQuotedJson(std::string& out, std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  out += '"';
  for (const char c : text) {
    if (static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\') {
      out += c;
    } else if (const size_t found = kEscaped.find(c); found != std::string_view::npos) {
      out += {'\\', kLetters[found]};
    } else {
      out += fmt::format("\\u{:04X}", static_cast<int>(c));
    }
  }
  out += '"';
}

void appendJson(std::string& out, const JsonNode& node, JsonDocument* document) {
  switch (node.kind) {
    case JsonKind::kNull:
      out += "null";
      break;
    case JsonKind::kBoolean:
      out += node.integer != 0 ? "true" : "false";
      break;
    case JsonKind::kInteger:
      appendInteger(out, node.integer);
      break;
    case JsonKind::kBigInteger:
      out += node.text;
      break;
    case JsonKind::kReal:
      if (document != nullptr) {
        out += document->spelling(node);
      } else {
        appendDouble(out, node.real);
      }
      break;
    case JsonKind::kString:
      appendQuotedJson(out, node.text);
      break;
    case JsonKind::kArray:
    case JsonKind::kObject: {
      const bool is_object = node.kind == JsonKind::kObject;
      out += is_object ? '{' : '[';
      for (const JsonNode& child : node.children()) {
        if (child.position > 0) out += ',';
        if (is_object) {
          appendQuotedJson(out, child.key);
          out += ':';
        }
        appendJson(out, child, document);
      }
      out += is_object ? '}' : ']';
    }
  }
}

std::string_view jsonValueText(const JsonNode& node, std::string& scratch) {
  if (node.kind == JsonKind::kString) return node.text;
  scratch.clear();
  appendJson(scratch, node);
  return scratch;
}

std::optional<JsonNumber> parseJsonNumber(std::string_view text) {
  if (const std::optional<int64_t> integer = parseInteger(text)) return *integer;
  const std::optional<double> real = parseDouble(text);
  if (!real || std::isnan(*real)) return std::nullopt;
  return *real;
}

}  // namespace gamay
