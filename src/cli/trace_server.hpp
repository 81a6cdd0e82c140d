// Serves one file to one web page, on loopback.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace httplib {
class Server;
}

namespace pushpop::cli {

class TraceServer {
 public:
  /// Only pages of `origin`, such as "https://ui.perfetto.dev", may read the file.
  explicit TraceServer(std::string origin);
  ~TraceServer();

  /// 0 takes any free port. Returns whether it was free.
  bool bind(int port);
  int port() const { return port_; }
  /// Cannot be guessed, since every user of a shared machine can reach loopback.
  const std::string& path() const { return path_; }

  /// Serves the first `size` bytes of an open file until the process ends.
  void serve(int descriptor, std::uint64_t size);

 private:
  std::unique_ptr<httplib::Server> server_;
  std::string origin_;
  std::string path_;
  int port_ = 0;
};

}  // namespace pushpop::cli
