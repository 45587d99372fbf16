// The one way to S3, for the deep store and for users' files.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "storage/input_file.h"
#include "storage/s3/s3_settings.h"

namespace gamay {

class S3Reader;

struct S3Object {
  std::string path;
  uint64_t size_bytes = 0;
  int64_t modified_seconds = 0;
};

class S3InputFile : public InputFile {
 public:
  // The object's ETag when it was opened, which changes with its content.
  virtual std::string tag() const = 0;
};

// Safe to call from any thread. A path is "bucket/key". Errors are kNotFound, kTimeout or
// kUnavailable; they name the path and hold no secret.
class S3Client {
 public:
  static constexpr size_t kPartBytes = size_t{10} << 20U;

  // Makes no request.
  static Result<std::unique_ptr<S3Client>> open(const S3Settings& settings);
  virtual ~S3Client() = default;

  // The objects whose paths begin with `folder` and a slash. It is no error if there are none.
  virtual Result<std::vector<S3Object>> list(const std::string& folder, bool is_recursive) = 0;
  // kNotFound unless there is an object at that very path.
  virtual Result<S3Object> stat(const std::string& path) = 0;
  // The file must not outlive the client.
  virtual Result<std::unique_ptr<S3InputFile>> openInput(const std::string& path) = 0;
  // For queries, which pace their own retries.
  virtual const S3Reader& reader() = 0;

  // Stores what `write` appends. Readers see all of it or none; after an error, either may hold.
  virtual Status write(const std::string& path,
                       const std::function<Status(WritableFile&)>& write) = 0;

  // What is absent already is no error.
  virtual Status remove(const std::string& path) = 0;
  virtual Status removeFolder(const std::string& folder) = 0;
};

// Readies the AWS SDK, unless it is.
Status initializeS3();
// A process that may have opened a client must call this before it exits, and has none afterwards.
void finalizeS3();

}  // namespace gamay
