// CLI11 is slow to compile, so only this folder and command_line.cpp include it. A command is an
// options struct and a run function in a file of its own, and a function here that declares its
// flags.
#pragma once

#include <CLI/CLI.hpp>
#include <memory>
#include <string>
#include <utility>

#include "common/status.h"

namespace gamay {

// The command ran, and found something amiss, which it has printed.
struct FaultsFound {};

void addServingCommands(CLI::App& app);
void addClientCommands(CLI::App& app);
void addPinotCommands(CLI::App& app);

struct CommandText {
  std::string name;
  std::string summary;
  std::string example;

  CLI::App* addTo(CLI::App& app) const {
    CLI::App* command = app.add_subcommand(name, summary);
    command->allow_non_standard_option_names();  // Pinot's verbs have flags like -schemaFile.
    return command->footer("Example:\n  " + example);
  }
};

inline void concludeWith(const Status& outcome) { failIfError(outcome); }
inline void concludeWith(Result<bool> is_clean) {
  if (!valueOrFail(std::move(is_clean))) throw FaultsFound();
}

// Returns the command and the options that its flags are to fill. Once they are parsed, `run` is
// called, and its error is thrown as a Failure.
template <typename Options, typename Outcome>
std::pair<CLI::App*, Options*> addCommand(CLI::App& app, const CommandText& text,
                                          Outcome (*run)(const Options&)) {
  auto options = std::make_shared<Options>();
  CLI::App* command = text.addTo(app);
  command->callback([options, run] { concludeWith(run(*options)); });
  return {command, options.get()};
}

}  // namespace gamay
