// What is stored in the place of passwords and tokens.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gamay {

// SCRAM's verifier (RFC 5802), so that one hash serves both HTTP and the PostgreSQL port.
struct PasswordHash {
  // Below what the PostgreSQL JDBC driver accepts.
  static constexpr uint32_t kIterations = 65'536;

  uint32_t iterations = kIterations;
  std::string salt;
  std::string stored_key;
  std::string server_key;

  // With a new salt.
  static PasswordHash of(std::string_view password);
  // PostgreSQL's form: SCRAM-SHA-256$ITERATIONS:SALT$STORED_KEY:SERVER_KEY.
  static std::optional<PasswordHash> parse(std::string_view text);
  std::string text() const;

  // Slow on purpose.
  bool accepts(std::string_view password) const;
};

// A token has too many possible values to guess, so a quick hash will do: "sha256:HEX".
std::string newToken();
std::string tokenHashOf(std::string_view token);
bool isTokenHash(std::string_view text);

}  // namespace gamay
