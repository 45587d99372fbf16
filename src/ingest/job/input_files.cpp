#include "ingest/job/input_files.h"

#include <absl/strings/strip.h>
#include <re2/re2.h>

#include "common/value_text.h"

namespace gamay {
namespace {

std::string regexForGlob(std::string_view glob) {
  std::string regex = "(?s)";
  bool in_group = false;
  while (!glob.empty()) {
    if (absl::ConsumePrefix(&glob, "**")) {
      regex += ".*";
    } else if (absl::ConsumePrefix(&glob, "*")) {
      regex += "[^/]*";
    } else if (absl::ConsumePrefix(&glob, "?")) {
      regex += "[^/]";
    } else if (absl::ConsumePrefix(&glob, "[")) {
      regex += absl::ConsumePrefix(&glob, "!") ? "[^/" : "[";
      const std::string_view members = glob.substr(0, glob.find(']') + 1);
      regex += members;
      glob.remove_prefix(members.size());
    } else if (absl::ConsumePrefix(&glob, in_group ? "}" : "{")) {
      regex += in_group ? ")" : "(?:";
      in_group = !in_group;
    } else if (in_group && absl::ConsumePrefix(&glob, ",")) {
      regex += '|';
    } else {
      if (glob.size() > 1) absl::ConsumePrefix(&glob, "\\");
      regex += RE2::QuoteMeta(glob.substr(0, 1));
      glob.remove_prefix(1);
    }
  }
  return regex;
}

}  // namespace

Result<PathPattern> PathPattern::parse(std::string_view text) {
  std::string_view body = text;
  const bool is_glob = absl::ConsumePrefix(&body, "glob:");
  if (!is_glob && !absl::ConsumePrefix(&body, "regex:")) {
    return makeError(ErrorCode::kInvalidArgument,
                     "{} must start with glob: or regex:, as in glob:**/*.csv",
                     quoteForMessage(text));
  }
  auto regex =
      std::make_shared<const RE2>(is_glob ? regexForGlob(body) : std::string(body), RE2::Quiet);
  if (!regex->ok()) {
    return makeError(ErrorCode::kInvalidArgument, "{} is not a valid pattern: {}",
                     quoteForMessage(text), regex->error());
  }
  return PathPattern(std::move(regex));
}

bool PathPattern::matches(std::string_view location) const {
  return RE2::FullMatch(location, *regex_);
}

bool InputFiles::takes(std::string_view file) const {
  const bool is_reached =
      recursive ? isWithin(file, location)
                : file == location || file == childLocation(location, fileNameOf(file));
  return is_reached && (!include || include->matches(file)) && !(exclude && exclude->matches(file));
}

Result<std::vector<ListedFile>> findFiles(FileStore& store, const InputFiles& input,
                                          const std::string& output) {
  const auto is_wanted = [&](std::string_view location) {
    const bool is_output = !output.empty() && location.ends_with(kArchiveSuffix) &&
                           location == childLocation(output, fileNameOf(location));
    return !is_output && input.takes(location);
  };
  return store.list({.location = input.location,
                     .is_recursive = input.recursive,
                     .is_wanted = is_wanted,
                     .skipped_folder = output});
}

void failForNoFiles(const InputFiles& input) {
  fail(ErrorCode::kNotFound,
       "no file under {} matches; includeFileNamePattern applies to the whole path, as in "
       "glob:**/*.csv",
       input.location);
}

}  // namespace gamay
