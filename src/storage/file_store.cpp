#include "storage/file_store.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "common/checksum.h"
#include "common/value_text.h"

namespace gamay {
namespace {

constexpr std::string_view kS3Scheme = "s3://";
constexpr size_t kDepthMax = 32;  // Symbolic links can make a loop.
// Readers take a file in several pieces, and each would be a request.
constexpr uint64_t kFetchedWholeBytesMax = 4 << 20;

std::string s3PathOf(std::string_view location) {
  return std::string(location.substr(kS3Scheme.size()));
}

std::string withoutEscapes(std::string_view uri) {
  std::string text;
  while (!uri.empty()) {
    const bool is_escape = uri.size() >= 3 && uri[0] == '%' && absl::ascii_isxdigit(uri[1]) &&
                           parseHex(uri.substr(1, 2), text);
    if (!is_escape) text += uri[0];
    uri.remove_prefix(is_escape ? 3 : 1);
  }
  return text;
}

Result<std::string> withoutLinks(const Path& given) {
  std::error_code error;
  Path path = std::filesystem::absolute(given, error);
  if (!error) path = std::filesystem::weakly_canonical(path, error);
  if (error || absl::StrContains(given.native(), '\0')) {
    return makeError(ErrorCode::kInvalidArgument, "cannot use this path: {}",
                     error ? error.message() : "it holds a NUL");
  }
  return (path.has_filename() ? path : path.parent_path()).string();
}

uint64_t stampOf(uint64_t size_bytes, int64_t modified) {
  return checksumOf(fmt::format("{} {}", size_bytes, modified));
}

uint64_t localStampOf(const Path& path, uint64_t size_bytes) {
  std::error_code ignored;  // Then the stamp matches no other, and reading says why.
  const std::chrono::nanoseconds modified =
      std::filesystem::last_write_time(path, ignored).time_since_epoch();
  return stampOf(size_bytes, modified.count());
}

Status changedWhileRead() {
  return {ErrorCode::kUnavailable,
          "the file changed while it was read; try again once it is whole"};
}

class LocalSource final : public SourceFile {
 public:
  LocalSource(std::unique_ptr<InputFile> file, Path path)
      : file_(std::move(file)),
        path_(std::move(path)),
        stamp_(localStampOf(path_, file_->size())) {}

  uint64_t size() const override { return file_->size(); }
  Status read(uint64_t offset, std::span<char> target) const override {
    return file_->read(offset, target);
  }

  Result<uint64_t> fingerprint() const override {
    constexpr uint64_t kChunkBytes = 256 << 10;
    XXH3_state_t state{};
    XXH3_64bits_reset(&state);
    std::string chunk;
    for (uint64_t offset = 0; offset < size(); offset += chunk.size()) {
      chunk.resize(std::min(kChunkBytes, size() - offset));
      GAMAY_RETURN_IF_ERROR(read(offset, chunk));
      XXH3_64bits_update(&state, chunk.data(), chunk.size());
    }
    return XXH3_64bits_digest(&state);
  }

  Status checkUnchanged() const override {
    GAMAY_ASSIGN_OR_RETURN(const FileInfo info, localFileSystem().stat(path_));
    return localStampOf(path_, info.size_bytes) == stamp_ ? Status() : changedWhileRead();
  }

 private:
  const std::unique_ptr<InputFile> file_;
  const Path path_;
  const uint64_t stamp_;
};

class S3Source final : public SourceFile {
 public:
  S3Source(S3Client& client, std::string path, std::unique_ptr<S3InputFile> file)
      : client_(client), path_(std::move(path)), file_(std::move(file)) {}

  uint64_t size() const override { return file_->size(); }
  Status read(uint64_t offset, std::span<char> target) const override {
    if (size() > kFetchedWholeBytesMax) return file_->read(offset, target);
    std::call_once(fetch_once_, [this] {
      whole_.resize(size());
      fetched_ = file_->read(0, whole_);
    });
    return fetched_.ok() ? inputOfBytes(whole_)->read(offset, target) : fetched_;
  }

  Result<uint64_t> fingerprint() const override {
    return checksumOf(fmt::format("{} {}", size(), file_->tag()));
  }

  Status checkUnchanged() const override {
    GAMAY_ASSIGN_OR_RETURN(const auto now, client_.openInput(path_));
    return now->tag() == file_->tag() && now->size() == size() ? Status() : changedWhileRead();
  }

 private:
  S3Client& client_;
  const std::string path_;
  const std::unique_ptr<S3InputFile> file_;
  mutable std::once_flag fetch_once_;
  mutable std::string whole_;
  mutable Status fetched_;
};

Status listLocal(const Path& path, const FileListing& listing, const ReadPermissions* permissions,
                 size_t depth, std::vector<ListedFile>& found) {
  const bool is_wanted = !listing.is_wanted || listing.is_wanted(path.native());
  const Result<FileInfo> info = localFileSystem().stat(path);
  // A broken link matters only if it was to be read.
  if (!info.ok()) return is_wanted || depth == 0 ? info.status() : Status();
  if (!info->is_directory) {
    if (is_wanted) found.push_back({path, info->size_bytes, localStampOf(path, info->size_bytes)});
    return {};
  }
  if (depth > 0 && (!listing.is_recursive || path == listing.skipped_folder)) return {};
  if (const Status allowed = permissions != nullptr ? permissions->check(path.native()) : Status();
      !allowed.ok()) {
    // The node's own folders hold none of the user's rows, but one that is linked in may.
    std::error_code ignored;
    return std::filesystem::is_symlink(path, ignored) ? allowed.withContext(path.string())
                                                      : Status();
  }
  if (depth > kDepthMax) {
    return makeError(ErrorCode::kInvalidArgument,
                     "{} is more than {} directories deep; look for a link that loops",
                     path.string(), kDepthMax);
  }
  GAMAY_ASSIGN_OR_RETURN(const std::vector<std::string> names, localFileSystem().list(path));
  for (const std::string& name : names) {
    GAMAY_RETURN_IF_ERROR(listLocal(path / name, listing, permissions, depth + 1, found));
  }
  return {};
}

Result<std::vector<ListedFile>> listS3(S3Client& client, const FileListing& listing) {
  const std::string path = s3PathOf(listing.location);
  GAMAY_ASSIGN_OR_RETURN(std::vector<S3Object> objects, client.list(path, listing.is_recursive));
  if (objects.empty()) {
    Result<S3Object> single = client.stat(path);
    if (!single.ok() && single.status().code() != ErrorCode::kNotFound) return single.status();
    if (single.ok()) objects.push_back(*std::move(single));
  }
  const std::string& skipped = listing.skipped_folder;
  const bool skips = !skipped.empty() && !isWithin(listing.location, skipped);
  std::vector<ListedFile> found;
  for (const S3Object& object : objects) {
    std::string location = fmt::format("{}{}", kS3Scheme, object.path);
    if (skips && isWithin(location, skipped)) continue;
    if (listing.is_wanted && !listing.is_wanted(location)) continue;
    found.push_back({std::move(location), object.size_bytes,
                     stampOf(object.size_bytes, object.modified_seconds)});
  }
  std::ranges::sort(found, {}, &ListedFile::location);
  return found;
}

}  // namespace

Result<std::string> resolveLocation(std::string_view text) {
  if (absl::ConsumePrefix(&text, kS3Scheme) || absl::ConsumePrefix(&text, "s3a://")) {
    GAMAY_ASSIGN_OR_RETURN(const std::string path, parseS3Path(withoutEscapes(text)));
    return fmt::format("{}{}", kS3Scheme, path);
  }
  constexpr std::string_view kThisHost = "file://localhost/";
  if (text.starts_with(kThisHost))
    return withoutLinks(withoutEscapes(text.substr(kThisHost.size() - 1)));
  if (absl::ConsumePrefix(&text, "file://") || absl::ConsumePrefix(&text, "file:")) {
    return withoutLinks(withoutEscapes(text));
  }
  const std::string_view scheme = text.substr(0, text.find("://"));
  if (scheme.size() < text.size() && !absl::StrContains(scheme, '/')) {
    return makeError(ErrorCode::kUnsupported,
                     "the scheme {} is not supported; use a local directory or s3://",
                     quoteForMessage(scheme));
  }
  return withoutLinks(text);
}

std::string uriOfLocation(std::string_view location) {
  std::string uri = isS3Location(location) ? "" : "file://";
  for (const char c : location) {
    const bool is_plain = absl::ascii_isalnum(c) || absl::StrContains("/:-._~=", c);
    uri += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  return uri;
}

bool isS3Location(std::string_view location) { return location.starts_with(kS3Scheme); }

std::string childLocation(std::string_view folder, std::string_view name) {
  return fmt::format("{}/{}", absl::StripSuffix(folder, "/"), name);
}

std::string_view fileNameOf(std::string_view location) {
  return location.substr(location.rfind('/') + 1);
}

bool isWithin(std::string_view location, std::string_view folder) {
  return absl::ConsumePrefix(&location, absl::StripSuffix(folder, "/")) &&
         (location.empty() || location.starts_with('/'));
}

Status ReadPermissions::check(std::string_view location) const {
  if (is_open && isS3Location(location)) return {};
  const bool is_local = location.starts_with('/');
  std::string target(location);
  // A link in an allowed folder may lead out of it, and so may a URL's dots.
  if (is_local) {
    GAMAY_ASSIGN_OR_RETURN(target, withoutLinks(target));
  }
  const bool climbs = !is_local && absl::StrContains(withoutEscapes(target), "..");
  const auto holds = [&](const std::string& folder) { return isWithin(target, folder); };
  const auto allows = [&](const std::string& folder) {
    return holds(folder) && std::ranges::none_of(denied, [&](const std::string& other) {
             return holds(other) && !isWithin(folder, other);
           });
  };
  if (!climbs && std::ranges::any_of(allowed, allows)) return {};
  if (is_local && is_open && std::ranges::none_of(denied, holds)) return {};
  return {ErrorCode::kUnsupported,
          "this node may not read from there: name the folder, bucket or URL with its --file-root "
          "flag"};
}

Status checkS3Settings(const ReadPermissions& permissions, const S3Properties& properties) {
  if (permissions.is_open) return {};
  for (const auto& [name, value] : properties) {
    if (value.empty()) continue;
    if (absl::EndsWithIgnoreCase(name, "endpoint")) {
      GAMAY_RETURN_IF_ERROR(permissions.check(value).withContext(name));
    }
    if (absl::EqualsIgnoreCase(name, "roleArn")) {
      return {ErrorCode::kUnsupported, "a request may choose a role only on an unconfined node"};
    }
  }
  return {};
}

Status copyFile(const InputFile& input, WritableFile& output) {
  std::string piece;
  for (uint64_t offset = 0; offset < input.size(); offset += piece.size()) {
    piece.resize(std::min<uint64_t>(S3Client::kPartBytes, input.size() - offset));
    GAMAY_RETURN_IF_ERROR(input.read(offset, piece));
    GAMAY_RETURN_IF_ERROR(output.append(piece));
  }
  return {};
}

Result<std::vector<ListedFile>> FileStore::list(const FileListing& listing) {
  if (permissions_ != nullptr) GAMAY_RETURN_IF_ERROR(permissions_->check(listing.location));
  if (isS3Location(listing.location)) {
    GAMAY_ASSIGN_OR_RETURN(S3Client* const client, s3());
    return listS3(*client, listing);
  }
  std::vector<ListedFile> found;
  GAMAY_RETURN_IF_ERROR(listLocal(listing.location, listing, permissions_, 0, found));
  return found;
}

Result<std::unique_ptr<SourceFile>> FileStore::open(const std::string& location) {
  if (permissions_ != nullptr) GAMAY_RETURN_IF_ERROR(permissions_->check(location));
  if (isS3Location(location)) {
    GAMAY_ASSIGN_OR_RETURN(S3Client* const client, s3());
    GAMAY_ASSIGN_OR_RETURN(auto file, client->openInput(s3PathOf(location)));
    return std::make_unique<S3Source>(*client, s3PathOf(location), std::move(file));
  }
  GAMAY_ASSIGN_OR_RETURN(auto file, openLocalInput(location));
  return std::make_unique<LocalSource>(std::move(file), location);
}

Status FileStore::write(const std::string& location,
                        const std::function<Status(WritableFile&)>& write) {
  if (isS3Location(location)) {
    GAMAY_ASSIGN_OR_RETURN(S3Client* const client, s3());
    return client->write(s3PathOf(location), write);
  }
  const Path folder = Path(location).parent_path();
  FileSystem& files = localFileSystem();
  if (!files.exists(folder)) GAMAY_RETURN_IF_ERROR(files.createDirectories(folder));
  return writeAtomically(files, location, write);
}

Status FileStore::remove(const std::string& location) {
  if (!isS3Location(location)) return localFileSystem().remove(location);
  GAMAY_ASSIGN_OR_RETURN(S3Client* const client, s3());
  return client->remove(s3PathOf(location));
}

Result<S3Client*> FileStore::s3() {
  const std::scoped_lock lock(mutex_);
  if (!s3_) {
    if (permissions_ != nullptr) GAMAY_RETURN_IF_ERROR(checkS3Settings(*permissions_, properties_));
    GAMAY_ASSIGN_OR_RETURN(const S3Settings settings, parseS3Settings(properties_));
    GAMAY_ASSIGN_OR_RETURN(s3_, S3Client::open(settings));
  }
  return s3_.get();
}

}  // namespace gamay
