#include "net/greeting.h"

#include <utility>

#include "common/bytes.h"
#include "common/status.h"
#include "net/crypto.h"
#include "net/frames.h"

namespace gamay {
namespace {

std::string opening() {
  ByteWriter writer;
  writer.putRaw(kPrefaceMark);
  writer.put(kGreetingVersion);
  return writer.take();
}

}  // namespace

Greeting::Greeting(std::string secret, std::string binding, bool is_caller)
    : secret_(std::move(secret)),
      binding_(std::move(binding)),
      is_caller_(is_caller),
      own_nonce_(randomBytes(kDigestBytes)),
      output_(opening() + own_nonce_) {}

void Greeting::read(std::string_view& input) {
  if (peer_nonce_.empty()) {
    const std::string expected = opening();
    const bool is_whole = collect(input, expected.size() + kDigestBytes);
    if (!expected.starts_with(input_.substr(0, expected.size()))) {
      fail(ErrorCode::kAccessDenied, "the peer has no cluster secret, or differs in using TLS");
    }
    if (!is_whole) return;
    peer_nonce_ = std::exchange(input_, {}).substr(expected.size());
    if (is_caller_) output_ += proofOf(/*of_caller=*/true);
  }
  if (is_done_ || !collect(input, kDigestBytes)) return;
  if (!isSameSecret(input_, proofOf(!is_caller_))) {
    fail(ErrorCode::kAccessDenied, "the peer has another cluster secret");
  }
  // Only now, so that a stranger who connects is given nothing to try guesses on.
  if (!is_caller_) output_ += proofOf(/*of_caller=*/false);
  is_done_ = true;
}

std::string Greeting::takeOutput() { return std::exchange(output_, {}); }

bool Greeting::collect(std::string_view& input, size_t bytes) {
  const std::string_view part = input.substr(0, bytes - input_.size());
  input_ += part;
  input.remove_prefix(part.size());
  return input_.size() == bytes;
}

std::string Greeting::proofOf(bool of_caller) const {
  const std::string nonces = is_caller_ ? own_nonce_ + peer_nonce_ : peer_nonce_ + own_nonce_;
  return hmacSha256(secret_, (of_caller ? "caller" : "callee") + nonces + binding_);
}

}  // namespace gamay
