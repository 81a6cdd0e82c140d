// How the command's options reach the recorder: through the environment, so that every child
// process on every host gets them.
#pragma once

#include <string_view>

namespace pushpop::settings {

inline constexpr const char* injection_variable = "NVTX_INJECTION64_PATH";
inline constexpr const char* gpu_injection_variable = "CUDA_INJECTION64_PATH";
inline constexpr const char* output_variable = "PUSHPOP_OUTPUT";

/// Holds `key=value` words, joined by slashes. In a value, every byte but a letter, a digit or a
/// minus sign is written as `%` and two hex digits. Numbers are decimal.
inline constexpr const char* options_variable = "PUSHPOP_OPTIONS";
inline constexpr char option_separator = '/';

namespace key {
inline constexpr std::string_view include = "include";
inline constexpr std::string_view exclude = "exclude";
inline constexpr std::string_view include_domain = "include-domain";
inline constexpr std::string_view exclude_domain = "exclude-domain";
inline constexpr std::string_view capture = "capture";
inline constexpr std::string_view first_instance = "first";
inline constexpr std::string_view last_instance = "last";
inline constexpr std::string_view delay_ns = "delay";
inline constexpr std::string_view duration_ns = "duration";
inline constexpr std::string_view paused = "paused";
inline constexpr std::string_view ring_size = "ring";
inline constexpr std::string_view max_size = "max-size";
inline constexpr std::string_view monotonic_clock = "monotonic";
/// When `record` started the job, on the monotonic clock of that boot.
inline constexpr std::string_view launch_ns = "launch";
inline constexpr std::string_view launch_boot = "boot";
/// The id in the header of that command's file.
inline constexpr std::string_view launch_id = "launcher";
/// FIRST-LAST, once for each span.
inline constexpr std::string_view ranks = "ranks";
inline constexpr std::string_view gpu = "gpu";
inline constexpr std::string_view cupti_path = "cupti";
}  // namespace key

inline constexpr unsigned max_patterns = 256;
inline constexpr unsigned min_size_limit = 256 << 10;

}  // namespace pushpop::settings
