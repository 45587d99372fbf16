// Errors come in three kinds. A user's mistake and a failing disk or peer are a Status, whose
// message names the cause and the fix. A broken invariant is a GAMAY_CHECK (common/check.h).
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <utility>

namespace gamay {

// The numbers travel between nodes, so they never change.
enum class ErrorCode : uint8_t {
  kOk = 0,
  kInvalidArgument = 1,
  kNotFound = 2,
  kAlreadyExists = 3,
  kConflict = 4,     // A compare-and-set lost, or the object is in use.
  kUnavailable = 5,  // Trying again may succeed.
  kIoError = 6,
  kCorrupt = 7,
  kUnsupported = 8,
  kResourceLimit = 9,
  kTimeout = 10,
  kCancelled = 11,
  kInternal = 12,
  kSqlSyntax = 13,
  kSqlValidation = 14,
  kUnknownTable = 15,
  kUnknownColumn = 16,
  kSqlRuntime = 17,  // A value that the query cannot compute: overflow, a failed CAST.
  kAccessDenied = 18,
};

class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}

  bool ok() const { return code_ == ErrorCode::kOk; }
  ErrorCode code() const { return code_; }
  const std::string& message() const { return message_; }

  // The same error as "context: message". Success stays as it is.
  Status withContext(std::string_view context) const {
    return ok() ? *this : Status(code_, fmt::format("{}: {}", context, message_));
  }

 private:
  ErrorCode code_ = ErrorCode::kOk;
  std::string message_;
};

template <typename... Args>
Status makeError(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

// A value, or the error that prevented it.
template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
    requires std::is_convertible_v<U&&, T>
  Result(U&& value) : value_(std::forward<U>(value)) {}
  Result(Status error) : status_(std::move(error)) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }

  T& operator*() & { return value_.value(); }
  const T& operator*() const& { return value_.value(); }
  T&& operator*() && { return std::move(value_).value(); }
  T* operator->() { return &value_.value(); }
  const T* operator->() const { return &value_.value(); }

 private:
  Status status_;
  std::optional<T> value_;
};

// Abandons deeply nested work: parsing, planning or running a query, decoding a document. The
// entry point of that work turns it back into a Status with catchFailure().
class Failure : public std::exception {
 public:
  explicit Failure(Status status) : status_(std::move(status)) {}
  const Status& status() const { return status_; }
  const char* what() const noexcept override { return status_.message().c_str(); }

 private:
  Status status_;
};

template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw Failure(makeError(code, format, std::forward<Args>(args)...));
}

inline void failIfError(Status status) {
  if (!status.ok()) throw Failure(std::move(status));
}

template <typename T>
T valueOrFail(Result<T> result) {
  failIfError(result.status());
  return *std::move(result);
}

// Runs `work`. Returns a Status if it returns nothing, and else a Result.
template <typename Work, typename T = std::invoke_result_t<Work>>
std::conditional_t<std::is_void_v<T>, Status, Result<T>> catchFailure(Work&& work) {
  try {
    if constexpr (std::is_void_v<T>) {
      std::forward<Work>(work)();
      return Status();
    } else {
      return std::forward<Work>(work)();
    }
  } catch (const Failure& failure) {
    return failure.status();
  } catch (const std::bad_alloc&) {
    return Status(ErrorCode::kResourceLimit, "the process is out of memory");
  }
}

}  // namespace gamay

#define GAMAY_RETURN_IF_ERROR(expression)                                  \
  do {                                                                     \
    if (::gamay::Status gamay_status = (expression); !gamay_status.ok()) { \
      return gamay_status;                                                 \
    }                                                                      \
  } while (false)

#define GAMAY_JOIN_TOKENS_(a, b) a##b
#define GAMAY_JOIN_TOKENS(a, b) GAMAY_JOIN_TOKENS_(a, b)

// GAMAY_ASSIGN_OR_RETURN(auto file, files.open(path));
#define GAMAY_ASSIGN_OR_RETURN(target, expression)                \
  auto GAMAY_JOIN_TOKENS(gamay_result_, __LINE__) = (expression); \
  if (!GAMAY_JOIN_TOKENS(gamay_result_, __LINE__).ok()) {         \
    return GAMAY_JOIN_TOKENS(gamay_result_, __LINE__).status();   \
  }                                                               \
  target = *std::move(GAMAY_JOIN_TOKENS(gamay_result_, __LINE__))
