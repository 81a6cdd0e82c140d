#include "trace/nsys/nsys_source.hpp"

#include <fmt/core.h>

#include <atomic>
#include <condition_variable>
#include <thread>

#include "trace/nsys/file_checks.hpp"
#include "trace/nsys/gpu_tables.hpp"
#include "trace/nsys/nvtx_table.hpp"

namespace pushpop::trace {
namespace nsys {
namespace {

class NsysSource final : public Source {
 public:
  NsysSource(const std::filesystem::path& path, const OpenOptions& options)
      : path_(std::filesystem::absolute(path)),
        options_(options),
        database_(open_export(path)),
        catalog_(database_, options.selection),
        store_(database_),
        has_gpu_records_(has_gpu_tables(database_)) {
    if (!database_.has_table("NVTX_EVENTS")) return;
    database_.execute(fmt::format("PRAGMA threads = {}; PRAGMA cache_size = -8192",
                                  std::min(default_workers(), 4U)));
    anomalies_ = read_nvtx_table(database_, catalog_, options.selection, store_);
  }

  const std::deque<Process>& processes() const override { return catalog_.processes; }
  const std::deque<Thread>& threads() const override { return catalog_.threads; }
  std::span<const ObjectName> object_names() const override { return catalog_.object_names; }
  bool has_gpu_records() const override { return has_gpu_records_; }

  Anomalies scan(const Scan& scan) const override {
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    std::condition_variable turn_passed;
    std::size_t turn = 0;
    std::exception_ptr failure;
    const auto work = [&](unsigned worker) {
      PackedBatch buffer;
      Batch batch;
      try {
        for (std::size_t index = next++; index < store_.size(); index = next++) {
          store_.load(index, scan.payloads, buffer, batch);
          if (scan.take) scan.take(worker, batch);
          std::unique_lock lock(mutex);
          turn_passed.wait(lock, [&] { return failure || turn == index; });
          if (failure) return;
          if (scan.commit) scan.commit(worker, batch);
          ++turn;
          if (options_.progress) options_.progress(double(turn) / double(store_.size()));
          turn_passed.notify_all();
        }
      } catch (...) {
        const std::lock_guard lock(mutex);
        if (!failure) failure = std::current_exception();
        turn_passed.notify_all();
      }
    };
    {
      std::vector<std::jthread> others;
      for (unsigned worker = 1; worker < std::min<std::size_t>(scan.workers, store_.size());
           ++worker) {
        others.emplace_back(work, worker);
      }
      work(0);
    }
    if (failure) std::rethrow_exception(failure);
    return anomalies_;
  }

  void scan_gpu(const Process& process,
                const std::function<void(const GpuBatch&)>& take) const override {
    if (!has_gpu_records_) return;
    const Database own_connection(path_, Database::Access::read);
    read_gpu_tables(own_connection, catalog_, process, options_.selection, take);
  }

 private:
  std::filesystem::path path_;
  OpenOptions options_;
  Database database_;
  Catalog catalog_;
  BatchStore store_;
  bool has_gpu_records_;
  Anomalies anomalies_;
};

}  // namespace
}  // namespace nsys

std::unique_ptr<Source> open_nsys_database(const std::filesystem::path& path,
                                           const OpenOptions& options) {
  return std::make_unique<nsys::NsysSource>(path, options);
}

}  // namespace pushpop::trace
