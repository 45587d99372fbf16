// All that a PostgreSQL client sends on one connection, from its opening on.
#include <sys/socket.h>
#include <unistd.h>

#include "broker/postgres/session.h"
#include "fuzz/fuzz_target.h"
#include "fuzz/sample_table.h"
#include "net/socket.h"
#include "unit/server/test_cluster.h"

namespace gamay::fuzz {
namespace {

using namespace std::string_literals;

// Nobody reads the replies, so a session that has filled the socket's buffer ends after this.
constexpr std::chrono::milliseconds kPatience{200};

// The server's end of a connection, on which `input` waits.
class SpentClient {
 public:
  explicit SpentClient(std::string_view input) {
    static Listener listener = valueOrFail(Listener::open("127.0.0.1", 0));
    Socket client = valueOrFail(Socket::connect("127.0.0.1", listener.port(), kPatience * 50));
    server_.emplace(valueOrFail(listener.accept(kPatience)));
    failIfError(client.write(input));
    descriptor_ = std::move(client).release().descriptor;
    shutdown(descriptor_, SHUT_WR);
  }
  ~SpentClient() {
    // A reset, since ports in TIME_WAIT would soon run out.
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    setsockopt(descriptor_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close(descriptor_);
  }

  Socket& server() { return *server_; }

 private:
  std::optional<Socket> server_;
  int descriptor_ = -1;
};

void parse(std::string_view input) {
  QueryCoordinator& coordinator = sampleCluster().coordinator();
  SpentClient client(input);
  pg::Connection connection(client.server());
  try {
    const auto opening = pg::logIn(connection, nullptr, nullptr);
    if (const auto* parameters = std::get_if<pg::StartupParameters>(&opening))
      pg::Session(connection, coordinator, nullptr, *parameters).run({});
  } catch (const pg::Disconnected&) {
    fail(ErrorCode::kUnavailable, "the client left without a goodbye");
  }
}

std::string sized(std::string_view body, int32_t extra) {
  std::string bytes;
  pg::appendBigEndian(bytes, static_cast<int32_t>(body.size()) + extra);
  return bytes.append(body);
}

std::string message(char type, std::string_view body) { return type + sized(body, 4); }

std::string session(std::string_view messages) {
  return sized("\0\3\0\0user\0ann\0options\0-c statement_timeout=5000\0\0"s, 4).append(messages) +
         message('X', "");
}

// With one parameter of that type, in binary or as text. The result is in binary.
std::string extendedQuery(uint16_t type, bool is_binary, std::string_view value) {
  std::string parse = "q\0SELECT $1, i, s, big, ts, tags, bytes FROM t LIMIT 3\0\0\1\0\0"s;
  pg::appendBigEndian(parse, type);
  const std::string bind =
      "\0q\0\0\1\0"s + static_cast<char>(is_binary) + "\0\1"s + sized(value, 0) + "\0\1\0\1"s;
  return message('P', parse) + message('D', "Sq\0"s) + message('B', bind) +
         message('E', "\0\0\0\0\2"s) + message('C', "P\0"s) + message('S', "");
}

std::vector<std::string> seeds() {
  return {
      session(message('Q', "BEGIN; SET TIME ZONE 'UTC'; SHOW server_version; COMMIT\0"s)),
      session(message('Q', "SELECT E'a\\n'::text, pg_catalog.version(), relname FROM pg_class\0"s)),
      session(extendedQuery(20, true, "\0\0\0\0\0\0\0\7"s)),
      session(extendedQuery(1114, true, "\0\2\0\0\0\0\0\7"s)),
      session(extendedQuery(1700, true, "\0\2\0\0\0\0\0\2\0\1\0\5"s)),
      session(
          extendedQuery(1007, true, "\0\0\0\1\0\0\0\0\0\0\0\x17\0\0\0\1\0\0\0\1\0\0\0\4\0\0\0\7"s)),
      session(extendedQuery(1009, false, R"({a,"b\"c",NULL})")),
      session(extendedQuery(17, false, "\\x00ff")),
  };
}

}  // namespace

const FuzzTarget kPostgres{"postgres", parse, seeds};

}  // namespace gamay::fuzz
