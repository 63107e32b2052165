#!/bin/sh
# A program for the fake driver. It allocates `cold` (group csr), then `hot` (group hash), and in
# each of five rounds reads `cold` once and `hot` ten times. Its arguments are traits, of which
# some act only under a budget, probes or a `host` rule. Each run leaves a line in $JOB_LOG.
size=32M rounds=5 input= last='say answer'
for trait in "$@"; do
    case $trait:${UMTUNE_BUDGET:+budget}:${UMTUNE_PROBES:+probes} in
    size=*) size=${trait#size=} ;;
    endless:*) rounds=1G ;;
    reads:*) read -r input ;;
    untraced:*) export FAKE_QUIRKS=probes-fail-to-compile ;;
    crumb:*) last='alloc crumb 1K' ;;
    fails:*) echo 'my own complaint' >&2 && last='exit 3' ;;
    fickle:budget:*) last='read sweep hot 0 4' ;;
    hangs:*) grep -q '^host' "$UMTUNE_PLAN" && last='sleep 100000' ;;
    interrupts:budget:*) last="signal 2 $PPID" ;;
    interrupts-probes:*:probes) last="signal 2 $PPID" ;;
    esac
done
echo "${UMTUNE_BUDGET:-0} ${UMTUNE_PROBES:-0} ${UMTUNE_STOP_LAUNCHES:-0} $input" >>"$JOB_LOG"
exec "$PUPPET" "alloc cold $size csr" "alloc hot $size hash" "repeat $rounds" \
    'read scan cold' 'repeat 10' 'read sweep hot' end end "$last"
