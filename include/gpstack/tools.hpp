// Small things for a program or a part of one's own that should behave as the library does.
#pragma once

#include "gpstack/core/errors.hpp"
#include "gpstack/core/random.hpp"

namespace gpstack::tools {

// Messages that no locale changes: text(pieces...) joins strings and numbers, and fail(pieces...) throws them.
using detail::fail;
using detail::Printable;
using detail::rounded;
using detail::text;

// Random numbers that follow from a key, and are the same under every standard library.
using detail::fingerprint;
using detail::key_of;
using detail::permuted;
using detail::Random;

}  // namespace gpstack::tools
