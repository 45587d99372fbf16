#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <new>

#include "common/machine_authorities.h"
#include "net/crypto.h"

namespace gamay {
namespace {

std::string takeCause() {
  const auto error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "no cause is known";
}

Status unusable(std::string_view what, const std::string& file) {
  return makeError(ErrorCode::kInvalidArgument, "cannot use {} as {}: {}", file, what, takeCause());
}

Status loadIdentity(SSL_CTX* context, const TlsFiles& files) {
  // Or an encrypted key would be asked about at the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()) != 1) {
    return unusable("a PEM certificate", files.certificate);
  }
  if (SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return unusable("that certificate's unencrypted PEM key", files.key);
  }
  return {};
}

Status loadAuthorities(SSL_CTX* context, const std::string& file) {
  if (!file.empty()) {
    return SSL_CTX_load_verify_file(context, file.c_str()) == 1
               ? Status()
               : unusable("PEM certificates of authorities", file);
  }
  // A machine may have none, and a listener needs none.
  SSL_CTX_load_verify_file(context, machineAuthoritiesFile().c_str());
  ERR_clear_error();
  return {};
}

}  // namespace

Result<std::shared_ptr<const TlsContext>> TlsContext::load(const TlsFiles& files) {
  auto loaded = std::make_shared<TlsContext>();
  SSL_CTX* context = SSL_CTX_new(TLS_method());
  if (context == nullptr) throw std::bad_alloc();
  loaded->context_.reset(context, SSL_CTX_free);
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  if (!files.certificate.empty()) GAMAY_RETURN_IF_ERROR(loadIdentity(context, files));
  GAMAY_RETURN_IF_ERROR(loadAuthorities(context, files.authorities));
  return loaded;
}

TlsSession::TlsSession(const TlsContext& context)
    : ssl_(SSL_new(context.context_.get()), SSL_free) {
  BIO* input = BIO_new(BIO_s_mem());
  BIO* output = BIO_new(BIO_s_mem());
  if (!ssl_ || input == nullptr || output == nullptr) throw std::bad_alloc();
  SSL_set_bio(ssl_.get(), input, output);
}

std::unique_ptr<TlsSession> TlsSession::accept(const TlsContext& context) {
  std::unique_ptr<TlsSession> session(new TlsSession(context));
  SSL_set_accept_state(session->ssl_.get());
  return session;
}

std::unique_ptr<TlsSession> TlsSession::connect(const TlsContext& context,
                                                const std::string& host) {
  std::unique_ptr<TlsSession> session(new TlsSession(context));
  SSL* ssl = session->ssl_.get();
  SSL_set_connect_state(ssl);
  SSL_set_verify(ssl, SSL_VERIFY_PEER, nullptr);
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str()) != 1) {
    if (SSL_set1_host(ssl, host.c_str()) != 1) throw std::bad_alloc();
    SSL_set_tlsext_host_name(ssl, host.c_str());
  }
  return session;
}

void TlsSession::feed(std::string_view ciphertext) {
  size_t count = 0;
  if (!ciphertext.empty() &&
      BIO_write_ex(SSL_get_rbio(ssl_.get()), ciphertext.data(), ciphertext.size(), &count) != 1) {
    throw std::bad_alloc();
  }
}

std::string TlsSession::takeOutput() {
  BIO* output = SSL_get_wbio(ssl_.get());
  std::string bytes(BIO_ctrl_pending(output), '\0');
  size_t count = 0;
  if (!bytes.empty()) BIO_read_ex(output, bytes.data(), bytes.size(), &count);
  return bytes;
}

Result<bool> TlsSession::shakeHands() {
  ERR_clear_error();
  GAMAY_RETURN_IF_ERROR(statusAfter(SSL_do_handshake(ssl_.get())));
  return isEstablished();
}

bool TlsSession::isEstablished() const { return SSL_is_init_finished(ssl_.get()) == 1; }

Result<size_t> TlsSession::read(std::span<char> buffer, bool only_peeks) {
  ERR_clear_error();
  size_t count = 0;
  const auto call = only_peeks ? SSL_peek_ex : SSL_read_ex;
  GAMAY_RETURN_IF_ERROR(statusAfter(call(ssl_.get(), buffer.data(), buffer.size(), &count)));
  return count;
}

bool TlsSession::hasPeerEnded() const {
  return (SSL_get_shutdown(ssl_.get()) & SSL_RECEIVED_SHUTDOWN) != 0;
}

Status TlsSession::write(std::string_view plaintext) {
  if (plaintext.empty()) return {};
  ERR_clear_error();
  size_t count = 0;
  GAMAY_RETURN_IF_ERROR(
      statusAfter(SSL_write_ex(ssl_.get(), plaintext.data(), plaintext.size(), &count)));
  if (count == plaintext.size()) return {};
  return {ErrorCode::kUnavailable, "TLS: the session takes no more"};
}

void TlsSession::end() {
  SSL_shutdown(ssl_.get());
  ERR_clear_error();
}

std::string TlsSession::binding() const {
  constexpr std::string_view kLabel = "EXPORTER-Channel-Binding";
  std::string secret(kDigestBytes, '\0');
  const int outcome =
      SSL_export_keying_material(ssl_.get(), reinterpret_cast<uint8_t*>(secret.data()),
                                 secret.size(), kLabel.data(), kLabel.size(), nullptr, 0, 0);
  if (outcome != 1) fail(ErrorCode::kUnavailable, "TLS: {}", takeCause());
  return secret;
}

Status TlsSession::statusAfter(int outcome) const {
  const int error = SSL_get_error(ssl_.get(), outcome);
  if (error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ || error == SSL_ERROR_ZERO_RETURN) {
    return {};
  }
  const std::string cause = takeCause();
  const auto verdict = SSL_get_verify_result(ssl_.get());
  if (verdict == X509_V_OK) return makeError(ErrorCode::kUnavailable, "TLS: {}", cause);
  return makeError(ErrorCode::kUnavailable, "TLS: its certificate is not trusted: {}",
                   X509_verify_cert_error_string(verdict));
}

}  // namespace gamay
