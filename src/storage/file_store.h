// Users' files, in folders of this machine or in S3. A *location* names one, or a folder of them:
// an absolute path without links, or "s3://bucket/key".
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "storage/input_file.h"
#include "storage/read_permissions.h"
#include "storage/s3/s3_client.h"

namespace gamay {

// From a path, a file: URI or an s3:// URI, so that a file has one location however it is spelt.
// Errors do not quote `text`, since a wrong one may hold a password.
Result<std::string> resolveLocation(std::string_view text);
// The text that resolves to it.
std::string uriOfLocation(std::string_view location);
bool isS3Location(std::string_view location);
std::string childLocation(std::string_view folder, std::string_view name);
std::string_view fileNameOf(std::string_view location);
// Whether `location` is `folder`, or lies below it.
bool isWithin(std::string_view location, std::string_view folder);

struct ListedFile {
  std::string location;
  uint64_t size_bytes = 0;
  uint64_t stamp = 0;  // Of its size and time of change.
};

struct FileListing {
  std::string location;  // Of a folder, or of a single file.
  bool is_recursive = true;
  std::function<bool(std::string_view location)> is_wanted;  // By default, all are.
  std::string skipped_folder;
};

class SourceFile : public InputFile {
 public:
  // Differs for other content. A local file is read for it, and gives checksumOf() its bytes.
  virtual Result<uint64_t> fingerprint() const = 0;
  // kUnavailable if it has been written to since it was opened, so that reads may not agree.
  virtual Status checkUnchanged() const = 0;
};

// The node signs with its own keys, so a request must not choose whom it calls, or as whom.
Status checkS3Settings(const ReadPermissions& permissions, const S3Properties& properties);

// Appends all of `input` to `output`, a piece at a time.
Status copyFile(const InputFile& input, WritableFile& output);

// Safe to call from any thread. It must outlive the files that it opens.
class FileStore {
 public:
  // `s3` is parsed only once S3 is needed. Without `permissions`, any file may be read.
  explicit FileStore(S3Properties s3 = {}, const ReadPermissions* permissions = nullptr)
      : properties_(std::move(s3)), permissions_(permissions) {}

  // In the order of their locations. A local folder must exist; an S3 prefix need not.
  Result<std::vector<ListedFile>> list(const FileListing& listing);
  Result<std::unique_ptr<SourceFile>> open(const std::string& location);

  // Durably stores all that `write` appends, or leaves the location as it was. Makes its folders.
  Status write(const std::string& location, const std::function<Status(WritableFile&)>& write);
  // What is absent already is no error.
  Status remove(const std::string& location);

 private:
  Result<S3Client*> s3();

  const S3Properties properties_;
  const ReadPermissions* const permissions_;
  std::mutex mutex_;
  std::unique_ptr<S3Client> s3_;
};

}  // namespace gamay
