#include "net/crypto.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "common/check.h"

namespace gamay {
namespace {

const uint8_t* bytesOf(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.empty() ? "" : text.data());
}

// `fill` says whether it succeeded.
std::string filled(size_t size, const auto& fill) {
  std::string out(size, '\0');
  const bool is_filled = fill(reinterpret_cast<uint8_t*>(out.data()));
  GAMAY_CHECK(is_filled);
  return out;
}

}  // namespace

std::string randomBytes(size_t count) {
  return filled(count, [&](uint8_t* out) { return RAND_bytes(out, static_cast<int>(count)) == 1; });
}

std::string sha256(std::string_view bytes) {
  return filled(kDigestBytes, [&](uint8_t* out) {
    return EVP_Digest(bytes.data(), bytes.size(), out, nullptr, EVP_sha256(), nullptr) == 1;
  });
}

std::string hmacSha256(std::string_view key, std::string_view bytes) {
  return filled(kDigestBytes, [&](uint8_t* out) {
    return HMAC(EVP_sha256(), bytesOf(key), static_cast<int>(key.size()), bytesOf(bytes),
                bytes.size(), out, nullptr) != nullptr;
  });
}

std::string pbkdf2Sha256(std::string_view password, std::string_view salt, uint32_t iterations) {
  return filled(kDigestBytes, [&](uint8_t* out) {
    return PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()), bytesOf(salt),
                             static_cast<int>(salt.size()), static_cast<int>(iterations),
                             EVP_sha256(), kDigestBytes, out) == 1;
  });
}

bool isSameSecret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace gamay
