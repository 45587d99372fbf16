// TLS as a filter of bytes. It touches no socket, so blocking and asynchronous code share it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/status.h"

struct ssl_ctx_st;  // NOLINT(readability-identifier-naming): OpenSSL's names.
struct ssl_st;      // NOLINT(readability-identifier-naming)

namespace gamay {

// Every connection in TLS starts with it.
inline constexpr char kTlsFirstByte = 0x16;

// Paths of PEM files.
struct TlsFiles {
  std::string certificate;  // With its chain. Only a listener needs it, and the key.
  std::string key;
  std::string authorities;  // Whom to trust when connecting. By default, those of the machine.
};

// Safe to use from any thread.
class TlsContext {
 public:
  static Result<std::shared_ptr<const TlsContext>> load(const TlsFiles& files);

 private:
  friend class TlsSession;
  std::shared_ptr<ssl_ctx_st> context_;
};

// One connection, for one thread at a time. Errors are kUnavailable, and end it.
class TlsSession {
 public:
  static std::unique_ptr<TlsSession> accept(const TlsContext& context);
  // The peer's certificate must be for `host`, a name or an address.
  static std::unique_ptr<TlsSession> connect(const TlsContext& context, const std::string& host);

  // Takes what the peer has sent.
  void feed(std::string_view ciphertext);
  // What is to be sent to the peer. Any call but feed() may add to it.
  std::string takeOutput();

  // Takes the handshake as far as the input allows, and says whether it is complete.
  Result<bool> shakeHands();
  bool isEstablished() const;

  // 0 if it needs more input, or the peer has ended the session.
  Result<size_t> read(std::span<char> buffer, bool only_peeks = false);
  bool hasPeerEnded() const;
  // These need an established session.
  Status write(std::string_view plaintext);
  void end();
  // A secret that the two ends of this very session share.
  std::string binding() const;

 private:
  explicit TlsSession(const TlsContext& context);
  // Success if the call that returned `outcome` only has to wait.
  Status statusAfter(int outcome) const;

  std::shared_ptr<ssl_st> ssl_;
};

}  // namespace gamay
