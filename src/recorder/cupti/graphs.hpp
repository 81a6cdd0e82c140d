// Which ranges were open when each node of a CUDA graph was made. These go to the definitions,
// whether or not the process is recording, so that they outlast any window and any ring.
#pragma once

#include <cstdint>

namespace pushpop::recorder::cupti {

/// Call it on the thread that made the node.
void add_graph_node(std::uint64_t node);

/// Instantiating a graph clones its nodes, and work carries the ids of the clones.
void add_cloned_node(std::uint64_t node, std::uint64_t original);

/// Writes the nodes that were added. Call it before writing work that may have run them.
void write_graph_nodes();

}  // namespace pushpop::recorder::cupti
