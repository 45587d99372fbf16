// What Arrow's S3 client and the AWS SDK's share: credentials, retries and time limits. Only this
// folder includes it.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "storage/s3/s3_settings.h"

// NOLINTBEGIN(readability-identifier-naming): the SDK's names.
namespace Aws::Auth {
class AWSCredentialsProvider;
}  // namespace Aws::Auth
namespace Aws::Client {
struct ClientConfiguration;
}  // namespace Aws::Client
// NOLINTEND(readability-identifier-naming)

namespace gamay {

class RoleCredentials;

// Safe to call from any thread. The SDK must be initialized, and clients must not outlive it.
class AwsSession {
 public:
  static constexpr std::chrono::seconds kConnectTimeMax{5};

  // Makes no request.
  explicit AwsSession(S3Settings settings);
  ~AwsSession();

  const S3Settings& settings() const { return settings_; }
  const std::shared_ptr<Aws::Auth::AWSCredentialsProvider>& credentials() const {
    return credentials_;
  }

  // Assumes the role if that is due. The SDK would hide a refusal, and ask S3 as nobody.
  Status checkCredentials() const;
  // A server's refusal may quote the request.
  std::string withoutSecrets(std::string message) const;

  void configure(Aws::Client::ClientConfiguration& client, const S3Endpoint& endpoint) const;
  std::chrono::seconds stallTimeMax() const;
  bool mayRetry(int64_t retries) const;
  static int64_t retryDelayMs(int64_t retries);
  // So that the requests under way end soon.
  void stopRetrying() { has_stopped_ = true; }

 private:
  const S3Settings settings_;
  std::atomic<bool> has_stopped_ = false;
  std::shared_ptr<RoleCredentials> web_role_;
  std::shared_ptr<RoleCredentials> role_;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_;
};

}  // namespace gamay
