# ask.sh FUNCTION NUMBER...: has monitor.py do something, and prints its answer.
echo "$@" >/run/monitor.in
read -r answer </run/monitor.out
printf '%s\n' "$answer"
case $answer in '{'*) ;; *) exit 1 ;; esac
