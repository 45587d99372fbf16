// `gamay sql`: one statement, a script on stdin, or a prompt with history and completion.
#pragma once

#include "cli/sql_command.h"

namespace gamay {

// "-" for its SQL reads one statement from stdin. With none, it reads a script there, or prompts.
Status runSql(const SqlOptions& options);

}  // namespace gamay
