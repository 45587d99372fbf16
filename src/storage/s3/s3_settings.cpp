#include "storage/s3/s3_settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/ranges.h>

#include <cstdlib>

namespace gamay {
namespace {

constexpr auto kPropertyNames = std::to_array<std::string_view>(
    {"region", "endpoint", "timeout", "credentials", "accessKey", "secretKey", "sessionToken",
     "anonymousCredentialsProvider", "iamRoleBasedAccessEnabled", "roleArn", "roleSessionName",
     "externalId", "sessionDurationSeconds", "stsEndpoint", "serverSideEncryption", "ssekmsKeyId",
     "ssekmsEncryptionContext", "storageClass", "disableAcl"});

[[noreturn]] void refuse(std::string_view reason) {
  fail(ErrorCode::kInvalidArgument, "{}", reason);
}

// The first of these environment variables that has a value.
std::string firstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return "";
}

bool isMadeOf(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains(punctuation, c);
  });
}

S3Endpoint parseEndpoint(std::string_view url) {
  if (url.empty()) return {};
  const bool uses_tls = !absl::ConsumePrefix(&url, "http://");
  const bool has_scheme = !uses_tls || absl::ConsumePrefix(&url, "https://");
  absl::ConsumeSuffix(&url, "/");
  if (!has_scheme || !isMadeOf(url, ".-_:[]")) {
    refuse("an S3 endpoint is http://host:port or https://host:port");
  }
  return {std::string(url), uses_tls};
}

class PropertyReader {
 public:
  explicit PropertyReader(const S3Properties& properties) : properties_(properties) {}

  std::string text(const std::string& name, std::string fallback = "") const {
    const auto found = properties_.find(name);
    if (found == properties_.end() || found->second.empty()) return fallback;
    return found->second;
  }

  bool flag(const std::string& name, bool fallback) const {
    const std::string value = text(name);
    if (!value.empty() && !absl::SimpleAtob(value, &fallback)) {
      refuse(fmt::format("S3's {} is true or false", name));
    }
    return fallback;
  }

  std::chrono::seconds seconds(const std::string& name, int min, int max,
                               std::chrono::seconds fallback) const {
    const std::string value = text(name);
    int count = 0;
    if (value.empty()) return fallback;
    if (!absl::SimpleAtoi(value, &count) || count < min || count > max) {
      refuse(fmt::format("S3's {} is {} to {} seconds", name, min, max));
    }
    return std::chrono::seconds(count);
  }

 private:
  const S3Properties& properties_;
};

S3Keys readKeys(const PropertyReader& given) {
  S3Keys keys{given.text("accessKey"), given.text("secretKey"), given.text("sessionToken")};
  if (keys.access_key.empty() != keys.secret_key.empty()) {
    refuse("S3 takes accessKey and secretKey together");
  }
  if (!keys.access_key.empty()) return keys;
  keys = {firstVariable({"AWS_ACCESS_KEY_ID"}), firstVariable({"AWS_SECRET_ACCESS_KEY"}),
          firstVariable({"AWS_SESSION_TOKEN"})};
  if (keys.access_key.empty() || keys.secret_key.empty()) {
    refuse(
        "S3 needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or set the option "
        "credentials to web-identity or sdk");
  }
  return keys;
}

std::string stsUrlInEnvironment() {
  return firstVariable({"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"});
}

// Whoever holds the token has the role, so only the process's own environment says where it goes.
void readWebIdentity(S3Settings& settings) {
  settings.web_token_file = firstVariable({"AWS_WEB_IDENTITY_TOKEN_FILE"});
  settings.web_role = {.arn = firstVariable({"AWS_ROLE_ARN"}),
                       .sts = parseEndpoint(stsUrlInEnvironment())};
  if (settings.web_token_file.empty() || settings.web_role.arn.empty()) {
    refuse("a web identity needs AWS_WEB_IDENTITY_TOKEN_FILE and AWS_ROLE_ARN");
  }
}

S3Identity readIdentityKind(const PropertyReader& given) {
  const std::string kind = given.text(
      "credentials", given.flag("anonymousCredentialsProvider", false) ? "anonymous" : "keys");
  if (kind == "keys") return S3Identity::kKeys;
  if (kind == "web-identity") return S3Identity::kWebIdentity;
  if (kind == "sdk") return S3Identity::kSdk;
  if (kind == "anonymous") return S3Identity::kAnonymous;
  refuse("S3's credentials option is anonymous, web-identity, keys or sdk");
}

S3Role readRole(const PropertyReader& given, const S3Endpoint& s3) {
  S3Role role{.arn = given.text("roleArn")};
  if (!given.flag("iamRoleBasedAccessEnabled", !role.arn.empty())) return {};
  if (role.arn.empty()) refuse("iamRoleBasedAccessEnabled needs a roleArn");
  role.session_name = given.text("roleSessionName", role.session_name);
  role.external_id = given.text("externalId");
  role.duration = given.seconds("sessionDurationSeconds", 900, 43'200, role.duration);
  role.sts = parseEndpoint(given.text("stsEndpoint", stsUrlInEnvironment()));
  // Another store's keys are of no use to AWS, and MinIO serves both at one address.
  if (role.sts.address.empty() && !absl::StrContains(s3.address, ".amazonaws.com")) role.sts = s3;
  return role;
}

S3WriteSettings readWriteSettings(const PropertyReader& given) {
  S3WriteSettings writes{.encryption = given.text("serverSideEncryption"),
                         .kms_key_id = given.text("ssekmsKeyId"),
                         .kms_context = given.text("ssekmsEncryptionContext"),
                         .storage_class = given.text("storageClass"),
                         .grants_owner_control = !given.flag("disableAcl", true)};
  if (!writes.encryption.empty() && writes.encryption != "AES256" &&
      writes.encryption != "aws:kms") {
    refuse("S3's serverSideEncryption is AES256 or aws:kms");
  }
  if (writes.encryption != "aws:kms" && !(writes.kms_key_id + writes.kms_context).empty()) {
    refuse("ssekmsKeyId and ssekmsEncryptionContext need serverSideEncryption to be aws:kms");
  }
  // Each becomes a header.
  const std::string values = writes.kms_key_id + writes.kms_context + writes.storage_class;
  if (!values.empty() && !isMadeOf(values, "-_:/+=.")) {
    refuse(
        "ssekmsKeyId, ssekmsEncryptionContext (in Base64) or storageClass has a wrong character");
  }
  return writes;
}

}  // namespace

bool isS3Property(std::string_view name) {
  return std::ranges::find(kPropertyNames, name) != kPropertyNames.end();
}

Result<S3Settings> parseS3Settings(const S3Properties& properties) {
  return catchFailure([&] {
    const PropertyReader given(properties);
    S3Settings settings{
        .region = given.text("region", firstVariable({"AWS_REGION", "AWS_DEFAULT_REGION"})),
        .endpoint = parseEndpoint(
            given.text("endpoint", firstVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}))),
        .writes = readWriteSettings(given)};
    settings.step_time_max = given.seconds("timeout", 1, 3600, settings.step_time_max);
    settings.role = readRole(given, settings.endpoint);
    settings.identity = readIdentityKind(given);
    // Left without a region, the SDK would ask around for one. Most other stores ignore it.
    if (settings.region.empty() && !settings.endpoint.address.empty())
      settings.region = "us-east-1";
    if (!isMadeOf(settings.region, "-_")) {
      refuse("S3 needs a region, such as eu-west-3: set AWS_REGION, or the option region");
    }
    if (settings.identity == S3Identity::kKeys) settings.keys = readKeys(given);
    if (settings.identity == S3Identity::kWebIdentity) readWebIdentity(settings);
    return settings;
  });
}

Result<std::string> parseS3Path(std::string_view path) {
  return catchFailure([&] {
    const std::vector<std::string_view> parts = absl::StrSplit(path, '/', absl::SkipEmpty());
    if (parts.empty() || path.starts_with('/') || !isMadeOf(parts.front(), ".-_")) {
      refuse("an S3 URI starts with a bucket's name, as in s3://bucket/prefix");
    }
    for (const std::string_view part : parts) {
      if (part == "." || part == "..") refuse("an S3 prefix cannot have . or .. as a part");
    }
    return fmt::to_string(fmt::join(parts, "/"));
  });
}

}  // namespace gamay
