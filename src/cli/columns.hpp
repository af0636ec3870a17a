#pragma once

// Centring and scaling the columns of a stored matrix. The sums are taken in double, and with the
// digits that the matrix keeps of wide integers.

#include <vector>

#include "cli/read/stored_matrix.hpp"

namespace rangeholder::cli {

/// The map from X to (X - mean) / scale. Both hold values of the matrix's type exactly.
struct Standardization {
  std::vector<double> mean;   ///< The real and any imaginary part for each column.
  std::vector<double> scale;  ///< One for each column, or none.
};

/// Finds the means and, if asked, the standard deviations about them, which divide by the number of
/// rows. A column that is constant to within rounding gets the scale 1. There must be a row.
Standardization find_standardization(const StoredMatrix& matrix, bool with_scale,
                                     const Workers& workers);

/// Applies the map, and puts the matrix's `loss` in the new units. A sparse column with zeros in it
/// is only scaled, so this returns what is still to be subtracted, in the form of a mean.
std::vector<double> standardize(StoredMatrix& matrix, const Standardization& map,
                                const Workers& workers);

}  // namespace rangeholder::cli
