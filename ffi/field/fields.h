// The built-in fields. Their header is written from jaxfield/fields/builtin.json: each prime is a
// struct with its arithmetic, kName, the Degrees of its extensions, and wrap(degree, i), which is
// coefficient i of x^degree as a polynomial of lower degree.
#pragma once

#include "field/element.h"
#include "field/goldilocks.h"
#include "field/montgomery.h"
#include "generated/fields.h"
