// What the pushpop command writes into a recording. Each function throws Error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>

#include "format/file.hpp"
#include "trace/recording/directory.hpp"

namespace pushpop::trace {

/// Marks the directory as a recording, and notes when the command's processes were last seen alive.
class LaunchLog {
 public:
  /// With `starts_now`, this moment is the recording's time 0. `sharers` is how many commands
  /// record into the directory.
  LaunchLog(const std::filesystem::path& directory, bool starts_now, std::int32_t sharers = 1);

  const format::FileHeader& header() const { return header_; }

  /// Looks for new processes, and notes those that have gone, but for the launcher's own child,
  /// which is note_death()'s. Call it a few times a second. Neither throws: the job matters more
  /// than these notes.
  void watch(std::optional<std::int64_t> child_pid);
  /// The launcher's own child has just ended.
  void note_death(std::int64_t pid);
  /// Removes the file, as for a job that never began.
  void remove() const;

 private:
  struct Watched {
    std::optional<format::ProcessKey>
        key;  ///< Empty once it has gone, or if it is not on this host.
    std::int64_t seen_ns = 0;
  };

  void find_new_processes();
  void note_gone(Watched& process) const;

  std::filesystem::path directory_, path_;
  format::FileHeader header_;
  std::int32_t sharers_;
  std::int64_t next_listing_ns_ = 0;
  std::map<std::filesystem::path, Watched> processes_;
};

/// The pid of a `pushpop record` on this host that writes to the directory.
std::optional<std::int64_t> running_launcher(const Listing& listing);

/// Whether processes may yet join: `pushpop record` still runs here, or none has followed `env`.
bool expects_processes(const std::filesystem::path& directory);

/// Resumes or pauses this host's processes, those yet to start included. Returns how many are
/// running.
std::size_t switch_recording(const std::filesystem::path& directory, bool on);

}  // namespace pushpop::trace
