// Small things for a program or a part of one's own that should behave as the library does.
#pragma once

#include "gpstack/core/hide_macros.inc"

#include "gpstack/core/errors.hpp"
#include "gpstack/core/numerals.hpp"
#include "gpstack/core/random.hpp"
#include "gpstack/io/atomic_file.hpp"

namespace gpstack::tools {

// Messages that no locale changes: text(pieces...) joins strings and numbers, and fail(pieces...) throws them.
using detail::fail;
using detail::Printable;
using detail::rounded;
using detail::text;

// A number from the front of a text, in any locale and under any standard library.
using detail::take_number;

// A file that is written as `save` writes one: all at once, or not at all.
using detail::replace_file;

// Random numbers that follow from a key, and are the same under every standard library.
using detail::fingerprint;
using detail::key_of;
using detail::permuted;
using detail::Random;

}  // namespace gpstack::tools

#include "gpstack/core/restore_macros.inc"
