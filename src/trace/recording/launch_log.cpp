#include "trace/recording/launch_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "format/live.hpp"
#include "settings/host.hpp"
#include "trace/error.hpp"
#include "trace/recording/directory.hpp"

namespace pushpop::trace {
namespace {

namespace fs = std::filesystem;

/// A file in a recording that is opened for writing: never through a link that somebody planted.
class OwnFile {
 public:
  OwnFile(fs::path path, int flags)
      : path_(std::move(path)),
        descriptor_(open(path_.c_str(), flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW, 0600)) {
    if (descriptor_ < 0 && errno != ELOOP) fail();
    if (!S_ISREG(status().st_mode) || status().st_nlink != 1) {
      close(descriptor_);
      throw Error(fmt::format("'{}' is a link or a special file. Remove it", path_.string()));
    }
  }
  ~OwnFile() { close(descriptor_); }
  OwnFile(const OwnFile&) = delete;
  OwnFile& operator=(const OwnFile&) = delete;

  int descriptor() const { return descriptor_; }
  struct stat status() const {
    struct stat status {};
    fstat(descriptor_, &status);
    return status;
  }

  void append(std::string_view bytes) const {
    const off_t size = status().st_size;
    errno = ENOSPC;
    if (pwrite(descriptor_, bytes.data(), bytes.size(), size) == static_cast<ssize_t>(bytes.size()))
      return;
    const int error = errno;
    if (ftruncate(descriptor_, size) == 0) errno = error;
    fail();
  }

  void append_header(const format::FileHeader& header, format::FileKind kind) const {
    append(format::bytes_of(sealed(header, kind)));
  }

  /// Notes the present size in the header, so that a cut between two entries shows.
  void update_header(format::FileHeader header, format::FileKind kind) const {
    header.least_size = status().st_size;
    header = sealed(header, kind);
    if (pwrite(descriptor_, &header, sizeof header, 0) < 0) fail();
  }

  void append_entry(format::EntryKind kind, std::string_view body) const {
    std::string entry(format::entry_size(body.size()), '\0');
    format::write_entry(entry.data(), kind, 0, body);
    append(entry);
  }

  [[noreturn]] void fail() const {
    throw Error(fmt::format("cannot write to '{}': {}", path_.parent_path().string(),
                            std::strerror(errno)));
  }

 private:
  static format::FileHeader sealed(format::FileHeader header, format::FileKind kind) {
    header.kind = kind;
    header.checksum = format::own_checksum(header);
    return header;
  }

  fs::path path_;
  int descriptor_;
};

bool runs_here(const format::ProcessKey& key, const format::ProcessKey& own) {
  return key.boot == own.boot && key.pid_namespace == own.pid_namespace && key.birth != 0 &&
         settings::birth_of(key.pid) == key.birth;
}

/// With no other file, nothing has been recorded yet, and `pushpop env` may be run again.
bool is_mark_of_env(const fs::path& path) {
  const auto header = read_header(path).header;
  return header && header->kind == format::FileKind::launch && header->start.monotonic_ns == 0;
}

void set_gate(const fs::path& live_path, std::uint32_t value) {
  const OwnFile file(live_path, 0);
  constexpr std::size_t size = sizeof(format::FileHeader) + sizeof(format::LiveHeader);
  if (file.status().st_size < static_cast<off_t>(size)) return;
  void* const page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
  if (page == MAP_FAILED) file.fail();
  format::apply_switch(
      reinterpret_cast<format::LiveHeader*>(static_cast<format::FileHeader*>(page) + 1)->gate,
      value);
  munmap(page, size);
}

}  // namespace

bool prepare_directory(const fs::path& directory, bool overwrite) {
  std::error_code error;
  const mode_t old_mask = umask(077);
  const bool is_new = fs::create_directories(directory, error);
  umask(old_mask);
  if (error) {
    throw Error(fmt::format("cannot create '{}': {}. Choose another directory with -o",
                            directory.string(), error.message()));
  }
  const Listing listing = list_recording(directory);
  if (!overwrite && !std::all_of(listing.all.begin(), listing.all.end(), is_mark_of_env)) {
    throw Error(
        fmt::format("'{}' already holds a recording. Add -f to overwrite it, or choose "
                    "another directory with -o",
                    directory.string()));
  }
  // Removed, not emptied: a process that still has one mapped must not get a SIGBUS.
  for (const fs::path& path : listing.all) {
    if (!fs::remove(path, error) && error) {
      throw Error(fmt::format("cannot remove '{}': {}", path.string(), error.message()));
    }
  }
  return is_new;
}

LaunchLog::LaunchLog(const fs::path& directory, bool starts_now)
    : directory_(directory), header_(settings::own_header()) {
  path_ = file_of(directory / settings::stem_of(header_).view(), format::FileKind::launch);
  const OwnFile file(path_, O_CREAT | O_EXCL);
  if (starts_now)
    header_.start = {0, settings::clock_ns(CLOCK_MONOTONIC), settings::clock_ns(CLOCK_REALTIME)};
  try {
    file.append_header(header_, format::FileKind::launch);
  } catch (const Error&) {
    remove();
    throw;
  }
}

void LaunchLog::remove() const { unlink(path_.c_str()); }

void LaunchLog::find_new_processes() try {
  for (const fs::path& stem : list_recording(directory_).processes) {
    if (processes_.contains(stem)) continue;
    Watched& process = processes_[stem];
    const auto header = read_header(file_of(stem, format::FileKind::live)).header;
    if (header && header->key.boot == header_.key.boot &&
        header->key.pid_namespace == header_.key.pid_namespace) {
      process = {header->key, header->start.monotonic_ns};
    }
  }
} catch (const Error&) {
  // The directory has gone. The recorder says so.
}

void LaunchLog::note_gone(Watched& process) const try {
  const format::SightingEntry sighting{*std::exchange(process.key, std::nullopt), process.seen_ns};
  const OwnFile file(path_, 0);
  file.append_entry(format::EntryKind::sighting, format::bytes_of(sighting));
  file.update_header(header_, format::FileKind::launch);
} catch (const Error&) {
  // Without it, the process's unfinished ranges end at its last event.
}

void LaunchLog::watch() {
  find_new_processes();
  for (auto& [stem, process] : processes_) {
    if (!process.key) continue;
    const std::int64_t now = settings::clock_ns(CLOCK_MONOTONIC);
    if (runs_here(*process.key, header_.key)) {
      process.seen_ns = now;
    } else if (process.key->birth != 0) {
      note_gone(process);
    }
  }
}

void LaunchLog::note_death(std::int64_t pid) {
  const std::int64_t now = settings::clock_ns(CLOCK_MONOTONIC);
  find_new_processes();
  for (auto& [stem, process] : processes_) {
    if (process.key && process.key->pid == pid) process.seen_ns = now;
  }
  watch();
}

bool expects_processes(const fs::path& directory) {
  const Listing listing = list_recording(directory);
  const format::ProcessKey own = settings::own_key();
  return std::any_of(listing.launches.begin(), listing.launches.end(), [&](const fs::path& path) {
    const auto header = read_header(path).header;
    return (header && runs_here(header->key, own)) ||
           (listing.processes.empty() && is_mark_of_env(path));
  });
}

std::size_t switch_recording(const fs::path& directory, bool on) {
  if (list_recording(directory).all.empty()) {
    throw Error(
        fmt::format("'{}' is not a recording. Name the directory that `pushpop record -o` "
                    "or `pushpop env -o` was given",
                    directory.string()));
  }
  const format::FileHeader own = settings::own_header();
  const OwnFile log(directory / settings::switches_name(own.key.boot).view(), O_CREAT);
  // Against another start or stop only. Some cluster file systems have no locks, and do without.
  flock(log.descriptor(), LOCK_EX);
  if (log.status().st_size == 0) log.append_header(own, format::FileKind::switches);
  const format::EdgeEntry edge{static_cast<std::uint64_t>(settings::clock_ns(CLOCK_MONOTONIC)), on};
  log.append_entry(format::EntryKind::turn, format::bytes_of(edge));
  const std::uint64_t number =
      (log.status().st_size - sizeof own) / format::entry_size(sizeof edge);

  // Listed only now: a process that is not ready yet will read the log itself.
  std::size_t running = 0;
  for (const fs::path& stem : list_recording(directory).processes) {
    const fs::path live_path = file_of(stem, format::FileKind::live);
    const auto header = read_header(live_path).header;
    if (!header || header->key.boot != own.key.boot) continue;
    // Of a process in another container, we cannot tell whether it runs.
    if (header->key.pid_namespace == own.key.pid_namespace && !runs_here(header->key, own.key))
      continue;
    set_gate(live_path, format::switch_value(number, on));
    ++running;
  }
  return running;
}

}  // namespace pushpop::trace
