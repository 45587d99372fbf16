#include <yaml-cpp/yaml.h>

#include "cli/node.h"
#include "storage/file_system.h"

namespace gamay {

Result<std::vector<std::pair<std::string, std::string>>> readNodeConfig(
    const std::filesystem::path& file, const std::function<bool(const std::string&)>& takes_list) {
  GAMAY_ASSIGN_OR_RETURN(const std::string text, readLocalFile(file));
  const auto refuse = [&](const YAML::Mark& mark) {
    return makeError(ErrorCode::kInvalidArgument,
                     "{}, line {}: expected YAML lines of `flag: value`, such as `port: 8098`",
                     file.string(), std::max(mark.line, 0) + 1);
  };
  try {
    const YAML::Node root = YAML::Load(text);
    if (!root.IsMap()) return refuse(root.Mark());
    std::vector<std::pair<std::string, std::string>> settings;
    for (const auto& entry : root) {
      const YAML::Node value = entry.second;
      const bool is_list = value.IsSequence() && takes_list(entry.first.Scalar());
      for (const YAML::Node& item :
           is_list ? value.as<std::vector<YAML::Node>>() : std::vector<YAML::Node>(1, value)) {
        if (!entry.first.IsScalar() || !item.IsScalar()) return refuse(entry.first.Mark());
        settings.emplace_back(entry.first.Scalar(), item.Scalar());
      }
    }
    return settings;
  } catch (const YAML::Exception& error) {
    return refuse(error.mark);
  }
}

}  // namespace gamay
