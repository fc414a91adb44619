#!/usr/bin/env bash
# NVIDIA's Triton server on loopback, serving model_repository/, for tests, benchmarks and trying Hubbub without Docker.
set -euo pipefail

usage() {
  cat >&2 <<'END'
Usage: scripts/triton.sh start|stop|run|install [--port 8001] [--http-port PORT-1] [--metrics-port PORT+1]
                         [--models sbert,nsp] [--dir .servers/triton] [--python .venv/bin/python]

  start    start the server in the background and wait until its models are loaded; --port is gRPC's
  stop     stop the server that was started with this --dir
  run      run the server in the foreground
  install  only make the server's own environment, which start and run do when needed

HUBBUB_* variables, such as HUBBUB_LANG=en, select what the models are. --python is the one that has Hubbub installed.
Needs Linux, and a Python built with a shared library.
END
  exit 2
}

fail() {
  echo "triton.sh: $1" >&2
  exit 1
}

root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/.venv/bin/python
dir=$root/.servers/triton
models=sbert,nsp
port=8001
http_port=
metrics_port=

[ $# -ge 1 ] || usage
action=$1
shift
while [ $# -gt 0 ]; do
  [ $# -ge 2 ] || usage
  case $1 in
    --port) port=$2 ;;
    --http-port) http_port=$2 ;;
    --metrics-port) metrics_port=$2 ;;
    --models) models=$2 ;;
    --dir) dir=$2 ;;
    --python) python=$2 ;;
    *) usage ;;
  esac
  shift 2
done
[[ $port$http_port$metrics_port =~ ^[0-9]+$ ]] || usage
http_port=${http_port:-$((port - 1))}
metrics_port=${metrics_port:-$((port + 1))}
[ "$(uname)" = Linux ] || fail "Triton runs only on Linux"
dir=$(realpath -m "$dir")

config() { "$python" -c 'import sys, sysconfig; print(sysconfig.get_config_var(sys.argv[1]))' "$1"; }

# This Triton needs numpy 1, hence an environment of its own. The libraries that decide a vector's bits are pinned to
# the caller's versions.
install() {
  command -v "$python" >/dev/null || fail "$python is missing; run 'make install' or pass --python"
  local pins version
  pins=$("$python" -c 'from importlib.metadata import version
print(*(f"{name}=={version(name)}" for name in ("onnxruntime", "tokenizers", "safetensors", "pydantic-settings")))')
  read -ra pins <<<"$pins numpy<2 onnx ml-dtypes huggingface-hub"
  version=$(config py_version_short)
  env=$root/.servers/triton-env-$(echo "$(config prefix) $version ${pins[*]}" | cksum | cut -d' ' -f1)
  packages=$env/lib/python$version/site-packages
  server=$packages/pytriton/tritonserver
  mkdir -p "$root/.servers"
  (
    flock 9
    [ ! -e "$env/ready" ] || exit 0
    echo "Installing Triton into $env" >&2
    "$python" -m venv --clear --without-pip "$env"
    local pip=("$python" -m pip --python "$env/bin/python" install --quiet --no-compile)
    if "$python" -m uv --version >/dev/null 2>&1; then pip=("$python" -m uv pip install --python "$env" --quiet); fi
    "${pip[@]}" "${pins[@]}"
    "${pip[@]}" --no-deps nvidia-pytriton==0.7.0 # only its server is used, not its Python API
    [ -d "$server/python_backend_stubs/$version" ] || fail "this Triton does not support Python $version"
    cp "$server/python_backend_stubs/$version/triton_python_backend_stub" "$server/backends/python/"
    chmod +x "$server/bin/tritonserver" "$server/backends/python/triton_python_backend_stub"
    ln -sr "$root/services/hubbub" "$packages/hubbub"
    touch "$env/ready"
  ) 9>"$env.lock"
}

run() {
  local loads=() model
  for model in ${models//,/ }; do
    [ -d "$root/model_repository/$model" ] || fail "model_repository/ has no model $model"
    loads+=("--load-model=$model")
  done
  LD_LIBRARY_PATH=$(config LIBDIR)${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export LD_LIBRARY_PATH PATH=$env/bin:$PATH PYTHONPATH=$packages
  exec "$server/bin/tritonserver" --id="$dir" --model-repository="$root/model_repository" \
    --backend-directory="$server/backends" --model-control-mode=explicit "${loads[@]}" --disable-auto-complete-config \
    --grpc-address=127.0.0.1 --grpc-port="$port" --http-address=127.0.0.1 --http-port="$http_port" \
    --metrics-address=127.0.0.1 --metrics-port="$metrics_port" --exit-timeout-secs=5
}

# A process id may have been given out again since it was written down.
running() {
  [ -f "$dir/pid" ] && grep -qzxF -- "--id=$dir" "/proc/$(cat "$dir/pid")/cmdline" 2>/dev/null
}

start() {
  ! running || fail "a server is already running from $dir"
  mkdir -p "$dir"
  : >"$dir/log"
  set -m # its own process group, so that stop reaches the models' processes too
  run >>"$dir/log" 2>&1 </dev/null &
  local pid=$!
  set +m
  echo "$pid" >"$dir/pid"
  # The metrics port opens last, after every model has loaded. A first start may have models to download.
  until grep -q "Started Metrics Service" "$dir/log"; do
    if ! kill -0 "$pid" 2>/dev/null; then
      grep -E '^(E[0-9]|error)' "$dir/log" >&2 || tail "$dir/log" >&2
      fail "Triton did not start; its log is $dir/log"
    fi
    sleep 0.2
  done
  echo "Triton serves $models at 127.0.0.1:$port" >&2
}

stop() {
  if running; then
    local pid
    pid=$(cat "$dir/pid")
    kill "$pid"
    for _ in $(seq 150); do
      running || break
      sleep 0.1
    done
    kill -KILL -- "-$pid" 2>/dev/null || true
  fi
  rm -f "$dir/pid"
}

case $action in
  start | run)
    install
    "$action"
    ;;
  stop | install) "$action" ;;
  *) usage ;;
esac
