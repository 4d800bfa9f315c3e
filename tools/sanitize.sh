#!/usr/bin/env bash
# Builds the runtime alone under one sanitizer, `address` or `thread`, and runs its tests.
# `make sanitize` runs both. With SHORT=1, there are fewer tests.
set -euo pipefail
cd "$(dirname "$0")/.."
kind=$1
shift
work=$PWD/build/sanitize-$kind
python=$work/venv/bin/python
packages() { "$1" -c 'import sysconfig; print(sysconfig.get_path("platlib"))'; }

if [ "$kind" = address ]; then
  sanitizers=address,undefined runtime=libasan.so
  short=(tests/runtime/test_{conversion,indexing,dlpack,tape,recompute,chains,large_layouts}.py)
  short+=(tests/function/test_passes.py)
  more=(tests/runtime tests/function tests/nn tests/devices/test_{asynchronous,custom,parallel,placement}.py)
else
  sanitizers=thread runtime=libtsan.so
  short=(tests/life/test_threads.py tests/runtime/test_events.py)
  more=(tests/runtime/test_{metrics,random}.py tests/devices/test_{asynchronous,custom,parallel}.py)
fi
tests=("${short[@]}")
[ "${SHORT:-}" = 1 ] || tests+=("${more[@]}")

# An environment of its own for this build, which borrows every other package.
.venv/bin/python -m venv --without-pip "$work/venv"
packages .venv/bin/python > "$(packages "$python")/borrowed.pth"
"$python" -m pip install --quiet --no-build-isolation --no-deps --ignore-installed --editable . \
  -Cbuild-dir="$work/native" -Cinstall.strip=false \
  -Ccmake.define.WORKBENCH_FRONT_END=OFF -Ccmake.define.WORKBENCH_SANITIZE=$sanitizers
# Widgets read their script at import, and no browser will run it here.
install -D /dev/null "$(packages "$python")/workbench/_static/widget.js"

# Python is not built with the sanitizer, so it is loaded first, and with it the library whose
# `throw` it intercepts. Python leaks at exit by design.
library() { "${CXX:-c++}" -print-file-name="$1"; }
preload="$(library $runtime) $(library libstdc++.so)"
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=8
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS=halt_on_error=1:allocator_may_return_null=1:die_after_fork=0
TSAN_OPTIONS+=":suppressions='$PWD/tools/thread_sanitizer.supp'"
export OPENBLAS_NUM_THREADS=1  # NumPy's own pool synchronises where ThreadSanitizer cannot see.
sanitized() { LD_PRELOAD=$preload "$python" "$@"; }

# A report is written as the process dies, when pytest could no longer show what it had captured.
sanitized -m pytest --quiet --capture=sys -m "not slow and not unsanitized" "${tests[@]}" "$@"
if [ "$kind" = address ] && [ "${SHORT:-}" != 1 ]; then
  PYTHONPATH=tests/fuzz:tests/runtime sanitized -m fuzzer --calls 20000
fi
