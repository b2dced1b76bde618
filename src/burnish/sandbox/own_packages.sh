# Shell functions that delete an installed copy, or bring it up to date with its source. They run at the workspace's root.
#
# What the old copy had and the source lacks, such as dist/, becomes a link, which is live once the command builds it.
# The test of the real path keeps a link in a workspace without mounts from leading the deletion into the checkout.
top=$(pwd -P)
ours() { case $(cd "$(dirname "$1")" && pwd -P)/ in "$top"/*) ;; *) echo "cannot replace $1"; exit 126 ;; esac; }
discard() { if [ -e "$1" ]; then ours "$1"; rm -rf "$1" || exit 126; fi; }
follow() {
  if [ -f "$1" ]; then
    discard "$1"
    [ ! -f "$2" ] || cp "$2" "$1" || exit 126
  elif [ -d "$1" ] && [ ! -L "$1" ]; then
    ours "$1"
    [ -d "$2" ] || { discard "$1"; return; }
    for old in "$1"/* "$1"/.[!.]*; do
      name=${old##*/}
      [ -e "$old" ] || [ -L "$old" ] && [ "$name" != node_modules ] || continue
      rm -rf "$old" || exit 126
      [ -e "$2/$name" ] || [ "$name" = __pycache__ ] || ln -s "$top/$2/$name" "$old"
    done
    tar -C "$2" -cf - --exclude node_modules --exclude .git --exclude .venv . | tar -C "$1" -xof - || exit 126
  fi
}
