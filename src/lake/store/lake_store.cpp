#include "lake/store/lake_store.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "common/value_text.h"
#include "lake/store/web_hdfs.h"
#include "storage/file_store.h"
#include "storage/s3/s3_reader.h"

namespace gamay {
namespace {

constexpr std::string_view kS3Scheme = "s3://";
constexpr uint64_t kWholeBytesMax = uint64_t{1} << 30;

bool isLocal(std::string_view location) { return location.starts_with('/'); }
std::string s3PathOf(const std::string& location) { return location.substr(kS3Scheme.size()); }

std::chrono::nanoseconds modifiedTimeOf(const Path& path) {
  std::error_code ignored;  // Then reading says why.
  return std::chrono::file_clock::to_sys(std::filesystem::last_write_time(path, ignored))
      .time_since_epoch();
}

std::vector<StoredFile> listLocal(const std::string& folder, bool is_recursive,
                                  const ReadPermissions& permissions) {
  FileStore store({}, &permissions);
  const Result<std::vector<ListedFile>> listed = store.list({folder, is_recursive});
  // A writer may remove a temporary file during the listing.
  if (listed.status().code() == ErrorCode::kNotFound && localFileSystem().exists(folder))
    fail(ErrorCode::kUnavailable, "{}", listed.status().message());
  if (listed.status().code() == ErrorCode::kNotFound) return {};
  failIfError(listed.status().withContext(folder));
  std::vector<StoredFile> files;
  for (const ListedFile& file : *listed) {
    const std::chrono::nanoseconds modified = modifiedTimeOf(file.location);
    files.push_back({file.location, file.size_bytes, fmt::to_string(modified.count()),
                     std::chrono::floor<std::chrono::milliseconds>(modified).count()});
  }
  return files;
}

void readLocal(const StoredFile& file, uint64_t offset, std::span<char> target) {
  const std::unique_ptr<InputFile> input = valueOrFail(openLocalInput(file.location));
  if (input->size() == file.size_bytes) failIfError(input->read(offset, target));
  if (!file.tag.empty() && fmt::to_string(modifiedTimeOf(file.location).count()) != file.tag)
    fail(ErrorCode::kIoError, "{} has changed since it was listed", file.location);
  if (input->size() != file.size_bytes)
    fail(ErrorCode::kCorrupt, "{} is not of the size that is recorded", file.location);
}

void retryOrFail(const Patience& patience, const std::function<void()>& attempt) {
  failIfError(patience.retry([&] { return catchFailure(attempt); }));
}

}  // namespace

LakeStore::LakeStore(StoreSettings settings, const ReadPermissions& permissions)
    : settings_(std::move(settings)),
      permissions_(permissions),
      id_(checksumOf(settings_.webhdfs_url +
                     (settings_.s3.contains("endpoint") ? settings_.s3.at("endpoint") : ""))) {}

LakeStore::~LakeStore() = default;

std::string LakeStore::locationOf(std::string_view uri) {
  while (uri.size() > 1 && uri.ends_with('/')) uri.remove_suffix(1);
  if (absl::ConsumePrefix(&uri, "file:")) {
    if (absl::ConsumePrefix(&uri, "//")) absl::ConsumePrefix(&uri, "localhost");
  }
  if (isLocal(uri)) return std::string(uri);
  const size_t end = uri.find("://");
  if (end == std::string_view::npos)
    fail(ErrorCode::kInvalidArgument, "a location must be an absolute path or a URI");
  const std::string scheme = absl::AsciiStrToLower(uri.substr(0, end));
  // Errors quote locations.
  if (absl::StrContains(uri.substr(0, uri.find('/', end + 3)), '@'))
    fail(ErrorCode::kInvalidArgument, "a location may not hold a user or a password");
  if (scheme == "s3" || scheme == "s3a" || scheme == "s3n")
    return fmt::format("s3{}", uri.substr(end));
  if (WebHdfs::serves(scheme)) return fmt::format("{}{}", scheme, uri.substr(end));
  fail(ErrorCode::kUnsupported, "the scheme {} is not supported; use a folder, s3:// or hdfs://",
       quoteForMessage(scheme));
}

void LakeStore::requireMayCall(std::string_view url) const {
  if (!permissions_.is_open) failIfError(permissions_.check(url));
}

const S3Reader& LakeStore::s3For(const std::string& location) {
  failIfError(permissions_.check(location));
  const std::scoped_lock lock(mutex_);
  if (!s3_) {
    failIfError(checkS3Settings(permissions_, settings_.s3));
    s3_ = valueOrFail(S3Reader::open(valueOrFail(parseS3Settings(settings_.s3))));
  }
  return *s3_;
}

std::vector<StoredFile> LakeStore::list(const std::string& folder, bool is_recursive,
                                        const Patience& patience) {
  std::vector<StoredFile> files;
  if (isS3Location(folder)) {
    const S3Reader& s3 = s3For(folder);
    std::vector<S3Reader::Object> objects;
    std::string token;
    do {
      failIfError(patience.retry(
          [&] { return s3.listPage(s3PathOf(folder) + '/', is_recursive, token, objects); }));
    } while (!token.empty());
    for (S3Reader::Object& object : objects) {
      if (object.path.ends_with('/')) continue;
      files.push_back({fmt::format("{}{}", kS3Scheme, object.path), object.size_bytes,
                       std::move(object.tag), object.modified_ms});
    }
  } else if (isLocal(folder)) {
    retryOrFail(patience, [&] { files = listLocal(folder, is_recursive, permissions_); });
  } else {
    WebHdfs(*this, settings_, folder, patience).list(folder, is_recursive, files);
  }
  std::ranges::sort(files, {}, &StoredFile::location);
  return files;
}

bool LakeStore::hasFolder(const std::string& folder, const Patience& patience) {
  if (isS3Location(folder)) return true;
  if (isLocal(folder)) return localFileSystem().exists(folder);
  std::vector<StoredFile> files;
  return WebHdfs(*this, settings_, folder, patience).list(folder, /*is_recursive=*/false, files);
}

void LakeStore::read(const StoredFile& file, uint64_t offset, std::span<char> target,
                     const Patience& patience) {
  if (isS3Location(file.location)) {
    const S3Reader& s3 = s3For(file.location);
    failIfError(patience.retry(
        [&] { return s3.readRange(s3PathOf(file.location), file.tag, offset, target); }));
  } else if (isLocal(file.location)) {
    patience.requireWanted();
    failIfError(permissions_.check(file.location));
    readLocal(file, offset, target);
  } else {
    WebHdfs(*this, settings_, file.location, patience).read(file, offset, target);
  }
}

std::string LakeStore::readWhole(const std::string& location, const Patience& patience) {
  std::string bytes;
  if (isS3Location(location)) {
    const S3Reader& s3 = s3For(location);
    retryOrFail(patience, [&] { bytes = valueOrFail(s3.readWhole(s3PathOf(location))); });
  } else if (isLocal(location)) {
    failIfError(permissions_.check(location));
    const std::unique_ptr<InputFile> input = valueOrFail(openLocalInput(location));
    if (input->size() > kWholeBytesMax)
      fail(ErrorCode::kResourceLimit, "{} is over 1 GiB", location);
    bytes.resize(input->size());
    failIfError(input->read(0, bytes));
  } else {
    bytes = WebHdfs(*this, settings_, location, patience).readWhole(location);
  }
  return bytes;
}

}  // namespace gamay
