#pragma once

#include <string_view>

namespace pushpop::analysis {

/// The name without what PyTorch's emit_nvtx appends to make it unique: `, seq = N`, `, op_id = N`,
/// `, sizes = [...]` and `, input_op_ids = [...]`.
std::string_view without_pytorch_suffix(std::string_view name);

/// Whether a glob seems to be written for the text of such a suffix.
bool mentions_pytorch_suffix(std::string_view glob);

}  // namespace pushpop::analysis
