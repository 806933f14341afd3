"""The `sh` that copies newly changed files before and after an agent's shell command.

A file keeps only the time of its last change, so a person's and a script's could hide each other.
"""

from gitplumb.capture.state import LARGEST_SIGHTING, LAST_SIGHTING, SIGHTINGS

# Common commands that are the author of nothing, and so need no copies.
READERS = (
    *"cat echo grep head ls mkdir pwd pytest rg sleep tail true wc".split(),
    *(f"git {verb}" for verb in ("add", "diff", "log", "show", "status")),
    *(f"{tool} test" for tool in ("cargo", "go", "npm")),
)
_MOST_LISTED = 3000
_MOST_COPIED = 40
_MOST_KEPT = 500

_READING = "|".join(f'"{name} "*' for name in READERS)

# A subshell, because an error must not become the hook's status: agents take that for a veto.
FUNCTION = f"""\
plumb_glance() (
  call=$(cat)
  case $call in *'"command":'*) call=${{call#*'"command":'}} ;; *) call= ;; esac
  call=${{call#*'"'}}
  case "${{call%%'"'*}} " in
    *[\\;\\&\\|\\>\\$\\`\\\\]*) ;;
    {_READING}) exit ;;
  esac
  cd "${{plumb_at:-.}}" || exit
  folder=.git/gitplumb/{SIGHTINGS}
  if [ ! -O .git/gitplumb ]; then
    places=$(git rev-parse --absolute-git-dir --show-toplevel) && cd "${{places#*
}}" || exit
    folder=${{places%%
*}}/gitplumb/{SIGHTINGS}
  fi
  last=$folder/{LAST_SIGHTING}
  [ -e "$last" ] || exit
  umask 077
  git --no-optional-locks status --porcelain -z -uall --no-renames --ignore-submodules=all |
    tr '\\0' '\\n' | {{
    set -C # parallel commands must not take one number
    listed=0 copied=0 number=0
    while [ $((listed += 1)) -le {_MOST_LISTED} ] && IFS= read -r row; do
      file=./${{row#???}}
      [ -f "$file" ] && [ ! -h "$file" ] && ! [ "$last" -nt "$file" ] || continue
      [ $((copied += 1)) -le {_MOST_COPIED} ] || break
      until true >"$folder/$number"; do
        [ $((number += 1)) -lt {_MOST_KEPT} ] || exit
      done
      {{ printf '%s\\n' "${{file#./}}" && head -c {LARGEST_SIGHTING} "$file"; }} >>"$folder/$number"
      touch -r "$file" "$folder/$number"
    done
  }}
  [ -e "$last" ] && echo >"$last"
)"""
