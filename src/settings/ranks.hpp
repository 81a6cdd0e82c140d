// The variables in which launchers tell a process its place in a job.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>

namespace pushpop::settings {

struct Launcher {
  const char* rank;
  const char* size;
  /// The same in all ranks of a job, and as far as possible in no other job. Some may be null.
  std::array<const char*, 4> identity;
};

/// Innermost first: torchrun's workers also inherit the rank of the Slurm task that started it.
inline constexpr std::array launchers{
    Launcher{"RANK",
             "WORLD_SIZE",
             {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR", "MASTER_PORT"}},
    // In Open MPI 4 the namespace has only 16 bits of a hash. The other is a random key.
    Launcher{"OMPI_COMM_WORLD_RANK",
             "OMPI_COMM_WORLD_SIZE",
             {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
    Launcher{"PMIX_RANK", "PMI_SIZE", {"PMIX_NAMESPACE"}},
    Launcher{"PMI_RANK", "PMI_SIZE", {"PMI_JOBID"}},
    // Not SLURM_NTASKS, which a batch script has too.
    Launcher{"SLURM_PROCID",
             "SLURM_STEP_NUM_TASKS",
             {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"}},
};

/// Empty unless the variable is a whole number from 0 up.
inline std::optional<std::int32_t> number_in_variable(const char* name) {
  const char* const text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  const char* const end = text + std::strlen(text);
  std::int32_t number = -1;
  if (std::from_chars(text, end, number).ptr != end || number < 0) return std::nullopt;
  return number;
}

inline std::optional<std::int32_t> own_rank() {
  for (const Launcher& launcher : launchers) {
    if (const auto rank = number_in_variable(launcher.rank)) return rank;
  }
  return std::nullopt;
}

/// Both ends are included.
struct RankSpan {
  std::int32_t first = 0, last = 0;

  bool contains(std::optional<std::int32_t> rank) const {
    return rank && first <= *rank && *rank <= last;
  }
};

}  // namespace pushpop::settings
