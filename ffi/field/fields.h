// The fields. Each prime also defines one extension, named by appending its degree.
#pragma once

#include "field/element.h"
#include "field/goldilocks.h"
#include "field/montgomery.h"

namespace jf {

struct KoalaBear : Montgomery<(1u << 31) - (1u << 24) + 1> {
  static constexpr const char* kName = "KoalaBear";
  static constexpr int kExtensionDegree = 4, kNonResidue = 3;
};

struct BabyBear : Montgomery<(1u << 31) - (1u << 27) + 1> {
  static constexpr const char* kName = "BabyBear";
  static constexpr int kExtensionDegree = 4, kNonResidue = 11;
};

struct Goldilocks : GoldilocksArithmetic {
  static constexpr const char* kName = "Goldilocks";
  static constexpr int kExtensionDegree = 2, kNonResidue = 7;
};

template <class... Types>
struct TypeList {};
using Primes = TypeList<KoalaBear, BabyBear, Goldilocks>;

}  // namespace jf
