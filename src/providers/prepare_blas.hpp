#pragma once

namespace rangeholder::detail {

/// Makes the BLAS and LAPACK that this process has loaded safe to call, or throws: Unsupported for
/// a library that cannot work, and ProviderError if a limit leaves no room for its buffers.
void prepare_blas();

}  // namespace rangeholder::detail
