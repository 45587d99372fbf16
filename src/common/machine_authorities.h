#pragma once

#include <string>

namespace gamay {

// The file of certificate authorities that this machine trusts, or that SSL_CERT_FILE names. The
// libraries' own default is a path on the machine that built them.
std::string machineAuthoritiesFile();

}  // namespace gamay
