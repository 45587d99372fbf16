// The requests by which queries read S3. Each is tried once, on the caller's thread, and a range
// goes straight into the caller's memory.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "storage/s3/s3_settings.h"

namespace Aws::S3 {  // NOLINT(readability-identifier-naming)
class S3Client;
}  // namespace Aws::S3

namespace gamay {

class AwsSession;

// Safe to call from any thread. A path is "bucket/key". Errors hold no secret. They are
// kUnavailable where trying again may help, kNotFound, or else kIoError.
class S3Reader {
 public:
  struct Object {
    std::string path;
    uint64_t size_bytes = 0;
    std::string tag;  // Changes with its content.
    int64_t modified_ms = 0;
  };

  // Neither makes a request.
  static Result<std::unique_ptr<S3Reader>> open(S3Settings settings);
  explicit S3Reader(std::shared_ptr<const AwsSession> session);
  ~S3Reader();

  // Appends a page of the objects whose paths begin with `prefix`. `token` is empty for the first
  // page, and again after the last.
  Status listPage(const std::string& prefix, bool is_recursive, std::string& token,
                  std::vector<Object>& objects) const;

  // Unless `tag` is empty, the object must still have it.
  Status readRange(const std::string& path, const std::string& tag, uint64_t offset,
                   std::span<char> target) const;
  Result<std::string> readWhole(const std::string& path) const;

 private:
  const std::shared_ptr<const AwsSession> session_;
  std::unique_ptr<Aws::S3::S3Client> client_;
};

}  // namespace gamay
