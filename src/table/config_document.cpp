#include "table/config_document.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "common/json_depth.h"
#include "common/log.h"
#include "common/suggest.h"
#include "common/value_text.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

constexpr int kDepthMax = 32;
constexpr size_t kDocumentBytesMax = size_t{8} << 20;

bool namesSecret(std::string_view key) {
  static constexpr std::array<std::string_view, 9> kMarks = {
      "password",   "secret",    "token",   "jaas",        "accesskey",
      "credential", "user.info", "key.pem", "keystore.key"};
  const std::string lower = absl::AsciiStrToLower(key);
  return std::ranges::any_of(kMarks, [&](auto mark) { return absl::StrContains(lower, mark); });
}

Json withoutSecrets(std::string_view key, const Json& value) {
  if (value.is_primitive()) return namesSecret(key) ? Json(kHiddenSecret) : value;
  Json result = value.is_array() ? Json::array() : Json::object();
  for (const auto& [name, child] : value.items()) {
    if (value.is_array()) {
      result.push_back(withoutSecrets(key, child));
    } else {
      result[name] = withoutSecrets(name, child);
    }
  }
  return result;
}

void restoreHidden(Json& value, const Json& original) {
  if (value.is_array() && original.is_array()) {
    for (size_t i = 0; i < std::min(value.size(), original.size()); ++i) {
      restoreHidden(value[i], original[i]);
    }
  } else if (value.is_object() && original.is_object()) {
    for (const auto& [name, child] : value.items()) {
      if (original.contains(name)) restoreHidden(child, original[name]);
    }
  } else if (value == kHiddenSecret) {
    value = original;
  }
}

// The library's own message quotes the text, which may be a secret.
[[noreturn]] void failOnSyntax(std::string_view json, size_t bytes_read) {
  const std::string_view before = json.substr(0, bytes_read == 0 ? 0 : bytes_read - 1);
  const size_t line_start = before.rfind('\n') + 1;
  fail(ErrorCode::kInvalidArgument,
       "not valid JSON at line {}, column {}; check the commas, quotes and brackets there",
       std::ranges::count(before, '\n') + 1, before.size() - line_start + 1);
}

Json parseObject(std::string_view json) {
  if (json.size() > kDocumentBytesMax) {
    fail(ErrorCode::kInvalidArgument, "a config may have at most {} MiB", kDocumentBytesMax >> 20);
  }
  Json root;
  try {
    root = Json::parse(boundedJson(json, kDepthMax));
  } catch (const Json::parse_error& error) {
    failOnSyntax(json, error.byte);
  } catch (const Json::out_of_range&) {
    fail(ErrorCode::kInvalidArgument, "the JSON holds a number that is too large");
  }
  if (!root.is_object()) fail(ErrorCode::kInvalidArgument, "expected a JSON object: {{...}}");
  return root;
}

}  // namespace

struct ConfigDocument::State {
  Json root;
  bool is_stored = false;
  std::map<std::string, std::vector<std::string>> asked_names;  // By the object's path.
  // Subtrees that need no further look: why each is ignored, or empty if it is not reported.
  std::map<std::string, std::string> settled;

  void collectIgnored(std::string_view name, const Json& value, const std::string& path,
                      std::vector<IgnoredKey>& out) const {
    if (const auto found = settled.find(path); found != settled.end()) {
      if (!found->second.empty()) {
        out.push_back({path, withoutSecrets(name, value).dump(), found->second});
      }
      return;
    }
    if (value.is_primitive()) return;
    std::span<const std::string> known;
    if (const auto found = asked_names.find(path); found != asked_names.end()) {
      known = found->second;
    }
    for (const auto& [child_name, child] : value.items()) {
      const std::string child_path = fmt::format("{}/{}", path, child_name);
      if (value.is_array() || std::ranges::find(known, child_name) != known.end()) {
        collectIgnored(child_name, child, child_path, out);
      } else {
        const auto meant = closestName(child_name, known);
        out.push_back(
            {child_path, withoutSecrets(child_name, child).dump(),
             meant ? fmt::format("unknown key; did you mean {}?", *meant) : "unknown key"});
      }
    }
  }
};

ConfigDocument::ConfigDocument(std::string_view json, bool is_stored)
    : state_(std::make_unique<State>()) {
  state_->is_stored = is_stored;
  state_->root = parseObject(json);
}

ConfigDocument::~ConfigDocument() = default;

ConfigNode ConfigDocument::root() { return {state_.get(), &state_->root, "", ""}; }

std::vector<IgnoredKey> ConfigDocument::ignoredKeys() const {
  std::vector<IgnoredKey> keys;
  state_->collectIgnored("", state_->root, "", keys);
  return keys;
}

std::string ConfigDocument::text() const { return state_->root.dump(); }

std::string ConfigDocument::textWithoutSecrets() const {
  return withoutSecrets("", state_->root).dump();
}

void ConfigDocument::restoreSecrets(const ConfigDocument& original) {
  restoreHidden(state_->root, original.state_->root);
}

bool ConfigNode::isSet() const {
  if (value_ == nullptr) return false;
  if (!value_->is_primitive()) return !value_->empty();
  const std::string written = text();
  return !written.empty() && written != "false";
}

ConfigNode ConfigNode::operator[](std::string_view name) const {
  Json* child = nullptr;
  if (value_ != nullptr) {
    if (!value_->is_object()) reject("expected an object: {...}");
    document_->asked_names[path_].emplace_back(name);
    const auto found = value_->find(name);
    if (found != value_->end() && !found->is_null()) child = &*found;
  }
  return {document_, child, key_.empty() ? std::string(name) : fmt::format("{}.{}", key_, name),
          fmt::format("{}/{}", path_, name)};
}

std::vector<ConfigNode> ConfigNode::items() const {
  std::vector<ConfigNode> nodes;
  if (value_ == nullptr) return nodes;
  if (!value_->is_array()) reject("expected a list: [...]");
  for (Json& item : *value_) {
    const size_t position = nodes.size();
    nodes.push_back({document_, item.is_null() ? nullptr : &item,
                     fmt::format("{}[{}]", key_, position), fmt::format("{}/{}", path_, position)});
  }
  return nodes;
}

std::vector<std::string> ConfigNode::names() const {
  std::vector<std::string> result;
  if (value_ == nullptr) return result;
  if (!value_->is_object()) reject("expected an object: {...}");
  for (const auto& entry : value_->items()) result.push_back(entry.key());
  return result;
}

bool ConfigNode::wasAskedFor(std::string_view name) const {
  const auto asked = document_->asked_names.find(path_);
  return asked != document_->asked_names.end() && std::ranges::count(asked->second, name) > 0;
}

std::string ConfigNode::text() const {
  if (value_ == nullptr) reject("this key is required; add it");
  if (!value_->is_primitive()) reject("expected a single value, not a list or an object");
  return value_->is_string() ? value_->get<std::string>() : value_->dump();
}

std::string ConfigNode::text(std::string_view fallback) const {
  return value_ == nullptr ? std::string(fallback) : text();
}

bool ConfigNode::flag(bool fallback) const {
  static constexpr std::array<std::string_view, 2> kFlags = {"false", "true"};
  return value_ == nullptr ? fallback : choice(kFlags) == 1;
}

int64_t ConfigNode::integer(int64_t min, int64_t max) const {
  const std::optional<int64_t> number = parseInteger(text());
  if (!number || *number < min || *number > max) {
    reject(
        fmt::format("{} is not a whole number from {} to {}", quoteForMessage(text()), min, max));
  }
  return *number;
}

int64_t ConfigNode::integer(int64_t min, int64_t max, int64_t fallback) const {
  return value_ == nullptr ? fallback : integer(min, max);
}

size_t ConfigNode::choice(std::span<const std::string_view> options) const {
  const std::string listed = fmt::format("one of {}", fmt::join(options, ", "));
  if (value_ == nullptr) reject(fmt::format("this key is required; set it to {}", listed));
  const std::string given = text();
  for (size_t i = 0; i < options.size(); ++i) {
    if (absl::EqualsIgnoreCase(given, options[i])) return i;
  }
  reject(fmt::format("{} is not valid; use {}", quoteForMessage(given), listed));
}

std::map<std::string, std::string> ConfigNode::textMap() const {
  std::map<std::string, std::string> entries;
  for (const std::string& name : names()) {
    if (const ConfigNode entry = (*this)[name]) entries[name] = entry.text();
  }
  return entries;
}

std::string ConfigNode::json() const { return value_ == nullptr ? "null" : value_->dump(); }

void ConfigNode::reject(std::string_view problem_and_fix) const {
  fail(ErrorCode::kInvalidArgument, "{}: {}", key_, problem_and_fix);
}

void ConfigNode::refuse(std::string_view feature_and_alternative) const {
  fail(ErrorCode::kUnsupported, "{}: {}", key_, feature_and_alternative);
}

void ConfigNode::refuseUnlessStored(std::string_view feature_and_alternative) const {
  if (!document_->is_stored) refuse(feature_and_alternative);
  logWarning("table {} does without {}: {}", document_->root.value("tableName", Json()).dump(),
             key_, feature_and_alternative);
  ignore(feature_and_alternative);
}

void ConfigNode::ignore(std::string_view reason) const {
  document_->settled[path_] = isSet() ? reason : "";
}

void ConfigNode::ignoreEvenIfEmpty(std::string_view reason) const {
  document_->settled[path_] = reason;
}

void ConfigNode::accept() const { document_->settled[path_] = ""; }

void ConfigNode::set(std::string_view name, std::string_view text) const {
  (*this)[name].accept();
  (*value_)[name] = text;
}

void ConfigNode::erase(std::string_view name) const { value_->erase(name); }

}  // namespace gamay
