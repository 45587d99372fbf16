// The few primitives of OpenSSL that authentication needs. All take and give raw bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gamay {

inline constexpr size_t kDigestBytes = 32;

std::string randomBytes(size_t count);
std::string sha256(std::string_view bytes);
std::string hmacSha256(std::string_view key, std::string_view bytes);
std::string pbkdf2Sha256(std::string_view password, std::string_view salt, uint32_t iterations);
// In a time that does not tell where they differ.
bool isSameSecret(std::string_view a, std::string_view b);

}  // namespace gamay
