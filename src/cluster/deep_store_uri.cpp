#include "cluster/deep_store_uri.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "cluster/folder_deep_store.h"
#include "cluster/s3_deep_store.h"
#include "net/http.h"

namespace gamay {
namespace {

// No message quotes the URI, since a wrong one may hold a secret.
[[noreturn]] void refuse(std::string_view reason) {
  fail(ErrorCode::kInvalidArgument, "{}", reason);
}

// `location` is what follows "s3://".
std::unique_ptr<DeepStore> openS3(std::string_view location) {
  constexpr std::string_view kNoKeys =
      "an S3 URI cannot hold keys: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
  if (location.find('@') != std::string_view::npos) refuse(kNoKeys);
  const auto [path, query] = std::pair<std::string_view, std::string_view>(
      absl::StrSplit(location, absl::MaxSplits('?', 1)));
  std::string root = valueOrFail(parseS3Path(percentDecode(path)));
  S3Properties options;
  for (const auto& [name, value] : parseQueryString(query)) {
    if (name == "accessKey" || name == "secretKey" || name == "sessionToken") refuse(kNoKeys);
    if (!isS3Property(name)) {
      refuse(
          "an S3 URI's only options are region, endpoint, credentials, timeout, and those of "
          "Pinot's S3 file system for roles and encryption");
    }
    options[name] = value;
  }
  return valueOrFail(openS3DeepStore(std::move(root), valueOrFail(parseS3Settings(options))));
}

Path parseFolder(std::string_view uri) {
  if (absl::ConsumePrefix(&uri, "file:")) {
    if (absl::ConsumePrefix(&uri, "//")) absl::ConsumePrefix(&uri, "localhost");
    if (!uri.starts_with('/')) refuse("a file URI has a full path, as in file:///var/lib/gamay");
    return percentDecode(uri);
  }
  if (uri.empty() || uri.starts_with("s3:") || uri.find("://") != std::string_view::npos) {
    refuse("a deep store is a folder, file:///folder or s3://bucket/prefix");
  }
  return uri;
}

}  // namespace

Result<std::unique_ptr<DeepStore>> openDeepStore(std::string_view uri, FileSystem& files) {
  return catchFailure([&]() -> std::unique_ptr<DeepStore> {
    if (absl::ConsumePrefix(&uri, "s3://")) return openS3(uri);
    return std::make_unique<FolderDeepStore>(files, parseFolder(uri));
  });
}

std::string absoluteDeepStoreUri(const std::string& uri) {
  if (uri.find("://") != std::string::npos) return uri;
  return (std::filesystem::absolute(uri) / "").lexically_normal().parent_path().string();
}

}  // namespace gamay
