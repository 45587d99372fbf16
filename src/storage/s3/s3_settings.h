// How to reach S3, and as whom (docs/deep-store.md).
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "common/status.h"

namespace gamay {

// Under the names of Pinot's S3PinotFS. They may hold secrets.
using S3Properties = std::map<std::string, std::string>;

enum class S3Identity : uint8_t {
  kKeys,
  kWebIdentity,  // A token in a file, which STS trades for keys.
  kSdk,          // Wherever the AWS SDK looks. That is also the way to an instance's role.
  kAnonymous,
};

struct S3Keys {
  std::string access_key;
  std::string secret_key;
  std::string session_token;  // May be empty.
};

struct S3Endpoint {
  std::string address;  // "host:port". Empty for AWS's own.
  bool uses_tls = true;
};

struct S3Role {
  std::string arn;  // Empty for none.
  std::string session_name = "gamay";
  std::string external_id;
  std::chrono::seconds duration{3600};
  S3Endpoint sts;
};

// What each new object is given. An empty value leaves it to the bucket.
struct S3WriteSettings {
  std::string encryption;  // "AES256" or "aws:kms".
  std::string kms_key_id;
  std::string kms_context;
  std::string storage_class;
  bool grants_owner_control = false;
};

struct S3Settings {
  std::string region;
  S3Endpoint endpoint;
  S3Identity identity = S3Identity::kKeys;
  S3Keys keys;
  std::string web_token_file;
  S3Role web_role;
  S3Role role;  // Assumed with the identity's credentials.
  S3WriteSettings writes;
  // For one step, its retries included: a listing, a removal, or moving up to 10 MiB.
  std::chrono::seconds step_time_max{60};
};

// Whether parseS3Settings() reads it.
bool isS3Property(std::string_view name);

// What `properties` leave out comes from the AWS environment variables. Errors quote no value.
Result<S3Settings> parseS3Settings(const S3Properties& properties);

// "bucket" or "bucket/key", without empty parts, from what follows "s3://".
Result<std::string> parseS3Path(std::string_view path);

}  // namespace gamay
