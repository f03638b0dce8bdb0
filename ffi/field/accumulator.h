// A long sum of products a * b with one modular reduction at the end.
#pragma once

#include "field/element.h"

namespace jf {

template <class A, class B>
class Accumulator {
  using Prime = typename A::Prime;
  using Sum = typename Prime::template ProductSum<typename A::Word>;
  // One sum for each coefficient of the product as a polynomial, before x^degree wraps round.
  static constexpr int kSums = A::kDegree + B::kDegree - 1;
  Sum sums_[kSums];

 public:
  using Result = Common<A, B>;

  // An even N needs half as many overflow checks.
  template <int N>
  JF_INLINE void add(const A (&a)[N], const B (&b)[N]) {
    JF_UNROLL
    for (int k = 0; k < kSums; ++k) {
      int terms = 0;
      JF_UNROLL
      for (int i = 0; i < A::kDegree; ++i) {
        if (k - i < 0 || k - i >= B::kDegree) continue;
        JF_UNROLL
        for (int n = 0; n < N; ++n) {
          sums_[k].add(a[n].c[i], b[n].c[k - i]);
          if (++terms % Sum::kTermsPerSettle == 0) sums_[k].settle();
        }
      }
      if (terms % Sum::kTermsPerSettle != 0) sums_[k].settle();
    }
  }

  JF_INLINE void add(const A& a, const B& b) {
    const A as[1] = {a};
    const B bs[1] = {b};
    add(as, bs);
  }

  JF_INLINE Result value() const {
    typename Result::Residue c[kSums];
    JF_UNROLL
    for (int k = 0; k < kSums; ++k) c[k] = sums_[k].value();
    constexpr int N = Result::kDegree;
    JF_UNROLL
    for (int k = kSums - 1; k >= N; --k) add_wrapped<Prime, N>(c + k - N, c[k]);
    Result result;
    JF_UNROLL
    for (int k = 0; k < N; ++k) result.c[k] = c[k];
    return result;
  }
};

}  // namespace jf
