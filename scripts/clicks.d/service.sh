# shellcheck shell=bash disable=SC2154
# What the scripts that run a small service share. Each sets name, dir and address, defines check,
# fetch, launch and ready, and calls main. The server's command line must mention $dir.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/hopring

die() { echo "$*" >&2; exit 1; }

# cached DIRECTORY COMMAND has the command fill a directory, unless an earlier run did.
cached() {
  [[ -d $1 ]] && return
  echo "Fetching $name into $1" >&2
  mkdir -p "$1.$$"
  "$2" "$1.$$" >&2
  if [[ -d $1 ]]; then rm -rf "$1.$$"; else mv "$1.$$" "$1"; fi
}

# check_node is for a service that npm_install puts in $modules.
check_node() {
  [[ $(node --version 2>&1) =~ ^v([2-9][0-9]) ]] || die "The $name needs Node.js 20 or later (Debian: nodejs, Homebrew: node)"
  [[ -d $modules ]] || command -v npm >/dev/null || die "Fetching the $name needs npm"
}

# npm_install DIRECTORY PACKAGE
npm_install() { npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --no-package-lock --loglevel error "$2"; }

pid() { cat "$dir/pid" 2>/dev/null; }

# The command line tells the server from another process that has since been given its id.
running() {
  local id
  id=$(pid) || return 1
  if [[ -d /proc/self ]]; then
    grep -qsaF "$dir/" "/proc/$id/cmdline"
  else
    [[ $(ps -ww -o command= -p "$id") == *"$dir/"* ]]
  fi
}

start() {
  local id
  if ! running; then
    check
    fetch
    mkdir -p "$dir"
    : >"$dir/log"
    launch </dev/null >>"$dir/log" 2>&1 &
    echo $! >"$dir/pid"
  fi
  id=$(pid)
  for _ in $(seq 1800); do
    ready && { echo "$address"; return; }
    kill -0 "$id" 2>/dev/null || break
    sleep 0.1
  done
  stop
  tail -n 20 "$dir/log" >&2
  die "$name did not start; $dir/log has the rest"
}

stop() {
  running || return 0
  kill -KILL "$(pid)"
  while running; do sleep 0.05; done
}

main() {
  case ${1:-} in
    up) start ;;
    kill) stop ;;
    down) stop; rm -rf "$dir/data" "$dir"/{log,pid} "$dir"/*.{xml,properties,p12,pem}; rmdir "$dir" 2>/dev/null || true ;;
    check) check ;;
    fetch) check; fetch ;;
    pid) pid ;;
    *)
      cat >&2 <<TEXT
Runs a real $name on loopback, for tests and for trying things out.

  $0 up       fetch it if need be, start it, and print its address
  $0 kill     kill it and keep its data
  $0 down     kill it and delete its data
  $0 check | fetch | pid

$settings
TEXT
      exit 2
      ;;
  esac
}
