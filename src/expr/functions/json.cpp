// JSON_MATCH, and the functions that test, list or write a document as a whole.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <cmath>
#include <map>

#include "common/value_text.h"
#include "expr/functions/family.h"
#include "expr/json/json_kernel.h"
#include "expr/json/json_matcher.h"
#include "expr/json/json_path.h"

namespace gamay {
namespace {

using namespace family;

Kernel makeJsonMatch(const CallSite& site) {
  JsonMatcher matcher(JsonFilter::parse(site.constants[1]->as<Text>()));
  return makeRowKernel<Text>(
      site, [matcher = std::move(matcher), document = JsonDocument()](Text json) mutable {
        return matcher.matches(document.parse(json));
      });
}

Kernel makeIsJson(const CallSite& site) {
  return makeRowKernel<Text>(site, [document = JsonDocument()](Text json) mutable {
    return document.parse(json) != nullptr;
  });
}

Kernel makePathExists(const CallSite& site) {
  JsonPath path(site.constants[1]->as<Text>());
  return makeRowKernel<Text>(
      site, [path = std::move(path), document = JsonDocument()](Text json) mutable {
        const JsonNode* root = document.parse(json);
        return root != nullptr && std::ranges::any_of(path.find(*root), [](const JsonNode* node) {
                 return node->kind != JsonKind::kNull;
               });
      });
}

// Writes the paths of values, for jsonExtractKey.
class KeyWriter {
 public:
  explicit KeyWriter(Text options) {
    for (const Text option : absl::StrSplit(options, ';', absl::SkipWhitespace())) {
      const std::pair<Text, Text> parts = absl::StrSplit(option, absl::MaxSplits('=', 1));
      const Text key = absl::StripAsciiWhitespace(parts.first);
      if (const auto depth = parseInteger(parts.second);
          depth && absl::EqualsIgnoreCase(key, "maxDepth")) {
        depth_max_ = *depth < 0 ? SIZE_MAX : *depth;
      } else if (const auto flag = parseBoolean(parts.second);
                 flag && absl::EqualsIgnoreCase(key, "dotNotation")) {
        uses_dots_ = *flag;
      } else {
        failValue("the options of jsonExtractKey are maxDepth=N and dotNotation=true, not {}",
                  quoteForMessage(option));
      }
    }
  }

  void push(const JsonNode& node, Vector& out) {
    path_ = uses_dots_ ? "" : "$";
    if (appendPath(node) > depth_max_) return;
    out.mutableElements().push(Text(path_));
    checkResultBytes(out.memoryBytes());
  }

 private:
  // Returns its depth.
  size_t appendPath(const JsonNode& node) {
    const JsonNode* parent = node.parent();
    if (parent == nullptr) return 0;
    const size_t depth = appendPath(*parent) + 1;
    const bool is_member = parent->kind == JsonKind::kObject;
    if (!uses_dots_) path_ += is_member ? "['" : "[";
    if (uses_dots_ && depth > 1) path_ += '.';
    if (is_member) path_ += node.key;
    if (!is_member) appendInteger(path_, node.position);
    if (!uses_dots_) path_ += is_member ? "']" : "]";
    return depth;
  }

  size_t depth_max_ = SIZE_MAX;
  bool uses_dots_ = false;
  std::string path_;
};

Kernel makeExtractKey(const CallSite& site) {
  const Text text = site.constants[1]->as<Text>();
  const bool takes_all = text.empty() || text == "$.." || text == "$..**";
  return makeJsonKernel(site,
                        [path = JsonPath(takes_all ? "$" : text), takes_all,
                         writer = KeyWriter(site.constantOr<Text>(2, ""))](
                            JsonDocument& /*document*/, const JsonNode* root, Vector& out) mutable {
                          if (root != nullptr && takes_all) {
                            for (const JsonNode& node : std::span(root + 1, root->extent - 1))
                              writer.push(node, out);
                          } else if (root != nullptr) {
                            for (const JsonNode* node : path.find(*root)) writer.push(*node, out);
                          }
                          out.pushArray();
                        });
}

bool isObject(const JsonNode& node) { return node.kind == JsonKind::kObject; }

// Compact JSON if `takes` the root, and else null.
KernelFactory reformatIf(bool (*takes)(const JsonNode&)) {
  return [takes](const CallSite& site) {
    return makeJsonKernel(
        site, [takes, text = std::string()](JsonDocument& /*document*/, const JsonNode* root,
                                            Vector& out) mutable {
          if (root == nullptr || !takes(*root)) return out.pushNull();
          text.clear();
          appendJson(text, *root);
          out.push(Text(text));
        });
  };
}

Kernel makeStringToArray(const CallSite& site) {
  return makeJsonKernel(site, [scratch = std::string()](JsonDocument& /*document*/,
                                                        const JsonNode* root, Vector& out) mutable {
    if (root == nullptr || root->kind != JsonKind::kArray) return out.pushNull();
    for (const JsonNode& element : root->children()) {
      out.mutableElements().push(jsonValueText(element, scratch));
    }
    out.pushArray();
  });
}

template <typename T>
void appendAsJson(std::string& out, Type type, T value) {
  if constexpr (std::is_same_v<T, Text>) {
    if (type.id == TypeId::kString) return appendQuotedJson(out, value);
  }
  if constexpr (std::is_same_v<T, int64_t>) {
    if (type.id == TypeId::kTimestamp) return appendInteger(out, value);
  }
  bool needs_quotes = type.id == TypeId::kBytes || type.id == TypeId::kDate;
  if constexpr (std::is_same_v<T, double>) needs_quotes = !std::isfinite(value);
  if (needs_quotes) out += '"';
  appendValueText(out, type, value);
  if (needs_quotes) out += '"';
}

template <typename T>
void addFormatOverloads(FunctionRegistry& registry) {
  registry.overload({SqlValue<T>::kType}, kText, [](const CallSite& site) {
    return makeRowKernel<T>(site, [type = site.argument_types[0]](std::string& out, T value) {
      appendAsJson(out, type, value);
    });
  });
  registry.overload({SqlValue<T>::kType.array()}, kText, [](const CallSite& site) {
    return makeRowKernel<Elements<T>>(
        site, [type = site.argument_types[0]](std::string& out, Elements<T> values) {
          out += '[';
          for (size_t i = 0; i < values.size(); ++i) {
            if (i > 0) out += ',';
            appendAsJson(out, type, values[i]);
          }
          out += ']';
        });
  });
}

Kernel makePairsToMap(const CallSite& site) {
  return makeJsonKernel(
      site,
      [key_name = site.constantOr<Text>(1, "key"), value_name = site.constantOr<Text>(2, "value"),
       pairs = std::map<std::string, const JsonNode*>(), text = std::string(),
       scratch = std::string()](JsonDocument& /*document*/, const JsonNode* root,
                                Vector& out) mutable {
        if (root == nullptr || root->kind != JsonKind::kArray) return out.pushNull();
        pairs.clear();
        for (const JsonNode& pair : root->children()) {
          const JsonNode* key = pair.member(key_name);
          const JsonNode* value = pair.member(value_name);
          if (key == nullptr || value == nullptr) {
            failValue("element {} of a JSON array has no member {}", pair.position,
                      quoteForMessage(key == nullptr ? key_name : value_name));
          }
          pairs[std::string(jsonValueText(*key, scratch))] = value;
        }
        text = "{";
        for (const auto& [key, value] : pairs) {
          if (text.size() > 1) text += ',';
          appendQuotedJson(text, key);
          appendQuotedJson(text += ':', jsonValueText(*value, scratch));
        }
        out.push(Text(text += '}'));
      });
}

}  // namespace

void registerJsonFunctions(FunctionRegistry& registry) {
  registry.startFamily("JSON");
  registry
      .define("JSON_MATCH(json, filter)",
              "Whether a document passes a [filter](search.md#json_match).",
              {R"(JSON_MATCH('{"a": [{"n": 1}, {"n": 5}]}', '"$.a[*].n" > 3'))", "true"})
      .overloadsWithConstants({kText, kText}, 2, kBoolean, makeJsonMatch);
  registerJsonExtractionFunctions(registry);
  registry
      .define("jsonPathExists(json, path)", "Whether a path finds a value other than null.",
              {R"(jsonPathExists('{"a": null}', '$.a'))", "false"})
      .overloadsWithConstants({kText, kText}, 2, kBoolean, makePathExists);
  registry
      .define("jsonExtractKey(json, path[, options])",
              "The paths of what a path finds, or of everything for '$..**'. The options are "
              "'maxDepth=N;dotNotation=true'.",
              {R"(jsonExtractKey('{"a": 1, "b": 2}', '$.*'))", "[$['a'], $['b']]"})
      .overloadsWithConstants({kText, kText, kText}, 2, kText.array(), makeExtractKey);
  registry.define("isJson(text)", "Whether a text is JSON.", {"isJson('[1, 2')", "false"})
      .overload({kText}, kBoolean, makeIsJson);

  registry.define("jsonFormat(value)", "A value or array as JSON. A JSON value stays as it is.",
                  {R"(jsonFormat('a "b"'))", R"("a \"b\"")"});
  addFormatOverloads<int64_t>(registry);
  addFormatOverloads<double>(registry);
  addFormatOverloads<Text>(registry);
  registry
      .define("jsonStringToArray(text)", "The elements of a JSON array as texts, or else null.",
              {R"(jsonStringToArray('["x", 2]'))", "[x, 2]"})
      .overload({kText}, kText.array(), makeStringToArray);
  registry
      .define("jsonStringToMap(text)", "The JSON object that a text holds, or else null.",
              {R"(jsonStringToMap('{"a": 1}'))", R"({"a":1})"})
      .overload({kText}, TypeId::kJson, reformatIf(isObject));
  registry
      .define("jsonStringToListOrMap(text)", "The same for an object or an array.",
              {"jsonStringToListOrMap('[1, 2]')", "[1,2]"})
      .overload({kText}, TypeId::kJson,
                reformatIf([](const JsonNode& root) { return root.isContainer(); }));
  registry
      .define("toJsonMapStr(json)", "A JSON object as a compact STRING, or else null.",
              {R"(toJsonMapStr('{"a": 1}'))", R"({"a":1})"})
      .overload({kText}, kText, reformatIf(isObject));
  registry
      .define(
          "jsonKeyValueArrayToMap(json[, keyName, valueName])",
          "An array of pairs as one JSON object of texts, sorted by key. A key's last pair counts.",
          {R"(jsonKeyValueArrayToMap('[{"key": "a", "value": 1}]'))", R"({"a":"1"})"})
      .overload({kText}, TypeId::kJson, makePairsToMap)
      .overloadsWithConstants({kText, kText, kText}, 3, TypeId::kJson, makePairsToMap);
}

}  // namespace gamay
