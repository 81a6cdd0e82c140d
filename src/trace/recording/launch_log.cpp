#include "trace/recording/launch_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "format/live.hpp"
#include "settings/host.hpp"
#include "trace/error.hpp"
#include "trace/recording/claim.hpp"
#include "trace/recording/directory.hpp"
#include "trace/recording/own_file.hpp"

namespace pushpop::trace {
namespace {

namespace fs = std::filesystem;

bool runs_here(const format::ProcessKey& key, const format::ProcessKey& own) {
  return key.boot == own.boot && key.pid_namespace == own.pid_namespace && key.birth != 0 &&
         settings::birth_of(key.pid) == key.birth;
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

LaunchLog::LaunchLog(const fs::path& directory, bool starts_now, std::int32_t sharers)
    : directory_(directory), header_(settings::own_header()), sharers_(sharers) {
  path_ = file_of(directory / settings::stem_of(header_).view(), format::FileKind::launch);
  const OwnFile file(path_, O_CREAT | O_EXCL);
  if (starts_now) {
    header_.start = settings::read_anchor([] { return settings::clock_ns(CLOCK_MONOTONIC); });
    header_.start.ticks = 0;
  }
  try {
    file.append_header(header_, format::FileKind::launch);
  } catch (const Error&) {
    remove();
    throw;
  }
}

void LaunchLog::remove() const { unlink(path_.c_str()); }

void LaunchLog::find_new_processes() try {
  // A job lists its directory 20 times a second at most, whatever its size, and each command opens
  // only its own processes' files: a cluster's file system has one server for all that.
  constexpr std::int64_t listing_gap_ns = 50'000'000;
  next_listing_ns_ = settings::clock_ns(CLOCK_MONOTONIC) + sharers_ * listing_gap_ns;
  const std::string own_stem = path_.stem();
  const std::string family = own_stem.substr(own_stem.size() - settings::family_digits);
  for (const fs::path& stem : list_recording(directory_, family).processes) {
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

void LaunchLog::watch(std::optional<std::int64_t> child_pid) {
  if (settings::clock_ns(CLOCK_MONOTONIC) >= next_listing_ns_) find_new_processes();
  for (auto& [stem, process] : processes_) {
    if (!process.key) continue;
    const std::int64_t now = settings::clock_ns(CLOCK_MONOTONIC);
    if (runs_here(*process.key, header_.key)) {
      process.seen_ns = now;
    } else if (process.key->birth != 0 && process.key->pid != child_pid) {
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
  watch(std::nullopt);
}

std::optional<std::int64_t> running_launcher(const Listing& listing) {
  const format::ProcessKey own = settings::own_key();
  for (const fs::path& path : listing.launches) {
    const auto header = read_header(path).header;
    if (header && runs_here(header->key, own)) return header->key.pid;
  }
  return std::nullopt;
}

bool expects_processes(const fs::path& directory) {
  const Listing listing = list_recording(directory);
  return running_launcher(listing) ||
         (listing.processes.empty() && std::ranges::any_of(listing.launches, is_mark_of_env));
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
