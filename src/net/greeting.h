// How two nodes show each other that they know the cluster's secret, before any call (docs/rpc.md).
// It touches no socket.
#pragma once

#include <string>
#include <string_view>

namespace gamay {

class Greeting {
 public:
  // `binding` ties the proofs to one TLS session, so that they are of no use on another. Without
  // TLS it is empty.
  Greeting(std::string secret, std::string binding, bool is_caller);

  // Takes what it needs from the start of `input`. Throws a Failure if the peer is a stranger.
  void read(std::string_view& input);
  std::string takeOutput();
  bool isDone() const { return is_done_; }

 private:
  bool collect(std::string_view& input, size_t bytes);
  std::string proofOf(bool of_caller) const;

  const std::string secret_;
  const std::string binding_;
  const bool is_caller_;
  const std::string own_nonce_;
  std::string peer_nonce_;
  std::string input_;
  std::string output_;
  bool is_done_ = false;
};

}  // namespace gamay
