// The functions that take values from a document by a path. Where a value is missing these give
// null, and the binder puts a call's default in its place: see planner/binder/search_calls.cpp.
#include "common/value_text.h"
#include "expr/functions/family.h"
#include "expr/json/json_conversion.h"
#include "expr/json/json_kernel.h"
#include "expr/json/json_matcher.h"
#include "expr/json/json_path.h"

namespace gamay {
namespace {

using namespace family;
using Nodes = std::span<const JsonNode* const>;

// The arguments of a typed extraction, as the binder writes them. The fallback's physical form
// picks the overload, and only that for an array has the last argument.
enum TypedArgument : uint8_t { kJson, kPath, kFilter, kHasFallback, kFallback, kKeepsElements };

// Appends the values that a path has found.
class ValueWriter {
 public:
  explicit ValueWriter(const CallSite& site) : path_(site.constants[kPath]->as<Text>()) {}

  // What a path that names several places finds is one JSON array.
  bool tryPushList(Nodes found, Vector& out) {
    if (out.type() != kText && out.type() != TypeId::kJson) return false;
    scratch_ = "[";
    for (const JsonNode* node : found) {
      if (scratch_.size() > 1) scratch_ += ',';
      appendJson(scratch_, *node);
    }
    out.push(Text(scratch_ += ']'));
    return true;
  }

  bool tryPush(JsonDocument& document, const JsonNode& node, Vector& out) {
    return pushJsonValue(document, node, out, scratch_);
  }

  void push(JsonDocument& document, const JsonNode& node, Vector& out) {
    if (tryPush(document, node, out)) return;
    failValue("the JSON value {} at {} is not a valid {}",
              quoteForMessage(jsonValueText(node, scratch_)), quoteForMessage(path_),
              out.type().name());
  }

  [[noreturn]] void rejectMissing() const {
    failValue("a row has no JSON value at {}; give a default as the fourth argument",
              quoteForMessage(path_));
  }

 private:
  Text path_;
  std::string scratch_;
};

bool isMissing(Nodes found) { return found.empty() || found[0]->kind == JsonKind::kNull; }

// Calls `use` for the elements of the one array that a definite path finds, or else for each find.
template <typename Use>
void forEachElement(const JsonPath& path, Nodes found, Use use) {
  if (!path.isDefinite() || (!isMissing(found) && found[0]->kind != JsonKind::kArray)) {
    for (const JsonNode* node : found) use(*node);
  } else if (!found.empty()) {
    for (const JsonNode& element : found[0]->children()) use(element);
  }
}

JsonPath pathOf(const CallSite& site) { return JsonPath(site.constants[kPath]->as<Text>()); }

// The only members that a call needs of a document, or none if it needs them all.
std::vector<std::string> membersNeeded(const JsonPath& path, Type result_type) {
  const TypeId type = result_type.id;
  if (type == TypeId::kBigDecimal || type == TypeId::kBytes) return {};  // They take spellings.
  return path.memberNames();
}

Kernel makeJsonPath(const CallSite& site) {
  JsonPath parsed = pathOf(site);
  std::vector<std::string> members = membersNeeded(parsed, site.result_type);
  return makeJsonKernel(
      site,
      [path = std::move(parsed), writer = ValueWriter(site)](
          JsonDocument& document, const JsonNode* root, Vector& out) mutable {
        if (root == nullptr) return out.pushNull();
        const Nodes found = path.find(*root);
        const bool is_pushed = path.isDefinite()
                                   ? !isMissing(found) && writer.tryPush(document, *found[0], out)
                                   : writer.tryPushList(found, out);
        if (!is_pushed) out.pushNull();
      },
      std::move(members));
}

Kernel makeJsonPathArray(const CallSite& site, bool is_empty_if_missing) {
  return makeJsonKernel(
      site, [path = pathOf(site), writer = ValueWriter(site), is_empty_if_missing](
                JsonDocument& document, const JsonNode* root, Vector& out) mutable {
        const Nodes found = root != nullptr ? path.find(*root) : Nodes();
        forEachElement(path, found, [&](const JsonNode& element) {
          writer.push(document, element, out.mutableElements());
        });
        out.pushArray();
        const bool is_missing = root == nullptr || (path.isDefinite() && isMissing(found));
        if (is_missing && !is_empty_if_missing) out.markLastNull();
      });
}

const Value* fallbackOf(const CallSite& site) {
  return site.constants[kHasFallback]->as<int64_t>() != 0 ? site.constants[kFallback] : nullptr;
}

[[noreturn]] void rejectList(const CallSite& site) {
  failValue("the JSON path {} finds a list; ask for {}",
            quoteForMessage(site.constants[kPath]->as<Text>()), site.result_type.array().name());
}

Kernel makeExtractScalar(const CallSite& site) {
  JsonPath parsed = pathOf(site);
  const Type type = site.result_type;
  if (!parsed.isDefinite() && !type.is_array && type != kText && type != TypeId::kJson) {
    rejectList(site);
  }
  std::vector<std::string> members = membersNeeded(parsed, type);
  return makeJsonKernel(
      site,
      [path = std::move(parsed), writer = ValueWriter(site), fallback = fallbackOf(site)](
          JsonDocument& document, const JsonNode* root, Vector& out) mutable {
        const Nodes found = root != nullptr ? path.find(*root) : Nodes();
        if (out.type().is_array) {
          forEachElement(path, found, [&](const JsonNode& element) {
            Vector& elements = out.mutableElements();
            if (element.kind != JsonKind::kNull) return writer.push(document, element, elements);
            if (fallback == nullptr) writer.rejectMissing();
            elements.pushValue(*fallback);
          });
          out.pushArray();
        } else if (root != nullptr && !path.isDefinite()) {
          writer.tryPushList(found, out);
        } else if (!isMissing(found)) {
          writer.push(document, *found[0], out);
        } else {
          if (fallback == nullptr) writer.rejectMissing();
          out.pushNull();
        }
      },
      std::move(members));
}

Kernel makeExtractIndex(const CallSite& site) {
  const Text path = site.constants[kPath]->as<Text>();
  JsonFilter filter = JsonFilter::parseWithOutput(site.constants[kFilter]->as<Text>(), path);
  if (!site.result_type.is_array && path.find("[*]") != Text::npos) rejectList(site);
  return makeJsonKernel(site,
                        [matcher = JsonMatcher(std::move(filter)), writer = ValueWriter(site),
                         fallback = fallbackOf(site), found = std::vector<const JsonNode*>()](
                            JsonDocument& document, const JsonNode* root, Vector& out) mutable {
                          found.clear();
                          if (root != nullptr) matcher.collect(*root, found);
                          if (out.type().is_array) {
                            for (const JsonNode* node : found)
                              writer.push(document, *node, out.mutableElements());
                            out.pushArray();
                          } else if (!found.empty()) {
                            writer.push(document, *found.back(), out);
                          } else {
                            if (fallback == nullptr) writer.rejectMissing();
                            out.pushNull();
                          }
                        });
}

void addTypedOverloads(FunctionRegistry& registry, const KernelFactory& make_kernel,
                       bool reads_json_path) {
  for (const Type form : {TypeId::kLong, TypeId::kDouble, TypeId::kString}) {
    registry.overloadsWithConstants({kText, kText, kText, kBoolean, form}, kFallback + 1, form,
                                    make_kernel);
    registry.last().reads_json_path = reads_json_path;
    registry.overloadsWithConstants({kText, kText, kText, kBoolean, form, kBoolean},
                                    kKeepsElements + 1, form.array(), make_kernel);
  }
}

}  // namespace

void registerJsonExtractionFunctions(FunctionRegistry& registry) {
  registry.define("jsonExtractScalar(json, path, type[, default])",
                  "The value at a [path](search.md#extracting-values), as a type that may end in "
                  "_ARRAY. Without a default, a missing value is an error.",
                  {R"(jsonExtractScalar('{"a": {"b": 7}}', '$.a.b', 'INT'))", "7"});
  addTypedOverloads(registry, makeExtractScalar, /*reads_json_path=*/true);
  registry.define(
      "jsonExtractIndex(json, path, type[, default[, filter]])",
      "The same for a path of JSON_MATCH, from the array elements that pass a filter.",
      {R"(jsonExtractIndex('[1, 5, 9]', '$[*]', 'INT_ARRAY', 0, '"$[*]" > 2'))", "[5, 9]"});
  addTypedOverloads(registry, makeExtractIndex, /*reads_json_path=*/false);

  registry
      .define("jsonPathString(json, path[, default])",
              "The value at a path as text, or else the default or null.",
              {R"(jsonPathString('{"a": ["x", "y"]}', '$.a[1]'))", "y"})
      .alias("jsonPath")
      .overloadsWithConstants({kText, kText}, 2, kText, makeJsonPath)
      .last()
      .reads_json_path = true;
  registry
      .define("jsonPathLong(json, path[, default])",
              "The value at a path as a LONG, or else the default or the least LONG.",
              {R"(jsonPathLong('{"a": 7}', '$.b', -1))", "-1"})
      .overloadsWithConstants({kText, kText}, 2, TypeId::kLong, makeJsonPath)
      .last()
      .reads_json_path = true;
  registry
      .define("jsonPathDouble(json, path[, default])",
              "The value at a path as a DOUBLE, or else the default or NaN.",
              {R"(jsonPathDouble('{"a": "2.5"}', '$.a'))", "2.5"})
      .overloadsWithConstants({kText, kText}, 2, TypeId::kDouble, makeJsonPath)
      .last()
      .reads_json_path = true;
  registry
      .define("jsonPathArray(json, path)", "The values at a path as texts. Null if it is missing.",
              {R"(jsonPathArray('[{"a": 1}, {"a": 2}]', '$[*].a'))", "[1, 2]"})
      .overloadsWithConstants({kText, kText}, 2, kText.array(),
                              [](const CallSite& site) { return makeJsonPathArray(site, false); });
  registry
      .define("jsonPathArrayDefaultEmpty(json, path)", "The same, but empty if it is missing.",
              {"jsonPathArrayDefaultEmpty('{}', '$.a')", "[]"})
      .overloadsWithConstants({kText, kText}, 2, kText.array(),
                              [](const CallSite& site) { return makeJsonPathArray(site, true); });
}

}  // namespace gamay
