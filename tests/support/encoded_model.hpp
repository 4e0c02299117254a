// A model behind an encoding, as an `AutoGP` holds its winner, but with no trials.
#pragma once

#include "gpstack/automatic/columns.hpp"
#include "gpstack/gpstack.hpp"

namespace gpstack::test {

/// `inner` has been given the encoded rows.
template <IsModel M>
AnyModel behind_encoding(const detail::Encoding& encoding, const M& inner) {
  detail::Encoded held(detail::Access::held(inner));
  held.adopt(encoding, detail::Access::held(inner), {});
  return AnyModel(held);
}

}  // namespace gpstack::test
