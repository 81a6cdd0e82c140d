// The 75 handlers beyond CORE and CORE2.
#pragma once

#include <pushpop/inject.hpp>

namespace pushpop::recorder {

void install_extension_handlers(const inject::Client& client);

}  // namespace pushpop::recorder
