#include "storage/s3/aws_session.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/RetryStrategy.h>
#include <aws/sts/STSClient.h>
#include <aws/sts/model/AssumeRoleRequest.h>
#include <aws/sts/model/AssumeRoleWithWebIdentityRequest.h>

#include <mutex>

#include "common/machine_authorities.h"
#include "storage/file_system.h"

namespace gamay {

using Aws::Auth::AWSCredentials;
using Aws::Auth::AWSCredentialsProvider;

// Keys from STS, asked for again shortly before they expire.
class RoleCredentials final : public AWSCredentialsProvider {
 public:
  using Assume = std::function<Result<AWSCredentials>()>;

  explicit RoleCredentials(Assume assume) : assume_(std::move(assume)) {}

  AWSCredentials GetAWSCredentials() override {
    std::ignore = renew();
    return last();
  }

  Status renew() {
    constexpr std::chrono::minutes kMargin(5);
    const std::scoped_lock renewing(renewal_mutex_);
    const AWSCredentials old = last();
    const auto lasts = [&](std::chrono::minutes time) {
      return !old.IsEmpty() && Aws::Utils::DateTime::Now() + time < old.GetExpiration();
    };
    if (lasts(kMargin)) return {};
    const Result<AWSCredentials> renewed = assume_();
    if (!renewed.ok()) return lasts({}) ? Status() : renewed.status();
    const std::scoped_lock lock(mutex_);
    last_ = *renewed;
    return {};
  }

  AWSCredentials last() const {
    const std::scoped_lock lock(mutex_);
    return last_;
  }

 private:
  const Assume assume_;
  std::mutex renewal_mutex_;  // Held during a request, which last() must not wait for.
  mutable std::mutex mutex_;
  AWSCredentials last_;
};

namespace {

constexpr int64_t kRetriesMax = 4;
constexpr int64_t kFirstRetryDelayMs = 100;
constexpr std::chrono::seconds kStallTimeMax(20);

class Backoff final : public Aws::Client::RetryStrategy {
 public:
  using Error = Aws::Client::AWSError<Aws::Client::CoreErrors>;

  explicit Backoff(const AwsSession& session) : session_(session) {}

  bool ShouldRetry(const Error& error, long retries) const override {
    return error.ShouldRetry() && session_.mayRetry(retries);
  }
  long CalculateDelayBeforeNextRetry(const Error& /*error*/, long retries) const override {
    return AwsSession::retryDelayMs(retries);
  }

 private:
  const AwsSession& session_;
};

std::shared_ptr<Aws::STS::STSClient> stsClient(const AwsSession& session, const S3Role& role,
                                               const std::shared_ptr<AWSCredentialsProvider>& as) {
  Aws::STS::STSClientConfiguration config({.shouldDisableIMDS = true});
  session.configure(config, role.sts);
  return std::make_shared<Aws::STS::STSClient>(as, nullptr, config);
}

Result<AWSCredentials> credentialsIn(const auto& outcome, const S3Role& role,
                                     std::string_view secret = "") {
  if (!outcome.IsSuccess()) {
    return makeError(ErrorCode::kUnavailable, "cannot assume the role {}: {}: {}", role.arn,
                     outcome.GetError().GetExceptionName(),
                     absl::StrReplaceAll(outcome.GetError().GetMessage(), {{secret, "***"}}));
  }
  const Aws::STS::Model::Credentials& keys = outcome.GetResult().GetCredentials();
  if (keys.GetAccessKeyId().empty()) {
    return makeError(ErrorCode::kUnavailable, "cannot assume the role {}: the reply is not STS's",
                     role.arn);
  }
  return AWSCredentials(keys.GetAccessKeyId(), keys.GetSecretAccessKey(), keys.GetSessionToken(),
                        keys.GetExpiration());
}

std::shared_ptr<RoleCredentials> webIdentityOf(const AwsSession& session) {
  const S3Settings& settings = session.settings();
  auto sts = stsClient(session, settings.web_role,
                       std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>());
  return std::make_shared<RoleCredentials>([&settings, sts]() -> Result<AWSCredentials> {
    // The platform replaces the token now and again.
    GAMAY_ASSIGN_OR_RETURN(std::string token, readLocalFile(settings.web_token_file));
    absl::StripAsciiWhitespace(&token);
    Aws::STS::Model::AssumeRoleWithWebIdentityRequest request;
    request.WithRoleArn(settings.web_role.arn)
        .WithRoleSessionName(settings.web_role.session_name)
        .WithWebIdentityToken(token);
    return credentialsIn(sts->AssumeRoleWithWebIdentity(request), settings.web_role, token);
  });
}

std::shared_ptr<RoleCredentials> assumedRoleOf(const AwsSession& session) {
  const S3Role& role = session.settings().role;
  auto sts = stsClient(session, role, session.credentials());
  return std::make_shared<RoleCredentials>([&role, sts] {
    Aws::STS::Model::AssumeRoleRequest request;
    request.WithRoleArn(role.arn)
        .WithRoleSessionName(role.session_name)
        .WithDurationSeconds(static_cast<int>(role.duration.count()));
    if (!role.external_id.empty()) request.SetExternalId(role.external_id);
    return credentialsIn(sts->AssumeRole(request), role);
  });
}

}  // namespace

AwsSession::AwsSession(S3Settings settings) : settings_(std::move(settings)) {
  const S3Keys& keys = settings_.keys;
  switch (settings_.identity) {
    case S3Identity::kKeys:
      credentials_ = std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(
          keys.access_key, keys.secret_key, keys.session_token);
      break;
    case S3Identity::kWebIdentity:
      credentials_ = web_role_ = webIdentityOf(*this);
      break;
    case S3Identity::kSdk:
      credentials_ = std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
      break;
    case S3Identity::kAnonymous:
      credentials_ = std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>();
      break;
  }
  if (!settings_.role.arn.empty()) credentials_ = role_ = assumedRoleOf(*this);
}

AwsSession::~AwsSession() = default;

Status AwsSession::checkCredentials() const {
  if (web_role_) GAMAY_RETURN_IF_ERROR(web_role_->renew());
  return role_ ? role_->renew() : Status();
}

std::string AwsSession::withoutSecrets(std::string message) const {
  const auto hide = [&](std::string_view secret_key, std::string_view session_token) {
    absl::StrReplaceAll({{secret_key, "***"}, {session_token, "***"}}, &message);
  };
  hide(settings_.keys.secret_key, settings_.keys.session_token);
  for (const RoleCredentials* role : {web_role_.get(), role_.get()}) {
    const AWSCredentials keys = role != nullptr ? role->last() : AWSCredentials();
    hide(keys.GetAWSSecretKey(), keys.GetSessionToken());
  }
  return message;
}

void AwsSession::configure(Aws::Client::ClientConfiguration& client,
                           const S3Endpoint& endpoint) const {
  client.caFile = machineAuthoritiesFile();
  client.region = settings_.region;
  if (!endpoint.address.empty()) {
    client.endpointOverride =
        fmt::format("{}://{}", endpoint.uses_tls ? "https" : "http", endpoint.address);
  }
  client.scheme = endpoint.uses_tls ? Aws::Http::Scheme::HTTPS : Aws::Http::Scheme::HTTP;
  client.connectTimeoutMs = std::chrono::milliseconds(kConnectTimeMax).count();
  client.requestTimeoutMs = std::chrono::milliseconds(stallTimeMax()).count();
  client.retryStrategy = std::make_shared<Backoff>(*this);
  // Many other stores do not know AWS's newer checksums.
  client.checksumConfig.requestChecksumCalculation =
      Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
}

std::chrono::seconds AwsSession::stallTimeMax() const {
  return std::min(kStallTimeMax, 2 * settings_.step_time_max);
}

bool AwsSession::mayRetry(int64_t retries) const { return retries < kRetriesMax && !has_stopped_; }

int64_t AwsSession::retryDelayMs(int64_t retries) {
  return kFirstRetryDelayMs << std::min(retries, kRetriesMax);
}

}  // namespace gamay
