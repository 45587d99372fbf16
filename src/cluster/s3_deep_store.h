// A deep store in an S3 bucket, which has a key prefix for each table (docs/deep-store.md).
#pragma once

#include <memory>
#include <string>

#include "cluster/deep_store.h"
#include "storage/s3/s3_client.h"

namespace gamay {

// `root` is "bucket" or "bucket/prefix". Makes no request. The store's errors are S3Client's.
Result<std::unique_ptr<DeepStore>> openS3DeepStore(std::string root, const S3Settings& settings);

}  // namespace gamay
