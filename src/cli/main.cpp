#include <sys/resource.h>

#include <csignal>
#include <cstdlib>

#include "cli/command_line.h"
#include "common/machine_authorities.h"
#include "storage/s3/s3_client.h"

namespace {

// The usual soft limit of 1,024 is below what the HTTP servers alone may need.
void raiseOpenFileLimit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

int main(int argc, char** argv) {
  // A peer that hangs up must fail one write, and not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  // So must a limit on the size of files, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  // Unless the user says otherwise, the AWS SDK may not look for a cloud's metadata service.
  ::setenv("AWS_EC2_METADATA_DISABLED", "true", /*replace=*/0);
  // For Kafka's client, which takes OpenSSL's default.
  ::setenv("SSL_CERT_FILE", gamay::machineAuthoritiesFile().c_str(), /*replace=*/0);
  raiseOpenFileLimit();
  const int exit_code = gamay::runCommandLine(argc, argv);
  gamay::finalizeS3();
  return exit_code;
}
