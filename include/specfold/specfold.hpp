#pragma once

// The whole C++ interface.

#include "specfold/bundle.hpp"
#include "specfold/cache.hpp"
#include "specfold/device_traits.hpp"
#include "specfold/error.hpp"
#include "specfold/queue.hpp"
#include "specfold/toolchain.hpp"
