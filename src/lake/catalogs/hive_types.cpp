#include "lake/catalogs/hive_types.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

namespace gamay {
namespace {

using Shape = LakeField::Shape;

// At the commas that are outside all brackets.
std::vector<std::string_view> splitArguments(std::string_view text) {
  std::vector<std::string_view> arguments;
  int depth = 0;
  size_t start = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (text[i] == ',' && depth == 0)) {
      arguments.push_back(text.substr(start, i - start));
      start = i + 1;
    } else if (text[i] == '<' || text[i] == '(') {
      ++depth;
    } else if (text[i] == '>' || text[i] == ')') {
      --depth;
    }
  }
  return arguments;
}

LakeField parseType(const std::string& name, std::string_view type, int depth) {
  ByteReader::require(depth < kLakeFieldDepthMax, "fields that are nested too deeply");
  type = absl::StripAsciiWhitespace(type);
  const size_t open = type.find('<');
  const std::string kind = absl::AsciiStrToLower(type.substr(0, open));
  if (!type.ends_with('>') || open == std::string_view::npos ||
      (kind != "array" && kind != "map" && kind != "struct"))
    return LakeField::primitive(name, type);
  LakeField field{name, kind == "array" ? Shape::kList
                        : kind == "map" ? Shape::kMap
                                        : Shape::kStruct};
  for (std::string_view argument : splitArguments(type.substr(open + 1, type.size() - open - 2))) {
    std::string_view member = name;
    if (field.shape == Shape::kStruct) {
      member = absl::StripAsciiWhitespace(argument.substr(0, argument.find(':')));
      argument = argument.substr(argument.find(':') + 1);
      if (absl::ConsumePrefix(&member, "`")) absl::ConsumeSuffix(&member, "`");
    }
    field.children.push_back(parseType(std::string(member), argument, depth + 1));
  }
  ByteReader::require(
      field.shape == Shape::kStruct || field.children.size() == (kind == "map" ? 2 : 1),
      "a list or map without its fields");
  return field;
}

}  // namespace

LakeField fieldOfHiveType(const std::string& name, std::string_view type) {
  return parseType(name, type, 0);
}

}  // namespace gamay
