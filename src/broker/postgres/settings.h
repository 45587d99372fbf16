// A session's settings. Those of PostgreSQL's that have a meaning here become query options, and
// any other name is passed on as one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "broker/postgres/login.h"
#include "broker/postgres/statement.h"

namespace gamay::pg {

// What is refused throws a Failure.
class Settings {
 public:
  explicit Settings(const StartupParameters& parameters);

  // SET or RESET.
  void apply(const Pieces& statement);
  void resetAll() { values_ = initial_; }

  // As SHOW gives it.
  std::string get(std::string_view name) const;
  // Of version(), current_user and the like. Nothing for any other function.
  std::optional<std::string> valueOfFunction(std::string_view name) const;
  // What a client is told at its start.
  std::map<std::string, std::string> reported() const;

  const std::string& user() const { return user_; }
  std::string schema() const;
  std::string queryOptions() const;

 private:
  void set(std::string_view name, std::string value);

  std::string user_;
  std::map<std::string, std::string> values_;  // By name in lower case.
  std::map<std::string, std::string> initial_;
};

}  // namespace gamay::pg
