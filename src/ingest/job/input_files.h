// Which files a job reads.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/file_store.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace gamay {

// "glob:**/*.csv" or "regex:.*[.]csv". Either must match the whole of a location.
class PathPattern {
 public:
  static Result<PathPattern> parse(std::string_view text);

  bool matches(std::string_view location) const;

 private:
  explicit PathPattern(std::shared_ptr<const re2::RE2> regex) : regex_(std::move(regex)) {}

  std::shared_ptr<const re2::RE2> regex_;
};

inline constexpr std::string_view kArchiveSuffix = ".tar.gz";

struct InputFiles {
  std::string location;  // Of a folder, or of a single file.
  bool recursive = true;
  std::optional<PathPattern> include;
  std::optional<PathPattern> exclude;

  // Whether a file there would be among them.
  bool takes(std::string_view file) const;
};

// In order of their locations. Passes over what a job has put in its `output` folder, if any.
Result<std::vector<ListedFile>> findFiles(FileStore& store, const InputFiles& input,
                                          const std::string& output = "");
// For a job, which must find some.
[[noreturn]] void failForNoFiles(const InputFiles& input);

}  // namespace gamay
