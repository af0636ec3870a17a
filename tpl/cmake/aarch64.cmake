# Cross-compiles for 64-bit Arm with Debian's compiler, and runs the programs under qemu.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

# `./dev test arm` unpacks Debian's libraries for Arm here.
get_filename_component(root ${CMAKE_CURRENT_LIST_DIR}/../../build/deps/arm/root ABSOLUTE)
set(libraries ${root}/usr/lib/aarch64-linux-gnu)
set(CMAKE_PREFIX_PATH ${root}/usr)
set(CMAKE_LIBRARY_PATH ${libraries}/openblas-openmp /usr/aarch64-linux-gnu/lib)
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${libraries})

# This is the nearest to Grace's Neoverse V2 of the processors that qemu 7 has.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu
    -E LD_LIBRARY_PATH=${libraries}/openblas-openmp:${libraries} -E OPENBLAS_CORETYPE=NEOVERSEN1)
