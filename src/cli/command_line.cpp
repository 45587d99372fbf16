#include "cli/command_line.h"

#include "cli/flags/commands.h"
#include "cli/printing.h"
#include "common/suggest.h"
#include "common/value_text.h"

namespace gamay {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitMisused = 2;
constexpr int kExitFaultsFound = 3;
constexpr int kExitDenied = 4;

// CLI11 would say only that a command is required.
std::optional<std::string> unknownCommandError(const CLI::App& app, std::string_view word) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) {
    names.push_back(command->get_name());
    std::ranges::copy(command->get_aliases(), std::back_inserter(names));
  }
  if (word.starts_with('-') || std::ranges::find(names, word) != names.end()) return std::nullopt;
  const std::optional<std::string> closest = closestName(word, names);
  return fmt::format("there is no command {}; {}", quoteForMessage(word),
                     closest ? fmt::format("did you mean {}?", *closest) : "see gamay --help");
}

int report(std::string_view message, int exit_status) {
  printError(message);
  return exit_status;
}

}  // namespace

int runCommandLine(int argument_count, const char* const* arguments) {
  CLI::App app("Gamay, a real-time OLAP server.", "gamay");
  app.set_version_flag("--version", "gamay " GAMAY_VERSION);
  app.require_subcommand(1);
  // By default, a footer is filled like prose, which would break an example's lines.
  app.get_formatter()->enable_footer_formatting(false);
  addServingCommands(app);
  addClientCommands(app);
  addPinotCommands(app);
  app.footer(
      "Examples:\n"
      "  gamay quickstart\n"
      "  gamay load orders.csv\n"
      "  gamay sql \"SELECT COUNT(*) FROM orders\"\n"
      "Exit status: 0 success, 1 failure, 2 wrong arguments, 3 faults found, 4 access denied");

  if (argument_count < 2) {
    std::fputs(app.help().c_str(), stderr);
    return kExitMisused;
  }
  if (const auto error = unknownCommandError(app, arguments[1])) {
    return report(*error, kExitMisused);
  }
  try {
    app.parse(argument_count, arguments);
    return 0;
  } catch (const CLI::Success& request) {
    return app.exit(request);  // Prints the help or the version.
  } catch (const CLI::Error& error) {
    return report(fmt::format("{}\nRun with --help to see the flags.", error.what()), kExitMisused);
  } catch (const FaultsFound&) {
    return kExitFaultsFound;
  } catch (const Failure& failure) {
    return report(failure.what(),
                  failure.status().code() == ErrorCode::kAccessDenied ? kExitDenied : kExitFailed);
  } catch (const std::exception& failure) {
    return report(failure.what(), kExitFailed);
  }
}

}  // namespace gamay
