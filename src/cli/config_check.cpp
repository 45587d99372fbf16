#include "cli/config_check.h"

#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>

#include "common/status.h"

namespace gamay {
namespace {

using Json = nlohmann::ordered_json;
using Verdict = Finding::Verdict;

constexpr size_t kDepthMax = 100;
constexpr size_t kYamlNodesMax = 100'000;  // Aliases can multiply them.

struct Place {
  std::string key;   // As errors name it: "a.b[2]".
  std::string path;  // As IgnoredKey does: "/a/b/2".
  Json* value = nullptr;
  bool is_leaf = false;
  std::optional<Finding> finding;
};

// Parents come before their children. A list of scalars is one leaf, but an error may name an item.
void listPlaces(Json& value, const std::string& key, const std::string& path,
                std::vector<Place>& places) {
  if (std::ranges::count(path, '/') > static_cast<int64_t>(kDepthMax))
    fail(ErrorCode::kInvalidArgument, "it is nested too deeply");
  for (const auto& [name, inner] : value.items()) {
    if (inner.is_null()) continue;
    const std::string inner_key = value.is_array()
                                      ? fmt::format("{}[{}]", key, name)
                                      : fmt::format("{}{}{}", key, key.empty() ? "" : ".", name);
    const bool holds_objects =
        inner.is_object() || (inner.is_array() && std::ranges::any_of(inner, &Json::is_structured));
    const bool is_item = value.is_array() && !inner.is_structured();
    const std::string inner_path = fmt::format("{}/{}", path, name);
    places.push_back(
        {inner_key, inner_path, &inner, !is_item && (!holds_objects || inner.empty())});
    if (inner.is_structured()) listPlaces(inner, inner_key, inner_path, places);
  }
}

bool isBelow(const Place& place, const Place& parent) {
  return place.path.starts_with(parent.path + '/');
}

void setAside(Place& parent, std::vector<Place>& places) {
  *std::exchange(parent.value, nullptr) = nullptr;
  for (Place& place : places) {
    if (isBelow(place, parent)) place.value = nullptr;
  }
}

Json toJson(const YAML::Node& node, size_t depth, size_t& node_count) {
  if (depth > kDepthMax || ++node_count > kYamlNodesMax)
    fail(ErrorCode::kInvalidArgument, "it is too large, or nested too deeply");
  if (node.IsScalar()) return node.Scalar();
  Json json = node.IsMap() ? Json::object() : node.IsSequence() ? Json::array() : Json();
  for (const auto& entry : node) {
    if (node.IsMap()) {
      json[entry.first.Scalar()] = toJson(entry.second, depth + 1, node_count);
    } else {
      json.push_back(toJson(entry, depth + 1, node_count));
    }
  }
  return json;
}

}  // namespace

std::vector<Finding> judgeKeys(Json document, const ConfigReader& read) {
  std::vector<Place> places;
  listPlaces(document, "", "", places);
  const auto attempt = [&] {
    return catchFailure(
        [&] { return read(document.dump(-1, ' ', false, Json::error_handler_t::replace)); });
  };
  Result<std::vector<IgnoredKey>> ignored = attempt();
  for (; !ignored.ok(); ignored = attempt()) {
    const std::string& message = ignored.status().message();
    const auto named = std::ranges::find_if(
        places, [&](const Place& place) { return message.starts_with(place.key + ": "); });
    if (named == places.end()) break;
    if (named->value != nullptr) {
      named->finding = {Verdict::kRefused, named->key, message.substr(named->key.size() + 2)};
      setAside(*named, places);
      continue;
    }
    // A list's item cannot do without the refused key, so the rest is judged without the list.
    const auto list =
        std::ranges::find(places, named->key.substr(0, named->key.rfind('[')), &Place::key);
    if (list == places.end() || list->value == nullptr) break;
    setAside(*list, places);
  }
  for (const IgnoredKey& key : ignored.ok() ? *ignored : std::vector<IgnoredKey>()) {
    const auto named = std::ranges::find(places, key.path, &Place::path);
    if (named != places.end() && !named->finding)
      named->finding = {Verdict::kIgnored, named->key, key.reason};
  }

  std::vector<Finding> findings;
  const Place* judged = nullptr;
  bool is_explained = false;  // What stops it now is only the lack of a refused key.
  for (const Place& place : places) {
    if (judged != nullptr && isBelow(place, *judged)) continue;
    if (place.finding) {
      judged = &place;
      findings.push_back(*place.finding);
      is_explained |= ignored.status().message().starts_with(place.key);
    } else if (place.is_leaf) {
      const bool was_read = ignored.ok() && place.value != nullptr;
      findings.push_back({was_read ? Verdict::kHonoured : Verdict::kUnchecked, place.key});
    }
  }
  if (!ignored.ok() && !is_explained)
    findings.push_back({Verdict::kRefused, "(the whole)", ignored.status().message()});
  return findings;
}

Json jsonOfYaml(const std::string& yaml) try {
  size_t node_count = 0;
  return toJson(YAML::Load(yaml), 0, node_count);
} catch (const YAML::Exception& error) {
  // The library's message may quote a secret.
  fail(ErrorCode::kInvalidArgument, "line {} is not valid YAML", error.mark.line + 1);
}

}  // namespace gamay
