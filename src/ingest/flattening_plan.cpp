#include "ingest/flattening_plan.h"

#include <ranges>

#include "ingest/step_planner.h"

namespace gamay {
namespace {

// Of the prefixes that fit, the longest applies.
std::string renamed(const std::string& name, const ComplexTypeConfig& config) {
  for (const auto& [prefix, replacement] : std::views::reverse(config.renamed_prefixes)) {
    if (name.starts_with(prefix)) return replacement + name.substr(prefix.size());
  }
  return name;
}

std::vector<std::string> namesBeforeRenaming(const std::string& name,
                                             const ComplexTypeConfig& config) {
  std::vector<std::string> names;
  for (const auto& [prefix, replacement] : config.renamed_prefixes) {
    if (name.starts_with(replacement)) names.push_back(prefix + name.substr(replacement.size()));
  }
  names.push_back(name);
  std::erase_if(names, [&](const std::string& each) { return renamed(each, config) != name; });
  if (names.empty()) {
    fail(
        ErrorCode::kInvalidArgument,
        "ingestionConfig.complexTypeConfig.prefixesToRename: it renames {} to {}, so use that name",
        name, renamed(name, config));
  }
  return names;
}

class PathFinder {
 public:
  PathFinder(const ComplexTypeConfig& config, FlatteningPlan& plan)
      : delimiter_(config.delimiter), plan_(plan) {}

  size_t findOrAdd(const std::string& name) {
    if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
    const size_t path = by_name_[name] = plan_.paths.size();
    plan_.paths.emplace_back();
    plan_.record_fields.push_back(sourceField(name, TypeId::kString));
    for (const std::string& outer_name : pathsLeadingTo(name, delimiter_)) {
      if (outer_name == name) continue;
      const size_t outer = findOrAdd(outer_name);
      plan_.paths[outer].members[name.substr(outer_name.size() + delimiter_.size())] = path;
      plan_.paths[outer].is_parsed = true;
    }
    return path;
  }

 private:
  const std::string& delimiter_;
  FlatteningPlan& plan_;
  std::map<std::string, size_t> by_name_;
};

}  // namespace

FlatteningPlan planFlattening(const ComplexTypeConfig& config, const std::vector<Field>& fields) {
  FlatteningPlan plan{.lists_as_json = config.lists_as_json};
  PathFinder finder(config, plan);
  for (const std::string& name : config.fields_to_unnest) {
    const size_t path = plan.unnested.emplace_back(finder.findOrAdd(name));
    plan.paths[path].is_parsed = plan.paths[path].is_unnested = true;
  }
  for (const Field& field : fields) {
    FlatteningPlan::Output& output = plan.outputs.emplace_back(field);
    for (const std::string& name : namesBeforeRenaming(field.name, config)) {
      FlatteningPlan::Path& path = plan.paths[output.paths.emplace_back(finder.findOrAdd(name))];
      path.is_output = true;
      path.is_parsed |=
          config.lists_as_json == ListsAsJson::kAll && field.type == Type(TypeId::kString).array();
    }
  }
  // A record's field that is not taken apart is read as its column would be.
  for (FlatteningPlan::Output& output : plan.outputs) {
    for (const size_t path : output.paths) {
      if (plan.paths[path].is_parsed) continue;
      std::string name = std::move(plan.record_fields[path].name);
      output.is_top_level =
          output.paths.size() == 1 && name.find(config.delimiter) == std::string::npos;
      plan.record_fields[path] = output.field;
      plan.record_fields[path].name = std::move(name);
    }
  }
  return plan;
}

std::vector<std::string> pathsLeadingTo(std::string_view name, std::string_view delimiter) {
  std::vector<std::string> paths;
  for (size_t end = name.find(delimiter); end != std::string_view::npos;
       end = name.find(delimiter, end + 1)) {
    paths.emplace_back(name.substr(0, end));
  }
  paths.emplace_back(name);
  return paths;
}

}  // namespace gamay
