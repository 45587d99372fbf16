// `gamay secret`: makes what the users file and the cluster secret's file hold.
#pragma once

#include <string>

#include "common/status.h"

namespace gamay {

struct SecretOptions {
  std::string kind;  // "password", "token" or "cluster".
};

Status runSecret(const SecretOptions& options);

}  // namespace gamay
