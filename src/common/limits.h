// The limits on what users send that an operator can set (docs/limits.md). They belong to the
// process, since parsers at every layer heed them, and are set before any thread starts.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace gamay {

struct Limit {
  static constexpr uint64_t kKiB = 1024;
  static constexpr uint64_t kMiB = kKiB * kKiB;
  static constexpr uint64_t kGiB = kKiB * kMiB;

  std::string_view flag;
  std::string_view subject;
  bool is_in_bytes = false;
  uint64_t value = 0;
  uint64_t ceiling = 0;  // Of what it can be set to.

  bool allows(uint64_t amount) const { return amount <= value; }
  // "4 MiB".
  std::string spell(uint64_t amount) const;
  // "over 4 MiB, the limit set by --max-sql-size".
  std::string excess() const;
};

namespace limits {

inline constinit Limit request_size{"--max-request-size", "The body of a request to a broker", true,
                                    256 * Limit::kMiB, 2 * Limit::kGiB};
inline constinit Limit upload_size{"--max-upload-size", "The body of any other request", true,
                                   2 * Limit::kGiB, 2 * Limit::kGiB};
inline constinit Limit connections{"--max-connections", "Clients on one port", false, 1024, 30'000};
inline constinit Limit message_size{"--max-message-size", "One message of a stream", true,
                                    64 * Limit::kMiB, 64 * Limit::kMiB};
inline constinit Limit decompressed_size{
    "--max-decompressed-size", "One block of an Avro file, or a file of Iceberg's metadata", true,
    256 * Limit::kMiB, 2 * Limit::kGiB};
// It bounds the disk that a small upload can fill. A segment is at most 8 GiB.
inline constinit Limit archive_size{"--max-archive-size", "A segment archive, decompressed", true,
                                    9 * Limit::kGiB, 9 * Limit::kGiB};
inline constinit Limit columns{"--max-columns", "Columns of a new schema", false, 10'000, 50'000};
inline constinit Limit sql_size{"--max-sql-size", "The text of a statement", true, 4 * Limit::kMiB,
                                16 * Limit::kMiB};
inline constinit Limit in_list{"--max-in-list", "Values of one IN list", false, 450'000, 1'000'000};
inline constinit Limit regex_size{"--max-regex-size", "The text of a regular expression", true,
                                  256 * Limit::kKiB, Limit::kMiB};
inline constinit Limit result_rows{"--max-result-rows", "Rows of a query's result", false,
                                   10'000'000'000, INT64_MAX};

inline constexpr std::array kAll = {&request_size,      &upload_size,  &connections, &message_size,
                                    &decompressed_size, &archive_size, &columns,     &sql_size,
                                    &in_list,           &regex_size,   &result_rows};

}  // namespace limits
}  // namespace gamay
