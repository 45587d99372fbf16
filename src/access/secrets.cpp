#include "access/secrets.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "common/value_text.h"
#include "net/crypto.h"

namespace gamay {
namespace {

constexpr std::string_view kScram = "SCRAM-SHA-256";
constexpr std::string_view kTokenHashPrefix = "sha256:";
constexpr size_t kSaltBytes = 16;
constexpr uint32_t kIterationsMax = 10'000'000;

PasswordHash derive(std::string_view password, std::string salt, uint32_t iterations) {
  const std::string salted = pbkdf2Sha256(password, salt, iterations);
  return {iterations, std::move(salt), sha256(hmacSha256(salted, "Client Key")),
          hmacSha256(salted, "Server Key")};
}

}  // namespace

PasswordHash PasswordHash::of(std::string_view password) {
  return derive(password, randomBytes(kSaltBytes), kIterations);
}

std::optional<PasswordHash> PasswordHash::parse(std::string_view text) {
  const std::vector<std::string_view> parts = absl::StrSplit(text, absl::ByAnyChar("$:"));
  PasswordHash hash;
  const bool is_sound =
      parts.size() == 5 && parts[0] == kScram && absl::SimpleAtoi(parts[1], &hash.iterations) &&
      hash.iterations > 0 && hash.iterations <= kIterationsMax &&
      absl::Base64Unescape(parts[2], &hash.salt) &&
      absl::Base64Unescape(parts[3], &hash.stored_key) &&
      absl::Base64Unescape(parts[4], &hash.server_key) && hash.stored_key.size() == kDigestBytes &&
      hash.server_key.size() == kDigestBytes;
  return is_sound ? std::optional(hash) : std::nullopt;
}

std::string PasswordHash::text() const {
  return fmt::format("{}${}:{}${}:{}", kScram, iterations, absl::Base64Escape(salt),
                     absl::Base64Escape(stored_key), absl::Base64Escape(server_key));
}

bool PasswordHash::accepts(std::string_view password) const {
  return isSameSecret(derive(password, salt, iterations).stored_key, stored_key);
}

std::string newToken() { return "gamay_" + absl::WebSafeBase64Escape(randomBytes(kDigestBytes)); }

std::string tokenHashOf(std::string_view token) {
  std::string hash(kTokenHashPrefix);
  appendHex(hash, sha256(token));
  return hash;
}

bool isTokenHash(std::string_view text) {
  return text.size() == kTokenHashPrefix.size() + (2 * kDigestBytes) &&
         text.starts_with(kTokenHashPrefix) &&
         text.find_first_not_of("0123456789abcdef", kTokenHashPrefix.size()) == text.npos;
}

}  // namespace gamay
