#!/bin/sh
# Stands in for a `git show` that takes long, and says which process it is.
if [ "$3" = show ]; then
  echo $$ >pid
  exec sleep 90
fi
