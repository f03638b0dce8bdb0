// From a field known at run time to the Element type that a kernel is instantiated for.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "field/fields.h"

namespace jf {

// Thrown by handlers and kernels; XLA reports the message as the call's error.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool condition, const char* message) {
  if (!condition) throw Error(message);
}

struct FieldId {
  int prime = -1;  // position in Primes, or -1 for a plain array
  int degree = 1;
  int words = 1;

  bool is_field() const { return prime >= 0; }
  FieldId base() const { return {prime, 1, words / degree}; }
  bool operator==(const FieldId&) const = default;
};

inline FieldId common(FieldId a, FieldId b) {
  require(a.is_field() && a.prime == b.prime, "operands must be over one prime field");
  return a.degree > b.degree ? a : b;
}

// Calls visit(Type(), position) for every type of the list.
template <class Visit, class... Type>
void for_each_type(Visit&& visit, TypeList<Type...>) {
  int position = 0;
  (visit(Type(), position++), ...);
}

template <class Visit>
void with_prime(FieldId field, Visit&& visit) {
  require(field.is_field(), "expected a field array");
  for_each_type(
      [&](auto prime, int position) {
        if (position == field.prime) visit(prime);
      },
      Primes());
}

template <class Prime, class Visit>
void with_degree(FieldId field, Visit&& visit) {
  if (field.degree == 1) return visit(Element<Prime, 1>());
  visit(Element<Prime, Prime::kExtensionDegree>());
}

// Calls visit(E()) with the Element type of `field`.
template <class Visit>
void with_field(FieldId field, Visit&& visit) {
  with_prime(field, [&](auto prime) { with_degree<decltype(prime)>(field, visit); });
}

// Calls visit(A(), B()) for any pairing of a prime field and its extension.
template <class Visit>
void with_fields(FieldId a, FieldId b, Visit&& visit) {
  with_prime(common(a, b), [&](auto prime) {
    using Prime = decltype(prime);
    with_degree<Prime>(a, [&](auto x) { with_degree<Prime>(b, [&](auto y) { visit(x, y); }); });
  });
}

}  // namespace jf
