#pragma once

#include <rangeholder/config.hpp>
#include <rangeholder/context.hpp>
#include <rangeholder/distribution.hpp>
#include <rangeholder/errors.hpp>
#include <rangeholder/from_factors.hpp>
#include <rangeholder/householder_qr.hpp>
#include <rangeholder/operators.hpp>
#include <rangeholder/options.hpp>
#include <rangeholder/qb.hpp>
#include <rangeholder/sparse.hpp>
#include <rangeholder/status.hpp>
#include <rangeholder/svd.hpp>
#include <rangeholder/target.hpp>
#include <rangeholder/types.hpp>
