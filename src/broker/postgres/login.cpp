#include "broker/postgres/login.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include "access/user_directory.h"
#include "net/crypto.h"
#include "net/tls.h"

namespace gamay::pg {
namespace {

// These stand in the place of the protocol's version.
constexpr uint32_t kCancelRequest = 80877102;
constexpr uint32_t kTlsRequest = 80877103;
constexpr uint32_t kGssRequest = 80877104;
constexpr uint32_t kMajorVersion = 3;

constexpr std::string_view kMechanism = "SCRAM-SHA-256";
constexpr size_t kProofBytesMax = 10'000;
constexpr size_t kNonceBytes = 18;

enum class AuthStep : int32_t { kOk = 0, kOffer = 10, kChallenge = 11, kOutcome = 12 };

void sendStep(Connection& connection, AuthStep step, std::string_view data) {
  const size_t start = connection.begin('R');
  connection.put(static_cast<int32_t>(step));
  connection.output() += data;
  connection.end(start);
}

std::string ask(Connection& connection, AuthStep step, std::string_view data) {
  sendStep(connection, step, data);
  connection.flush();
  Connection::Message answer = connection.read(kProofBytesMax);
  if (answer.type != 'p') fail(ErrorCode::kCorrupt, "expected a SASL response");
  return std::move(answer.body);
}

std::string_view attributeOf(std::string_view message, std::string_view prefix) {
  for (const std::string_view part : absl::StrSplit(message, ',')) {
    if (part.starts_with(prefix)) return part.substr(prefix.size());
  }
  fail(ErrorCode::kCorrupt, "a SCRAM message lacks {}", prefix);
}

// RFC 5802, without channel binding.
void checkPassword(Connection& connection, const PasswordHash& hash) {
  const std::string choice =
      ask(connection, AuthStep::kOffer, std::string(kMechanism) + '\0' + '\0');
  FieldReader fields(choice);
  if (fields.text() != kMechanism) fail(ErrorCode::kCorrupt, "only {} is offered", kMechanism);
  FieldReader first(fields.bytes(fields.get<uint32_t>()));
  const std::string_view header = first.bytes(3);
  if (header != "n,," && header != "y,,")
    fail(ErrorCode::kCorrupt, "channel binding is not offered");

  const std::string nonce =
      std::string(attributeOf(first.rest(), "r=")) + absl::Base64Escape(randomBytes(kNonceBytes));
  const std::string challenge =
      fmt::format("r={},s={},i={}", nonce, absl::Base64Escape(hash.salt), hash.iterations);
  const std::string last = ask(connection, AuthStep::kChallenge, challenge);
  const std::string transcript =
      fmt::format("{},{},{}", first.rest(), challenge, last.substr(0, last.rfind(",p=")));

  std::string key;
  const bool is_sound = absl::Base64Unescape(attributeOf(last, "p="), &key) &&
                        key.size() == kDigestBytes && attributeOf(last, "r=") == nonce &&
                        attributeOf(last, "c=") == absl::Base64Escape(header);
  if (is_sound)
    std::ranges::transform(key, hmacSha256(hash.stored_key, transcript), key.begin(),
                           std::bit_xor());
  if (!is_sound || !isSameSecret(sha256(key), hash.stored_key)) {
    fail(ErrorCode::kAccessDenied, "password authentication failed");
  }
  sendStep(connection, AuthStep::kOutcome,
           "v=" + absl::Base64Escape(hmacSha256(hash.server_key, transcript)));
}

StartupParameters readParameters(Connection& connection, uint32_t version, FieldReader& fields) {
  if (version >> 16U != kMajorVersion) {
    fail(ErrorCode::kCorrupt, "this port speaks version 3.0 of PostgreSQL's protocol");
  }
  StartupParameters parameters;
  std::vector<std::string_view> extensions;
  for (std::string_view name = fields.text(); !name.empty(); name = fields.text()) {
    const std::string_view value = fields.text();
    if (name.starts_with("_pq_.")) {
      extensions.push_back(name);
    } else {
      parameters[std::string(name)] = value;
    }
  }
  if (version != kMajorVersion << 16U || !extensions.empty()) {
    const size_t start = connection.begin('v');
    connection.put(kMajorVersion << 16U);
    connection.put(static_cast<int32_t>(extensions.size()));
    for (const std::string_view name : extensions) connection.put(name);
    connection.end(start);
  }
  return parameters;
}

}  // namespace

std::variant<StartupParameters, CancelKey> logIn(Connection& connection, const TlsContext* tls,
                                                 UserDirectory* users) {
  bool is_encrypted = false;
  // A client may ask for each kind of encryption once.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::string opening = connection.readOpening();
    FieldReader fields(opening);
    const auto code = fields.get<uint32_t>();
    if (code == kCancelRequest) return CancelKey{fields.get<int32_t>(), fields.get<int32_t>()};
    if (code == kTlsRequest || code == kGssRequest) {
      const bool accepts = code == kTlsRequest && tls != nullptr && !is_encrypted;
      connection.put(accepts ? 'S' : 'N');
      connection.flush();
      if (accepts && !connection.socket().startTls(TlsSession::accept(*tls)).ok())
        throw Disconnected();
      is_encrypted |= accepts;
      continue;
    }
    if (tls != nullptr && !is_encrypted) {
      fail(ErrorCode::kAccessDenied, "this port needs TLS: connect with sslmode=verify-full");
    }
    StartupParameters parameters = readParameters(connection, code, fields);
    if (users != nullptr) checkPassword(connection, users->passwordOf(parameters["user"]));
    sendStep(connection, AuthStep::kOk, "");
    return parameters;
  }
  fail(ErrorCode::kCorrupt, "expected a startup message");
}

}  // namespace gamay::pg
