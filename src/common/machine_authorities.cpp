#include "common/machine_authorities.h"

#include <cstdlib>
#include <filesystem>

namespace gamay {

std::string machineAuthoritiesFile() {
  if (const char* given = std::getenv("SSL_CERT_FILE")) return given;
  for (const char* file : {"/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (std::error_code ignored; std::filesystem::exists(file, ignored)) return file;
  }
  return "/etc/ssl/certs/ca-certificates.crt";
}

}  // namespace gamay
