// Open ranges, for people and in JSON.
#pragma once

#include <cstdio>

#include "analysis/stacks.hpp"

namespace pushpop::exports {

void print_stacks(const analysis::Stacks& stacks, std::FILE* file);
void write_stacks_json(const analysis::Stacks& stacks, std::FILE* file);

}  // namespace pushpop::exports
