#!/usr/bin/env bash
# usage: python.sh FOLDER PYTHON EMULATOR...
# Makes FOLDER a virtual environment whose bin/python runs PYTHON under EMULATOR. That script is
# also `sys.executable`, so child processes are emulated too.
set -euo pipefail
folder=$1 python=$2
shift 2
mkdir -p "$folder/bin"
echo "home = $(dirname "$python")" >"$folder/pyvenv.cfg"
printf '#!/usr/bin/env bash\nexec %s"$@"\n' \
  "$(printf '%q ' "$@" -0 "$folder/bin/python" "$python")" >"$folder/bin/python"
chmod +x "$folder/bin/python"
