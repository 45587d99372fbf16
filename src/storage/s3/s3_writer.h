// The requests that make objects. They bypass Arrow, which cannot ask for encryption, and which
// completes an upload that is merely dropped. Only this folder includes it.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "storage/s3/aws_session.h"

namespace Aws::S3 {  // NOLINT(readability-identifier-naming)
class S3Client;
}  // namespace Aws::S3

namespace gamay {

// Safe to call from any thread. A path is "bucket/key". No call has a time limit of its own.
class S3Writer {
 public:
  struct Upload {
    std::string path;
    std::string id;
    std::vector<std::string> part_tags;
  };

  explicit S3Writer(const AwsSession& session);
  ~S3Writer();

  Status put(const std::string& path, std::string_view bytes) const;

  Result<Upload> begin(const std::string& path) const;
  // The tag of the upload's next part.
  Result<std::string> putPart(const Upload& upload, std::string_view bytes) const;
  Status complete(const Upload& upload) const;

  // S3 bills for an upload's parts until it is aborted, so an abort that fails is tried again.
  void abandon(Upload upload);
  bool hasAbandoned() const;
  void abortAbandoned();

 private:
  const S3WriteSettings& settings_;
  std::unique_ptr<Aws::S3::S3Client> client_;
  mutable std::mutex mutex_;
  std::vector<Upload> abandoned_;
};

}  // namespace gamay
